// The route through the provider's own reads, writes and atomics. Each finishes only when it is
// visible at the target. On RDMA, small transfers pass through buffers that stay registered.
#pragma once

#include "device/gpu.hpp"
#include "kernels/shape.hpp"
#include "rma/action.hpp"
#include "rma/operations.hpp"

#include <optional>

namespace ofishim {

class ProviderRoute {
public:
    // Rows that lie this close together are read with their gaps, which costs less than a read
    // each.
    static constexpr size_t densest_stride = 2048;
    // Below this, copying costs less than registering the caller's buffer.
    static constexpr size_t worth_registering = size_t{256} << 10;

    ProviderRoute(Transport &transport, const KeyTable &keys, const Kernels &kernels,
                  Operations &operations);

    // Accumulates and atomics need native atomics.
    void transfer(Issue &issue, const Segment &segment, const Action &action,
                  const Block &block) LOCKED;
    // A put of one row that is complete for its caller at once; see Issue::close_as_posted_write().
    [[nodiscard]] bool can_post(size_t length) const noexcept
    {
        return transport_.traits().rdma() && length <= staging_bytes_;
    }
    void post_write(Issue &issue, const Segment &segment, const Block &row) LOCKED;
    // A put or get whose local rows are on that device. False if the provider cannot register one,
    // in which case those before it are under way.
    bool try_move_on_device(Issue &issue, const Segment &segment, Verb verb, const Block &block,
                            device::Gpu &gpu) LOCKED;
    // Fetches into `previous`, unless that is null.
    void accumulate(Issue &issue, const Segment &segment, const Action &action, const Block &block,
                    const Block *previous) LOCKED;
    void atomic(Issue &issue, const Segment &segment, uint64_t address, const Atomic &atomic,
                void *previous) LOCKED;

    [[nodiscard]] size_t in_flight() const noexcept LOCKED
    {
        return transfers_.in_use() + staged_.in_use() + atomics_.in_use();
    }

    void trim() noexcept LOCKED
    {
        transfers_.trim();
        staged_.trim();
        atomics_.trim();
    }

private:
    struct Transfer : Posted {
        ProviderRoute *route = nullptr;
        Peer *peer = nullptr;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        bool revocable = false; // Its region may have been released.
        Registration local;     // Of the caller's buffer, where the provider needs one.
        Pool<Transfer> *pool = nullptr;
        std::optional<Buffer> staging; // Holds the data, or an atomic's operands.
        Block result{};                // Where it goes from there. `remote` is its offset.
    };

    std::unique_ptr<Transfer> make_transfer(Endpoint *endpoint, size_t staging_bytes);
    Transfer &take(Pool<Transfer> &pool, Issue &issue, const Segment &segment) LOCKED;
    template <class Post> void post(Issue &issue, Transfer &transfer, Post &&post) LOCKED;
    [[nodiscard]] const KeyTable::Keys &keys_of(const Segment &segment) const noexcept LOCKED
    {
        return keys_.at(*segment.peer, segment.key);
    }
    void move_row(Issue &issue, const Segment &segment, Verb verb, const Block &row) LOCKED;
    bool try_move_in_place(Issue &issue, const Segment &segment, Verb verb, const Block &row,
                           const DeviceRange *device = nullptr) LOCKED;
    void move_staged(Issue &issue, const Segment &segment, Verb verb, const Block &rows) LOCKED;
    void start(Issue &issue, Transfer &transfer, Verb verb, RemotePlace place,
               LocalBuffer buffer) LOCKED;
    void finish(Transfer &transfer, int error) noexcept LOCKED;

    Transport &transport_;
    const KeyTable &keys_;
    const Kernels &kernels_;
    Operations &operations_;
    const size_t staging_bytes_;
    Pool<Transfer> transfers_ GUARDED;
    Pool<Transfer> staged_ GUARDED;
    Pool<Transfer> atomics_ GUARDED;
};

} // namespace ofishim
