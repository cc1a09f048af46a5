// A team's members on one node, which meet and pass data through shared memory without any lock.
//
// A call is one round or several. In a round each member has a slot, and meets the others at least
// once. Rounds use two slots in turn: whoever starts a round has met everyone in the round before,
// so all are done with the one before that.
#pragma once

#include "collective/slot_store.hpp"
#include "collective/waiter.hpp"

namespace ofishim::collective {

class HostGroup {
public:
    static constexpr size_t capacity = SlotMemory::capacity;

    // Where the other members find ours.
    struct Place {
        uint64_t chunk_secret;
        uint64_t offset;
    };

    HostGroup(const Members &members, Waiter &waiter, SlotStore &store);
    HostGroup(const HostGroup &) = delete;
    HostGroup &operator=(const HostGroup &) = delete;
    ~HostGroup();

    [[nodiscard]] Place place() const noexcept;
    // Adds the next member of the node, which may be us. False if its memory cannot be mapped.
    bool add(LocalRanks &local_ranks, int rank, Place place);
    // One of these follows once all members know whether all could. Without either, the memory
    // stays until the context closes.
    void open() noexcept { state_ = State::open; }
    void discard() noexcept { state_ = State::unused; }

    // Members are counted from 0, the leader.
    [[nodiscard]] size_t size() const noexcept { return local_.size(); }
    [[nodiscard]] size_t own() const noexcept { return own_; }

    void begin_round() noexcept { slot_ ^= 1; }
    // A member's `bytes` of this round, at most the capacity.
    [[nodiscard]] std::span<std::byte> data(size_t member, size_t bytes) const noexcept
    {
        SlotMemory &memory = *local_[member].memory;
        auto &short_data = memory.head.slots[slot_].short_data;
        return {bytes <= short_data.size() ? short_data.data() : memory.long_data[slot_].data(),
                bytes};
    }

    // In a larger node, everyone reading everyone's slot costs more than a second hop.
    [[nodiscard]] bool meets_without_leader() const noexcept { return size() <= 8; }
    // Returns once all have come, when what each wrote before is visible.
    void meet();
    // Likewise, and the leader runs `between` after all have come and before any goes on.
    template <class Between> void meet_through_leader(Between &&between)
    {
        ++step_;
        if (own_ != 0) {
            arrive();
            wake(0, 1);
            return await(0, 1);
        }
        await(1, size());
        between();
        arrive();
        wake(1, size());
    }

private:
    enum class State { unsettled, open, unused };
    struct Member {
        int rank;
        SlotMemory *memory;
        std::shared_ptr<Mapping> mapping{};
        std::shared_ptr<void> neighbour{}; // It keeps the flags mapped by which we wake it.
    };

    void arrive() noexcept;
    void wake(size_t first, size_t end) const noexcept;
    [[nodiscard]] bool has_arrived(size_t member) const noexcept;
    void await(size_t first, size_t end);
    size_t spin(size_t first, size_t end) const noexcept;
    void wait_with_progress(size_t first, size_t end);

    const Members &members_;
    Waiter &waiter_;
    SlotStore &store_;
    SlotStore::Entry &entry_;
    std::vector<Member> local_;
    size_t own_ = 0;
    State state_ = State::unsettled;
    size_t slot_ = 0;
    uint64_t step_ = 0;
    bool core_contended_ = false; // Then spinning would keep a member from running.
};

} // namespace ofishim::collective
