#include "rma/engine.hpp"

namespace ofishim {

Engine::Engine(Transport &transport, LocalRanks &local_ranks, Heap &heap, const Settings &settings)
    : transport_(transport), local_ranks_(local_ranks), heap_(heap),
      kernels_(*available_kernels().back()), devices_(settings.device), states_(transport.peers()),
      keys_(transport), counters_(transport.peers(), settings.stats, transport.options().log),
      tickets_(states_), flusher_(transport, states_, tickets_, counters_),
      lease_(transport, states_),
      target_(kernels_, local_ranks.own_stripes(), transport.atomics_endpoint() == nullptr),
      repeats_(transport, settings.repeated_gets, heap.ranks_on_host()),
      witnesses_(transport, settings.rma == OFISHIM_NEED_NATIVE), direct_(kernels_),
      batches_(transport, kernels_, tickets_, repeats_),
      provider_(transport, keys_, witnesses_, kernels_, tickets_), device_route_(*this),
      cross_memory_(*this, local_ranks), combining_(*this, local_ranks),
      router_(transport, local_ranks, states_, keys_, flusher_.holds(), flusher_.small_run(),
              repeats_, witnesses_,
              {direct_, cross_memory_, device_route_, combining_, batches_, provider_})
{
    transport.attach(wire::Family::rma, *this);
}

void Engine::enable_shortcuts(Segment &segment) const noexcept
{
    if (!counters_.on()) segment.unsettled = &states_[*segment.peer].unsettled;
}

void Engine::issue(Operation &operation, ofishim_ticket *ticket)
{
    OperationCounters::Sample sample(counters_, operation.action.call());
    if (router_.is_native(operation.action)) require_word_aligned(operation);
    operation.on_device = devices_.in_use() && device_route_.finds_device_memory(operation);
    sample.add(*operation.segment->peer, operation.bytes);
    sample.route = dispatch(operation, ticket);
}

void Engine::require_word_aligned(Operation &operation) const
{
    if (transport_.atomics_endpoint()->traits().software) return;
    const size_t word = word_size(operation.action.type);
    operation.for_each_block([&](const Block &block) {
        if ((block.remote | (block.rows > 1 ? block.remote_stride : 0)) % word == 0) return;
        fail(OFISHIM_ERR_ARGUMENT,
             "the provider's atomics need remote elements aligned to %zu bytes; use "
             "OFISHIM_ATOMICS=auto",
             word);
    });
    operation.rewind();
}

RouteKind Engine::dispatch(Operation &operation, ofishim_ticket *ticket)
{
    const Action &action = operation.action;
    RouteKind taken = RouteKind::none;
    for (bool more = true; more;) {
        if (const Plan plan = router_.plan_local(operation, ticket == nullptr);
            plan.route != nullptr) {
            if (plan.kind != RouteKind::none) keep_order_in_memory(*operation.segment);
            taken = plan.route->start(operation, nullptr);
            more = operation.next_segment();
            continue;
        }
        // Segments that follow each other on the network share a ticket.
        ProgressLock lock(transport_.progress());
        Submission submission(tickets_, lock, *operation.segment->peer);
        // A fence that another thread sets from now on covers our own ticket, which is still open.
        const uint64_t fenced = submission.state.fenced;
        do {
            const Plan plan = router_.plan_network(lock, operation, ticket == nullptr);
            if (plan.route == nullptr) return RouteKind::none;
            submission.kind = {action.call(), plan.kind};
            flusher_.mark_dirty(*operation.segment, action.verb);
            keep_order(lock, *operation.segment, plan.kind, action.copies(), fenced);
            taken = plan.route->start(operation, &submission);
            // A route that has just become unusable is not planned again.
            more = (taken == RouteKind::none && operation.local_gpu == nullptr) ||
                   operation.next_segment();
        } while (more && !router_.is_direct(*operation.segment, action));
        if (operation.leads && ticket != nullptr && taken == RouteKind::provider)
            flusher_.set_fence(submission.peer);
        finish(submission, more ? nullptr : ticket, operation.leads);
    }
    return taken;
}

// The ordering rule. An operation on `route` first waits for whatever it could overtake of these:
// the peer's hold, the operations up to the serial number `fenced`, and the writes that are
// complete for their callers but not yet visible, which are those in batches and those posted to
// the NIC.
inline void Engine::keep_order(ProgressLock &lock, const Segment &segment, RouteKind route,
                               bool copies, uint64_t fenced)
{
    Peer &peer = *segment.peer;
    RmaPeerState &state = states_[peer];
    flusher_.holds().honour(lock, peer, route);

    // Batches keep their order among themselves.
    const bool batched = route == RouteKind::batch;
    if (fenced != 0 && (!batched || flusher_.batch_could_overtake(peer))) {
        tickets_.await(lock, {.peer = &peer, .latest = fenced});
        if (state.fenced == fenced) state.fenced = 0;
    }
    if (!batched) {
        transport_.sender().await_ack(lock, peer, state.written);
        require_usable(peer);
    }

    // Some NICs order their own reads and writes, but not atomics, nor host against device memory.
    // A get with a witness has another connection.
    if (state.posted_writes != 0 &&
        !(route == RouteKind::provider && copies && transport_.traits().keeps_order &&
          !segment.on_device && !witnesses_.cover(segment))) {
        tickets_.await(lock, {.peer = &peer, .only_posted_writes = true});
        require_usable(peer);
    }
}

void Engine::keep_order_in_memory(const Segment &segment)
{
    if (states_[*segment.peer].unsettled.load(std::memory_order_acquire)) [[unlikely]] {
        ProgressLock lock(transport_.progress());
        keep_order(lock, segment, RouteKind::shared_memory, false, states_[*segment.peer].fenced);
        flusher_.try_settle(*segment.peer);
    }
    Flusher::keep_program_order();
}

inline void Engine::finish(Submission &submission, ofishim_ticket *ticket, bool leads)
{
    const ofishim_ticket issued = submission.close();
    if (issued == OFISHIM_TICKET_DONE) return;
    // While one reply is on its way, further reads gather into a single batch. One that leads
    // shares the batch of the operation that follows it. So does the first under a lock, which
    // the release is likely to follow.
    Sender &sender = transport_.sender();
    leads = std::exchange(submission.state.is_just_locked, false) || leads;
    if (batches_.has_unsent_reads(submission.peer) &&
        (ticket == nullptr || !(leads || sender.awaits_reply(submission.peer))))
        sender.send(submission.lock, submission.peer);
    if (ticket != nullptr) {
        *ticket = issued;
        return;
    }
    tickets_.await(submission.lock, submission.peer, issued);
    tickets_.report(issued);
}

void Engine::note_locked(const Peer &home)
{
    if (home.in_shared_memory) return;
    const ProgressGuard guard(transport_.mutex());
    states_[home].is_just_locked = true;
}

void Engine::send_now(Peer &peer, bool flush_follows)
{
    if (!states_[peer].unsettled.load(std::memory_order_acquire)) return;
    ProgressLock lock(transport_.progress());
    states_[peer].is_just_locked = false;
    Sender &sender = transport_.sender();
    if (sender.open_batch(peer) != nullptr) sender.send(lock, peer, flush_follows);
    // With no thread to post it later, its receiver would wait for our next call.
    if (!transport_.progress().has_thread())
        lock.retry_until([&]() LOCKED { return !sender.has_unposted(peer); });
}

ofishim_status Engine::on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept
{
    const auto kind = static_cast<wire::Kind>(load<wire::Record>(record.data()).kind);
    if (kind == wire::Kind::bar) return lease_.serve(record);
    return target_.serve(record, reply, states_[from].barred);
}

bool Engine::serves_for(const Peer &target, wire::Bytes record) const noexcept
{
    return Target::can_serve_part(target_.part_of(target, region_of(record)), record);
}

ofishim_status Engine::on_record_for(const Peer &target, wire::Bytes record, Reply &reply) noexcept
{
    return target_.serve_part(*target_.part_of(target, region_of(record)), record, reply);
}

// Every request has its region straight after its head.
uint64_t Engine::region_of(wire::Bytes record) const noexcept
{
    wire::Record head{};
    uint64_t region = 0;
    return wire::take(record, head) && wire::take(record, region) ? region : 0;
}

void Engine::on_reply(Peer &from, wire::Bytes notes, wire::Bytes data) noexcept
{
    const BatchRoute::Answer answer = batches_.unpack_reply(notes, data);
    if (answer == BatchRoute::Answer::malformed)
        return transport_.fail_peer(from, OFISHIM_ERR_PEER,
                                    "answered with %zu bytes, which is not what was asked",
                                    data.size());
    if (answer == BatchRoute::Answer::bars_us) lease_.note_lost();
    if (states_[from].postponed_gets != 0 && !from.failed() && batches_.resume(&from))
        transport_.request_retry();
    if (batches_.has_unsent_reads(from)) transport_.sender().send(from);
}

bool Engine::retry() noexcept
{
    const bool has_failed_reads = provider_.retry();
    const bool has_marks = witnesses_.retry();
    return batches_.resume(nullptr) || has_marks || has_failed_reads;
}

void Engine::on_refusal(Peer &by, uint64_t region, ofishim_status status) noexcept
{
    tickets_.failures().note(by, region, status);
    if (status == OFISHIM_ERR_LOCK_LOST) lease_.note_lost();
}

void Engine::on_zero_copy_done(Peer & /*to*/, uint64_t id) noexcept
{
    tickets_.finish_part(static_cast<ofishim_ticket>(id), OFISHIM_OK);
}

void Engine::on_peer_failed(Peer &peer) noexcept
{
    flusher_.unsettle(peer);
    tickets_.fail_all(peer);
    target_.note_lost_peer();
    transport_.request_retry(); // It drops the peer's postponed gets and marks.
}

// The heap takes the progress lock under its own, so it is called where callbacks are.
void Engine::run_callbacks() noexcept
{
    if (!std::exchange(spares_due_, false)) return;
    transport_.mutex().without_lock([&] { heap_.release_spares(Clock::now() - Heap::spare_life); });
}

void Engine::on_tick() noexcept
{
    spares_due_ = heap_.has_spares();
    if (spares_due_) transport_.request_callbacks();
    flusher_.forget_failed_peers();
    lease_.on_tick();
    provider_.trim();
    repeats_.on_tick();
    local_ranks_.sweep_guests();
    fail_ended_neighbours();
}

void Engine::fail_ended_neighbours() noexcept
{
    bool is_news = false;
    local_ranks_.for_each_ended([&](int rank) {
        assert_locked();
        Peer &neighbour = transport_.peers().at(rank);
        neighbour.sends_no_more = true;
        is_news = is_news || !neighbour.has_ended;
    });
    if (!is_news) return;
    transport_.poll_rings(); // What it sent last may have come since this poll began.
    local_ranks_.for_each_ended([this](int rank) {
        assert_locked();
        Peer &neighbour = transport_.peers().at(rank);
        if (!neighbour.sends_no_more || std::exchange(neighbour.has_ended, true)) return;
        transport_.fail_peer(neighbour, OFISHIM_ERR_PEER, "has died or closed its context");
        if (Rails *rails = transport_.rails()) rails->on_neighbour_ended(neighbour);
    });
}

} // namespace ofishim
