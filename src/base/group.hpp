// Collective steps over the caller's all-gather.
#pragma once

#include "base/error.hpp"

#include <ofishim/context.h>

#include <array>
#include <type_traits>
#include <vector>

namespace ofishim {

// Keeps peers served while the caller's all-gather has its thread.
class BackgroundProgress {
public:
    virtual void begin() noexcept = 0;
    virtual void end() noexcept = 0;

protected:
    ~BackgroundProgress() = default;
};

class Group {
public:
    Group() = default; // The caller alone.
    explicit Group(const ofishim_group &members);

    void progress_with(BackgroundProgress &background) noexcept { background_ = &background; }

    [[nodiscard]] int rank() const noexcept { return members_.rank; }
    [[nodiscard]] int size() const noexcept { return members_.size; }

    // Room for one value from each member. Make it inside together(), so that a rank without the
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
    // a member's own error, or else the lowest failed rank's. Also a barrier.
    template <class Step> void together(Step &&step) const
    {
        Verdict mine{};
        try {
            step();
        } catch (...) {
            note(mine, caught());
        }
        agree(mine);
    }

private:
    struct Verdict {
        ofishim_status status;
        std::array<char, 4000> message;
    };
    static void note(Verdict &verdict, Caught failure) noexcept;
    void agree(const Verdict &mine) const;

    ofishim_group members_{sizeof(ofishim_group), 0, 1, nullptr, nullptr};
    BackgroundProgress *background_ = nullptr;
};

} // namespace ofishim
