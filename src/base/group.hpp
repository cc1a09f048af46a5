// Collective steps over the caller's all-gather.
#pragma once

#include "base/error.hpp"

#include <ofishim/context.h>

#include <array>
#include <functional>
#include <type_traits>
#include <vector>

namespace ofishim {

class Group {
public:
    Group() = default; // The caller alone.
    explicit Group(const ofishim_group &members);

    // Calls the user's all-gather, and sees to what must go on while the thread is blocked there.
    using Runner = std::function<int(const ofishim_group &, const void *, void *, size_t)>;
    void gather_through(Runner runner) noexcept { runner_ = std::move(runner); }

    [[nodiscard]] int rank() const noexcept { return members_.rank; }
    // The caller gave none.
    [[nodiscard]] bool is_implied() const noexcept { return members_.allgather == nullptr; }
    [[nodiscard]] int size() const noexcept { return members_.size; }

    // A receive buffer for gather(). Allocate it inside together(), so that a rank without the
    // memory does not leave the others waiting in gather().
    template <class T> [[nodiscard]] std::vector<T> room() const
    {
        return std::vector<T>(static_cast<size_t>(size()));
    }

    template <class T> void gather(const T &mine, std::vector<T> &all) const
    {
        static_assert(std::is_trivially_copyable_v<T>);
        gather_bytes(&mine, all.data(), sizeof(T));
    }
    void gather_bytes(const void *mine, void *all, size_t length) const;

    // Runs `step`, which makes no collective call. If it throws on any member, this throws on all:
    // a member that failed gets its own error, and the others get that of the lowest failed rank.
    // It is also a barrier.
    template <class Step> void together(Step &&step) const { agree(outcome_of(step), {}); }

    // together() and then gather(), which a small group does in one all-gather. `step` gives
    // pointers to the two arguments of gather().
    template <class T, class Step> void together_and_gather(Step &&step) const
    {
        static_assert(std::is_trivially_copyable_v<T>);
        Parcel parcel{nullptr, nullptr, sizeof(T)};
        const Outcome outcome = outcome_of([&] {
            const std::pair<const T *, std::vector<T> *> given = step();
            parcel = {given.first, given.second->data(), sizeof(T)};
        });
        agree(outcome, parcel);
    }

private:
    struct Outcome {
        ofishim_status status;
        std::array<char, 4000> message;
    };
    static void record(Outcome &outcome, Caught failure) noexcept;
    template <class Step> static Outcome outcome_of(Step &&step) noexcept
    {
        Outcome mine{};
        try {
            step();
        } catch (...) {
            record(mine, caught());
        }
        return mine;
    }
    // What is gathered if all have succeeded. A member that has failed gives only the length.
    struct Parcel {
        const void *mine;
        void *all;
        size_t length;
    };
    void agree(const Outcome &mine, Parcel parcel) const;
    [[noreturn]] void fail_together(const Outcome &mine, size_t failed_rank, uint8_t status) const;

    ofishim_group members_{sizeof(ofishim_group), 0, 1, nullptr, nullptr};
    Runner runner_;
};

} // namespace ofishim
