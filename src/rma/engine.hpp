// Chooses the route of each one-sided operation, keeps order between routes, and completes them.
// Callers have found the segment and checked the arguments. A null `ticket` blocks.
#pragma once

#include "memory/local_ranks.hpp"
#include "rma/batched.hpp"
#include "rma/counters.hpp"
#include "rma/direct.hpp"
#include "rma/provider.hpp"
#include "rma/target.hpp"

namespace ofishim {

// Hands out the runs of a vector operation, one by one; null after the last.
class PieceSource {
public:
    virtual Segment *next(PieceRun &run) = 0;
    // The remote addresses that are still to come, or-ed together, which tells their alignment.
    [[nodiscard]] virtual uint64_t address_bits() const = 0;

protected:
    ~PieceSource() = default;
};

class Engine final : public Service {
public:
    Engine(ProgressEngine &progress, LocalRanks &local_ranks, bool statistics);

    // The shortcuts for one row or word of memory that is mapped here. They cannot fail or wait,
    // and return false, having done nothing, for anything out of the ordinary.
    [[gnu::always_inline]] static bool try_copy(const Segment &segment, Verb verb, uint64_t address,
                                                void *local, size_t length) noexcept
    {
        if (!at_hand(segment)) return false;
        keep_program_order();
        direct::copy_row(segment, verb, address, local, length);
        return true;
    }
    [[gnu::always_inline]] bool try_accumulate(const Segment &segment, const Action &action,
                                               uint64_t address, const void *local,
                                               size_t length) const noexcept
    {
        return try_under_stripe(segment, address, length, [&] {
            action.applier(kernels_)(Places::spaced(segment.mapped(address), 0),
                                     Places::spaced(local, 0), length, 1, action.scale);
        });
    }
    [[gnu::always_inline]] bool try_atomic(const Segment &segment, uint64_t address,
                                           const Atomic &atomic, void *previous) const noexcept
    {
        return try_under_stripe(segment, address, 1,
                                [&] { direct::update(segment.mapped(address), atomic, previous); });
    }

    // Likewise for a small put over the network that is like the one before it, which has done the
    // bookkeeping for both. It takes the lock.
    [[gnu::always_inline]] bool try_continue_puts(const Segment &segment, uint64_t address,
                                                  const void *source, size_t length) noexcept
    {
        if (segment.local != nullptr || length > BatchRoute::piece_bytes || counters_.on())
            return false;
        const ProgressLock turn(progress_);
        Message *batch = segment.link->open;
        if (batch == nullptr || batch->room().records < sizeof address + length ||
            !BatchRoute::ends_in_pieces(*batch, segment, {Verb::put}, length)) {
            return false;
        }
        std::byte *entry = BatchRoute::extend_pieces(*batch, length, 1);
        store(entry, address);
        move_bytes(entry + sizeof address, source, length);
        return true;
    }

    void contiguous(Segment &segment, const Action &action, uint64_t address, void *local,
                    size_t length, ofishim_ticket *ticket);
    void atomic(Segment &segment, uint64_t address, const Atomic &atomic, void *previous,
                ofishim_ticket *ticket);
    void strided(Segment &segment, const Action &action, uint64_t address, void *local,
                 const Shape &shape, ofishim_ticket *ticket);
    void vector(PieceSource &pieces, const Action &action, ofishim_ticket *ticket);

    void wait(ofishim_ticket ticket);
    bool test(ofishim_ticket ticket);
    void wait_all();

    [[gnu::always_inline]] void flush_peer(int peer)
    {
        const Peer *link = transport_.peers().member(peer);
        if (link == nullptr || link->unsettled.load(std::memory_order_acquire) || counters_.on())
            [[unlikely]] {
            flush_peer_at_length(peer);
        }
        publish_stores();
    }
    void flush(Ledger &ledger);
    void flush_all();

    [[nodiscard]] ProgressEngine &progress() const noexcept { return progress_; }
    [[nodiscard]] int rank() const noexcept { return transport_.peers().rank(); }
    [[nodiscard]] bool native_atomics() const noexcept { return native_atomics_; }
    [[nodiscard]] const Kernels &kernels() const noexcept { return kernels_; }
    [[nodiscard]] const OperationCounters &counters() const noexcept { return counters_; }
    // These need the progress lock.
    [[nodiscard]] Target &target() noexcept { return target_; }
    [[nodiscard]] size_t pending_operations() const noexcept { return operations_.pending_count(); }
    [[nodiscard]] size_t provider_transfers() const noexcept { return provider_.in_flight(); }

private:
    // Mapped here, with nothing on the network that a load or store could overtake.
    [[nodiscard]] static bool at_hand(const Segment &segment) noexcept
    {
        return segment.has_shortcuts && !segment.link->unsettled.load(std::memory_order_acquire);
    }
    template <class Work>
    [[gnu::always_inline]] bool try_under_stripe(const Segment &segment, uint64_t address,
                                                 size_t length, Work &&work) const noexcept
    {
        if (!at_hand(segment) || native_atomics_) return false;
        keep_program_order();
        return segment.stripes->try_under_one(address, length, work);
    }
    // Free on x86; elsewhere it keeps a flag behind its data.
    static void keep_program_order() noexcept
    {
        std::atomic_thread_fence(std::memory_order_acq_rel);
    }
    static void publish_stores() noexcept { std::atomic_thread_fence(std::memory_order_seq_cst); }

    // engine.cpp
    class Visit;
    [[nodiscard]] bool takes_direct(const Segment &segment, bool atomic) const noexcept;
    void prepare_direct(Peer &link);
    void send_run(Visit &visit, Segment &segment, const Action &action, const PieceRun &run);
    void touch(Segment &segment);
    void require_word_aligned(const Action &action, uint64_t address_bits) const;

    ofishim_status serve(Peer &from, wire::Bytes record, Answer &answer) noexcept override;
    void answered(Peer &from, wire::Bytes notes, wire::Bytes data) noexcept override;
    void returned(Peer &to, uint64_t receipt) noexcept override;
    void peer_failed(Peer &link) noexcept override;
    void tick() noexcept override;

    // engine_completion.cpp
    void flush_peer_at_length(int peer);

    ProgressEngine &progress_;
    Transport &transport_;
    LocalRanks &local_ranks_;
    const Kernels &kernels_;
    bool native_atomics_;
    OperationCounters counters_;
    std::atomic<bool> any_touched_ = false;
    LinkList<&Peer::in_touched> touched_; // With network operations since flush_all().
    unsigned flushers_ = 0; // `touched_` keeps its order while anyone goes through it.
    Operations operations_;
    Target target_;
    BatchRoute batches_;
    ProviderRoute provider_;
};

// Clears Peer::unsettled if nothing is outstanding. Needs the progress lock.
inline void try_settle(Peer &link) noexcept
{
    if (link.operations == 0 && link.acknowledged >= link.written && link.unreported == 0 &&
        link.visitors == 0 && !link.failed() && !link.removed) {
        link.unsettled.store(false, std::memory_order_release);
    }
}

} // namespace ofishim
