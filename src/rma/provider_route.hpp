// The route through the provider's own reads, writes and atomics. Each finishes only when it is
// visible at the target. On RDMA, small transfers pass through buffers that stay registered.
#pragma once

#include "device/gpu.hpp"
#include "rma/route.hpp"
#include "rma/witnesses.hpp"

#include <optional>

namespace ofishim {

class ProviderRoute final : public Route {
public:
    // Rows that lie this close together are read with their gaps, which costs less than a read
    // each.
    static constexpr size_t densest_stride = 2048;
    // Below this, copying costs less than registering the caller's buffer.
    static constexpr size_t worth_registering = size_t{256} << 10;

    ProviderRoute(Transport &transport, const KeyTable &keys, Witnesses &witnesses,
                  const Kernels &kernels, Tickets &tickets);

    // Accumulates and atomics need native atomics. It gives RouteKind::none if it cannot register
    // a row on the `local_gpu`, in which case those before it are under way. It also does, having
    // done nothing, if a get finds that the side endpoint cannot reach its peer.
    RouteKind start(Operation &operation, Submission *submission) override;

    [[nodiscard]] size_t in_flight() const noexcept LOCKED
    {
        return transfers_.in_use() + staged_.in_use() + atomics_.in_use();
    }

    // True if some piece still waits for room, or some failed read to learn whether its peer lives.
    bool retry() noexcept LOCKED;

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
        uint64_t region = 0;
        bool revocable = false;   // Its region may have been released.
        bool by_side = false;     // It is part of a get that has a witness.
        Transfer *next = nullptr; // In `failed_` or `unposted_`.
        // What a put has yet to write, a piece at a time.
        LocalBuffer rest{};
        RemotePlace rest_place{};
        uint64_t witness = 0; // If not 0, it reads one, which must have this value.
        uint64_t leaves = 0;  // The address of that witness, if this is the end of its get.
        Registration local;   // Of the caller's buffer, where the provider needs one.
        Pool<Transfer> *pool = nullptr;
        std::optional<Buffer> staging; // Holds the data, or an atomic's operands.
        Block result{}; // The caller's rows for what arrives in `staging`, at offset `remote`.

        void advance(size_t written) noexcept
        {
            rest.data = static_cast<std::byte *>(rest.data) + written;
            rest.length -= written;
            rest_place.address += written;
        }
    };

    std::unique_ptr<Transfer> make_transfer(Endpoint *endpoint, size_t staging_bytes);
    Transfer &take(Pool<Transfer> &pool, Submission &submission, const Segment &segment) LOCKED;
    template <class Post> void post(Submission &submission, Transfer &transfer, Post &&post) LOCKED;
    [[nodiscard]] const KeyTable::Keys &keys_of(const Segment &segment) const noexcept LOCKED
    {
        return keys_.at(*segment.peer, segment.key);
    }
    [[nodiscard]] RemotePlace place_of(const Segment &segment,
                                       uint64_t address) const noexcept LOCKED
    {
        return {segment.peer->destination, address, keys_of(segment).rma};
    }
    bool try_start(Submission &submission, Operation &operation) LOCKED;
    void read_witness(Submission &submission, const Segment &segment, const Witness &witness,
                      bool is_last) LOCKED;
    bool is_witnessed(Submission &submission, const Segment &segment,
                      const Witness &witness) LOCKED;
    void post_write(Submission &submission, const Segment &segment, const Block &row) LOCKED;
    bool try_move(Submission &submission, const Operation &operation) LOCKED;
    void accumulate(Submission &submission, const Segment &segment, const Action &action,
                    const Block &row) LOCKED;
    bool try_move_in_place(Submission &submission, const Operation &operation, const Block &row,
                           bool in_pieces) LOCKED;
    void move_staged(Submission &submission, const Segment &segment, Verb verb,
                     const Block &rows) LOCKED;
    void post_rma(Submission &submission, Transfer &transfer, const Segment &segment, Verb verb,
                  uint64_t address, LocalBuffer buffer, uint64_t write_flags = 0) LOCKED;
    [[nodiscard]] LocalBuffer next_piece(const Transfer &transfer) const noexcept;
    void write_rest(Transfer &transfer) noexcept LOCKED;
    void finish(Transfer &transfer, int error) noexcept LOCKED;
    void conclude(Transfer &transfer, ofishim_status status) noexcept LOCKED;

    Transport &transport_;
    const KeyTable &keys_;
    Witnesses &witnesses_;
    const Kernels &kernels_;
    Tickets &tickets_;
    const size_t staging_bytes_;
    Pool<Transfer> transfers_ GUARDED;
    Pool<Transfer> staged_ GUARDED;
    Pool<Transfer> atomics_ GUARDED;
    Transfer *failed_ GUARDED = nullptr; // Chained. Their connection of the side endpoint broke.
    // Chained. The provider had no room for their next piece.
    Transfer *unposted_ GUARDED = nullptr;
};

} // namespace ofishim
