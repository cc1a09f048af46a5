// The engine's choice of routes.
#include "rma/engine.hpp"

namespace ofishim {
namespace {

bool has_unsent_reads(const Peer &link)
{
    return link.open != nullptr && link.open->used.answer != 0;
}

} // namespace

// One call's use of the network to one peer.
class Engine::Visit {
public:
    Visit(Engine &engine, Peer &peer)
        : turn(engine.progress_), link(peer), issue(engine.operations_, turn, peer), engine_(engine)
    {
        require_usable(link);
        ++link.visitors;
    }
    Visit(const Visit &) = delete;
    Visit &operator=(const Visit &) = delete;
    ~Visit() { --link.visitors; }

    // Batched writes are complete for their caller long before they are applied, so another route
    // must let them land first.
    void drain_batches()
    {
        turn.await_acknowledgement(link, link.written);
        require_usable(link);
    }

    void finish(ofishim_ticket *ticket)
    {
        const ofishim_ticket issued = issue.close();
        if (issued == OFISHIM_TICKET_DONE) return;
        // While one answer is on its way, further reads gather into a single batch.
        if (has_unsent_reads(link) && (ticket == nullptr || link.unanswered.empty()))
            turn.send(link);
        if (ticket != nullptr) {
            *ticket = issued;
            return;
        }
        turn.wait_until([&] { return !engine_.operations_.pending(issued); });
        engine_.operations_.report(issued);
    }

    ProgressLock turn;
    Peer &link;
    Operations::Issue issue;

private:
    Engine &engine_;
};

Engine::Engine(ProgressEngine &progress, LocalRanks &local_ranks, bool statistics)
    : progress_(progress), transport_(progress.transport()), local_ranks_(local_ranks),
      kernels_(*available_kernels().back()),
      native_atomics_(transport_.atomics_endpoint() != nullptr), counters_(statistics),
      target_(kernels_, local_ranks.own_stripes(), !native_atomics_),
      batches_(kernels_, operations_), provider_(transport_, kernels_, operations_)
{
    touched_.reserve(transport_.peers().size());
    transport_.attach(wire::Family::rma, *this);
}

// Lists the segment and its peer for the flushes.
inline void Engine::touch(Segment &segment)
{
    Peer &link = *segment.link;
    touched_.add(link);
    any_touched_.store(true, std::memory_order_relaxed);
    link.unsettled.store(true, std::memory_order_relaxed);
    if (segment.in_ledger || segment.ledger == nullptr) return;
    segment.ledger->unflushed.push_back(&segment);
    segment.in_ledger = true;
    segment.faults_seen = link.window_faults;
}

bool Engine::takes_direct(const Segment &segment, bool atomic) const noexcept
{
    return segment.local != nullptr && !(atomic && native_atomics_);
}

void Engine::prepare_direct(Peer &link)
{
    if (link.unsettled.load(std::memory_order_acquire)) {
        ProgressLock turn(progress_);
        turn.await_acknowledgement(link, link.written);
        require_usable(link);
        try_settle(link);
    }
    keep_program_order();
}

void Engine::require_word_aligned(const Action &action, uint64_t address_bits) const
{
    const size_t word = word_size(action.type);
    if (address_bits % word != 0 && !transport_.atomics_endpoint()->traits().software) {
        fail(OFISHIM_ERR_ARGUMENT,
             "the provider's atomics need remote elements aligned to %zu bytes; use "
             "OFISHIM_ATOMICS=auto",
             word);
    }
}

void Engine::contiguous(Segment &segment, const Action &action, uint64_t address, void *local,
                        size_t length, ofishim_ticket *ticket)
{
    const bool packed =
        action.verb == Verb::put || (action.verb == Verb::accumulate && !native_atomics_);
    if (!packed || length > BatchRoute::piece_bytes || segment.local != nullptr || counters_.on()) {
        return strided(segment, action, address, local, Shape(length), ticket);
    }
    // Runs of small writes are common, and need none of the general case.
    ProgressLock turn(progress_);
    require_usable(*segment.link);
    Message &batch = BatchRoute::room_for_piece(turn, *segment.link, length);
    touch(segment); // After any wait, in which a flush could have unlisted it.
    batches_.write_piece(batch, segment, action, address, local, length);
}

void Engine::strided(Segment &segment, const Action &action, uint64_t address, void *local,
                     const Shape &shape, ofishim_ticket *ticket)
{
    OperationCounters::Sample sample(counters_, static_cast<Call>(action.verb));
    sample.moved(shape.bytes(), segment.link->traffic);
    const auto each_block = [&](auto &&visit) {
        shape.for_each_block(static_cast<std::byte *>(local), address, visit);
    };
    const bool summed = action.verb == Verb::accumulate;
    if (takes_direct(segment, summed)) {
        sample.route = Route::shared_memory;
        prepare_direct(*segment.link);
        return each_block(
            [&](const Block &block) { direct::transfer(kernels_, segment, action, block); });
    }

    if (summed && native_atomics_)
        require_word_aligned(action, address | shape.remote_stride_bits());
    Visit visit(*this, *segment.link);
    const auto by_batches = [&](const Block &block) {
        if (action.verb == Verb::get)
            return BatchRoute::read(visit.turn, visit.issue, segment, block);
        batches_.write(visit.turn, visit.issue, segment, action, block);
    };
    touch(segment);
    if (summed ? native_atomics_ : provider_.suits(segment, action.verb, shape)) {
        sample.route = Route::provider;
        visit.drain_batches();
        each_block([&](const Block &block) {
            if (summed)
                return provider_.accumulate(visit.turn, visit.issue, segment, action, block);
            const Block rest =
                provider_.transfer(visit.turn, visit.issue, segment, action.verb, block);
            if (rest.rows != 0) by_batches(rest);
        });
    } else {
        sample.route = Route::batch;
        each_block(by_batches);
    }
    visit.finish(ticket);
}

void Engine::vector(PieceSource &pieces, const Action &action, ofishim_ticket *ticket)
{
    OperationCounters::Sample sample(counters_, static_cast<Call>(action.verb));
    const bool summed = action.verb == Verb::accumulate;
    if (summed && native_atomics_) require_word_aligned(action, pieces.address_bits());
    std::optional<Visit> visit;
    PieceRun run{};
    while (Segment *segment = pieces.next(run)) {
        sample.moved(run.width * run.count, segment->link->traffic);
        if (takes_direct(*segment, summed)) {
            sample.route = Route::shared_memory;
            if (visit) visit->finish(nullptr);
            visit.reset();
            prepare_direct(*segment->link);
            direct::transfer(kernels_, *segment, action, run);
        } else {
            sample.route = summed && native_atomics_ ? Route::provider : Route::batch;
            if (!visit) visit.emplace(*this, *segment->link);
            send_run(*visit, *segment, action, run);
        }
    }
    if (visit) visit->finish(ticket);
}

void Engine::send_run(Visit &visit, Segment &segment, const Action &action, const PieceRun &run)
{
    touch(segment);
    if (action.verb == Verb::get) return BatchRoute::read(visit.turn, visit.issue, segment, run);
    if (action.verb == Verb::put || !native_atomics_)
        return batches_.write(visit.turn, visit.issue, segment, action, run);

    visit.drain_batches();
    for (size_t index = 0; index < run.count; ++index) {
        provider_.accumulate(visit.turn, visit.issue, segment, action, run.block(index));
    }
}

void Engine::atomic(Segment &segment, uint64_t address, const Atomic &atomic, void *previous,
                    ofishim_ticket *ticket)
{
    OperationCounters::Sample sample(counters_, Call::atomic);
    sample.moved(size_of(atomic.type), segment.link->traffic);
    if (takes_direct(segment, true)) {
        sample.route = Route::shared_memory;
        prepare_direct(*segment.link);
        return direct::atomic(segment, address, atomic, previous);
    }
    Visit visit(*this, *segment.link);
    touch(segment);
    if (native_atomics_) {
        sample.route = Route::provider;
        visit.drain_batches();
        provider_.atomic(visit.turn, visit.issue, segment, address, atomic, previous);
    } else {
        sample.route = Route::batch;
        BatchRoute::atomic(visit.turn, visit.issue, segment, address, atomic, previous);
    }
    visit.finish(ticket);
}

ofishim_status Engine::serve(Peer & /*from*/, wire::Bytes record, Answer &answer) noexcept
{
    return target_.serve(record, answer);
}

void Engine::answered(Peer &from, wire::Bytes notes, wire::Bytes data) noexcept
{
    batches_.answered(notes, data);
    if (has_unsent_reads(from)) transport_.send(from);
}

void Engine::returned(Peer & /*to*/, uint64_t receipt) noexcept
{
    operations_.finish_part(static_cast<ofishim_ticket>(receipt), OFISHIM_OK);
}

void Engine::peer_failed(Peer &link) noexcept
{
    operations_.fail_all(link);
}

void Engine::tick() noexcept
{
    local_ranks_.for_each_ended([this](int rank) {
        transport_.fail_link(*transport_.peers().member(rank), OFISHIM_ERR_PEER,
                             "has died or closed its context");
    });
}

} // namespace ofishim
