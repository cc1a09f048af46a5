#include "rma/engine.hpp"

namespace ofishim {

using Sample = OperationCounters::Sample;

Engine::Engine(Transport &transport, LocalRanks &local_ranks, Heap &heap, const Settings &settings)
    : transport_(transport), local_ranks_(local_ranks), heap_(heap),
      kernels_(*available_kernels().back()), devices_(settings.device), states_(transport.peers()),
      keys_(transport), router_(transport, states_, keys_),
      counters_(transport.peers(), settings.stats, transport.options().log), operations_(states_),
      flusher_(transport, states_, operations_, counters_), lease_(transport, states_),
      target_(kernels_, local_ranks.own_stripes(), !router_.native_atomics()),
      batches_(transport.sender(), states_, kernels_, operations_),
      provider_(transport, keys_, kernels_, operations_),
      device_route_(devices_, kernels_, flusher_, *this)
{
    transport.attach(wire::Family::rma, *this);
}

void Engine::enable_shortcuts(Segment &segment) const noexcept
{
    if (!counters_.on()) segment.unsettled = &states_[*segment.peer].unsettled;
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

inline bool Engine::enter_direct(const Segment &segment, Call call, size_t width)
{
    if (!router_.is_direct(segment, call)) return false;
    if (states_[*segment.peer].unsettled.load(std::memory_order_acquire)) [[unlikely]] {
        ProgressLock lock(transport_.progress());
        if (flusher_.holds().diverts(lock, *segment.peer, call, width)) return false;
    }
    flusher_.order_direct_access(segment);
    return true;
}

// Chooses the route, and keeps the operation behind those that took another.
Route Engine::enter_network(Issue &issue, const Segment &segment, Call call, size_t width,
                            const Shape *shape)
{
    const bool in_batch = flusher_.holds().diverts(issue.lock, issue.peer, call, width);
    // The router must know that a fence is among the batched writes.
    flusher_.holds().honour(issue.lock, issue.peer, Route::batch);
    const Route route = router_.network_route(segment, call, in_batch ? nullptr : shape);
    issue.kind = {call, route};
    flusher_.honour_fence(issue.lock, issue.peer, route);
    flusher_.mark_dirty(segment);
    if (route == Route::provider) flusher_.drain_batches(issue.lock, issue.peer);
    // A NIC's order does not hold between host memory and a device's.
    if (route != Route::provider || router_.is_native(call) || !transport_.traits().keeps_order ||
        segment.on_device)
        flusher_.drain_posted_writes(issue.lock, issue.peer);
    return route;
}

void Engine::transfer(Issue &issue, Route route, const Segment &segment, const Action &action,
                      const Block &block)
{
    if (route == Route::provider) return provider_.transfer(issue, segment, action, block);
    batches_.transfer(issue, segment, action, block);
}

void Engine::transfer(Issue &issue, Route route, const Segment &segment, const Action &action,
                      const PieceRun &run)
{
    if (route == Route::batch && run.width <= Router::small_bytes)
        return batches_.transfer(issue, segment, action, run);
    for (size_t index = 0; index < run.count; ++index)
        transfer(issue, route, segment, action, run.block(index));
}

void Engine::finish(Issue &issue, ofishim_ticket *ticket)
{
    const ofishim_ticket issued = issue.close();
    if (issued == OFISHIM_TICKET_DONE) return;
    // While one reply is on its way, further reads gather into a single batch.
    Sender &sender = transport_.sender();
    if (batches_.has_unsent_reads(issue.peer) &&
        (ticket == nullptr || !sender.awaits_reply(issue.peer)))
        sender.send(issue.lock, issue.peer);
    if (ticket != nullptr) {
        *ticket = issued;
        return;
    }
    issue.lock.wait_until({Call::wait, issue.peer.number},
                          [&]() LOCKED { return !operations_.pending(issued); });
    operations_.report(issued);
}

void Engine::contiguous(const Segment &segment, const Action &action, uint64_t address, void *local,
                        size_t length, ofishim_ticket *ticket)
{
    if (!router_.is_small_write(segment, action.call(), length) || counters_.on() ||
        devices_.suspected())
        return strided(segment, action, address, local, Shape(length), ticket);
    // Runs of small writes are common, and need none of the general case.
    ProgressLock lock(transport_.progress());
    require_usable(*segment.peer);
    flusher_.honour_fence(lock, *segment.peer, Route::batch);
    Message &batch = batches_.batch_for_piece(lock, *segment.peer, length);
    flusher_.mark_dirty(segment); // After any wait, in which a flush could have unlisted it.
    batches_.write_piece(batch, segment, action, address, local, length);
}

void Engine::strided(const Segment &segment, const Action &action, uint64_t address, void *local,
                     const Shape &shape, ofishim_ticket *ticket)
{
    Sample sample(counters_, action.call());
    if (router_.is_native(action.call()))
        require_word_aligned(action, address | shape.remote_stride_bits());
    auto *const bytes = static_cast<std::byte *>(local);
    const auto steps = [&](const DeviceRoute::Visit &visit) {
        shape.for_each_block(bytes, address, [&](const Block &block) {
            visit(segment, {block, block});
        });
    };
    if (devices_.suspected() && device_route_.try_transfer(action, false, std::cref(steps), sample))
        return;
    sample.add(*segment.peer, shape.bytes());
    sample.route = strided_on_host(segment, action, address, bytes, shape, ticket);
}

inline Route Engine::strided_on_host(const Segment &segment, const Action &action, uint64_t address,
                                     std::byte *local, const Shape &shape, ofishim_ticket *ticket)
{
    const Call call = action.call();
    if (enter_direct(segment, call, shape.width())) {
        shape.for_each_block(local, address, [&](const Block &block) {
            direct::transfer(kernels_, segment, action, block);
        });
        return Route::shared_memory;
    }

    ProgressLock lock(transport_.progress());
    Issue issue(operations_, lock, *segment.peer);
    const bool streams = call == Call::put && ticket == nullptr && router_.suits_streaming(shape);
    const Route route =
        enter_network(issue, segment, call, shape.width(), streams ? nullptr : &shape);
    if (route == Route::provider && call == Call::put && shape.contiguous() && !segment.on_device &&
        provider_.can_post(shape.width())) {
        provider_.post_write(issue, segment, {local, address, 0, 0, shape.width(), 1});
        return route;
    }
    shape.for_each_block(local, address, [&](const Block &block) {
        assert_locked();
        transfer(issue, route, segment, action, block);
    });
    finish(issue, ticket);
    return route;
}

void Engine::vector(PieceSource &pieces, const Action &action, ofishim_ticket *ticket)
{
    const Call call = action.call();
    Sample sample(counters_, call);
    const auto steps = [&](const DeviceRoute::Visit &visit) {
        pieces.preview([&](const Segment &segment, const PieceRun &run) {
            for (size_t index = 0; index < run.count; ++index)
                visit(segment, {run.block(index), run.block(index)});
        });
    };
    if (router_.is_native(call)) {
        steps([&](const Segment &, const Step &step) {
            require_word_aligned(action, step.block.remote);
        });
    }
    if (devices_.suspected() && device_route_.try_transfer(action, false, std::cref(steps), sample))
        return;
    PieceRun run{};
    const auto next = [&] {
        const Segment *found = pieces.next(run);
        if (found != nullptr) sample.add(*found->peer, run.width * run.count);
        return found;
    };
    for (const Segment *segment = next(); segment != nullptr;) {
        if (enter_direct(*segment, call, run.width)) {
            sample.route = Route::shared_memory;
            direct::transfer(kernels_, *segment, action, run);
            segment = next();
            continue;
        }
        ProgressLock lock(transport_.progress());
        Issue issue(operations_, lock, *segment->peer);
        do {
            sample.route = enter_network(issue, *segment, call, run.width, nullptr);
            transfer(issue, sample.route, *segment, action, run);
            segment = next();
        } while (segment != nullptr && !router_.is_direct(*segment, call));
        finish(issue, segment == nullptr ? ticket : nullptr);
    }
}

void Engine::walk(const Segment &segment, const Action &action, LayoutWalk blocks,
                  ofishim_ticket *ticket)
{
    const bool fetches = blocks.fetches();
    Sample sample(counters_, fetches ? Call::atomic : action.call());
    const auto for_each = [&](auto &&visit) {
        for (LayoutWalk rest = blocks; rest.remaining() != 0;) visit(rest.next());
    };
    const auto steps = [&](const DeviceRoute::Visit &visit) {
        for_each([&](const Step &step) { visit(segment, step); });
    };
    if (devices_.suspected() &&
        device_route_.try_transfer(action, fetches, std::cref(steps), sample))
        return;
    sample.add(*segment.peer, blocks.remaining());
    sample.route = walk_on_host(segment, action, fetches, blocks.remaining(), for_each, ticket);
}

template <class Steps>
Route Engine::walk_on_host(const Segment &segment, const Action &action, bool fetches, size_t width,
                           Steps &&for_each, ofishim_ticket *ticket)
{
    const Call call = fetches ? Call::atomic : action.call();
    if (enter_direct(segment, call, width)) {
        for_each([&](const Step &step) {
            if (!fetches) return direct::transfer(kernels_, segment, action, step.block);
            direct::fetch(kernels_, segment, action, step.block, step.previous);
        });
        return Route::shared_memory;
    }

    ProgressLock lock(transport_.progress());
    Issue issue(operations_, lock, *segment.peer);
    const Route route = enter_network(issue, segment, call, width, nullptr);
    for_each([&](const Step &step) {
        assert_locked();
        const auto &[block, previous] = step;
        if (fetches && route == Route::provider) {
            provider_.accumulate(issue, segment, action, block, &previous);
        } else if (fetches) {
            batches_.fetch(issue, segment, action, block, previous);
        } else if (block.rows == 1) {
            // As pieces, small ones share a record.
            transfer(issue, route, segment, action,
                     PieceRun{Places::table(&block.local),
                              Places::table(&block.remote),
                              block.width,
                              1,
                              {block.remote, block.remote}});
        } else {
            transfer(issue, route, segment, action, block);
        }
    });
    finish(issue, ticket);
    return route;
}

void Engine::require_reachable(const Segment &segment)
{
    const ProgressGuard guard(transport_.mutex());
    require_usable(*segment.peer);
}

Route Engine::carry(const Segment &segment, const Action &action, bool fetches,
                    std::span<const Step> steps)
{
    if (const Block &block = steps.front().block; steps.size() == 1 && !fetches)
        return strided_on_host(segment, action, block.remote, block.local, Shape(block), nullptr);
    const auto for_each = [&](auto &&visit) { std::ranges::for_each(steps, visit); };
    return walk_on_host(segment, action, fetches, steps.front().block.width, for_each, nullptr);
}

bool Engine::may_carry_in_place(const Segment &segment, const Block &block) const noexcept
{
    return transport_.traits().device_memory && segment.local == nullptr &&
           block.width >= ProviderRoute::worth_registering;
}

bool Engine::try_carry_in_place(const Segment &segment, Verb verb, const Block &block,
                                const device::Location &local)
{
    if (local.allocation.managed) return false;
    local.gpu->context().prepare_for_nic(local.allocation.start);
    const Shape shape(block);
    ProgressLock lock(transport_.progress());
    Issue issue(operations_, lock, *segment.peer);
    if (enter_network(issue, segment, Action{verb}.call(), block.width, &shape) != Route::provider)
        return false;
    const bool moved = provider_.try_move_on_device(issue, segment, verb, block, *local.gpu);
    finish(issue, nullptr);
    return moved;
}

void Engine::fetch(const Segment &segment, const Action &action, uint64_t address,
                   const void *source, void *previous, size_t length, ofishim_ticket *ticket)
{
    if (router_.native_atomics()) require_word_aligned(action, address);
    const Layout row(length);
    const LayoutCursor results(row, previous);
    walk(segment, action,
         {length,
          {row, address},
          action.op == OFISHIM_OP_NONE ? results : LayoutCursor(row, source),
          results},
         ticket);
}

void Engine::put_ahead(const Segment &segment, uint64_t address, const void *source, size_t length,
                       ofishim_ticket *ticket)
{
    if (length < Router::worth_a_round_trip) {
        // In a batch, what follows it need not wait.
        const Layout row(length);
        walk(segment, {Verb::put}, {length, {row, address}, {row, source}}, ticket);
    } else {
        contiguous(segment, {Verb::put}, address, const_cast<void *>(source), length, ticket);
    }
    if (ticket != nullptr && *ticket != OFISHIM_TICKET_DONE) flusher_.fence(*segment.peer);
}

void Engine::send_now(Peer &peer)
{
    if (!states_[peer].unsettled.load(std::memory_order_acquire)) return;
    ProgressLock lock(transport_.progress());
    Sender &sender = transport_.sender();
    if (sender.open_batch(peer) != nullptr) sender.send(lock, peer);
    // With no thread to post it later, its receiver would wait for our next call.
    if (!transport_.progress().has_thread())
        lock.retry_until([&]() LOCKED { return !sender.has_unposted(peer); });
}

void Engine::atomic(const Segment &segment, uint64_t address, const Atomic &atomic, void *previous,
                    ofishim_ticket *ticket)
{
    Sample sample(counters_, Call::atomic);
    if (segment.device != nullptr) {
        const AtomicStep one(address, atomic, previous);
        const auto steps = [&](const DeviceRoute::Visit &visit) { visit(segment, one.step); };
        device_route_.try_transfer(one.action, true, std::cref(steps), sample);
        return;
    }
    const size_t size = size_of(atomic.type);
    sample.add(*segment.peer, size);
    if (devices_.locate(previous, size).gpu == nullptr) [[likely]] {
        sample.route = atomic_on_host(segment, address, atomic, previous, ticket);
        return;
    }
    int64_t word = 0;
    sample.route = atomic_on_host(segment, address, atomic, &word, nullptr);
    devices_.copy(previous, &word, size);
}

inline Route Engine::atomic_on_host(const Segment &segment, uint64_t address, const Atomic &atomic,
                                    void *previous, ofishim_ticket *ticket)
{
    if (enter_direct(segment, Call::atomic, 0)) {
        direct::atomic(segment, address, atomic, previous);
        return Route::shared_memory;
    }
    ProgressLock lock(transport_.progress());
    Issue issue(operations_, lock, *segment.peer);
    const Route route = enter_network(issue, segment, Call::atomic, 0, nullptr);
    if (route == Route::provider) {
        provider_.atomic(issue, segment, address, atomic, previous);
    } else {
        batches_.atomic(issue, segment, address, atomic, previous);
    }
    finish(issue, ticket);
    return route;
}

bool Engine::compare_store(const Segment &segment, uint64_t address, int64_t expected,
                           int64_t wanted)
{
    if (segment.local != nullptr || router_.native_atomics()) {
        int64_t found = 0;
        atomic(segment, address, {AtomicVerb::compare_swap, OFISHIM_INT64, wanted, expected},
               &found, nullptr);
        return found == expected;
    }
    Sample sample(counters_, Call::atomic);
    sample.add(*segment.peer, sizeof wanted);
    {
        ProgressLock lock(transport_.progress());
        Issue issue(operations_, lock, *segment.peer);
        sample.route = enter_network(issue, segment, Call::atomic, 0, nullptr);
        batches_.compare_store(issue, segment, address, expected, wanted);
    }
    send_now(*segment.peer);
    return true;
}

ofishim_status Engine::on_record(Peer &from, wire::Bytes record, Reply &reply) noexcept
{
    const auto kind = static_cast<wire::Kind>(load<wire::Record>(record.data()).kind);
    if (kind == wire::Kind::bar) return lease_.serve(record);
    return target_.serve(record, reply, states_[from].barred);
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
    if (batches_.unpack_reply(notes, data)) lease_.note_lost();
    if (batches_.has_unsent_reads(from)) transport_.sender().send(from);
}

void Engine::on_refusal(Peer &by, uint64_t region, ofishim_status status) noexcept
{
    operations_.failures().note(by, region, status);
    if (status == OFISHIM_ERR_LOCK_LOST) lease_.note_lost();
}

void Engine::on_zero_copy_done(Peer & /*to*/, uint64_t id) noexcept
{
    operations_.finish_part(static_cast<ofishim_ticket>(id), OFISHIM_OK);
}

void Engine::on_peer_failed(Peer &peer) noexcept
{
    flusher_.unsettle(peer);
    operations_.fail_all(peer);
    target_.note_lost_peer();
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
    local_ranks_.for_each_ended([this](int rank) {
        assert_locked();
        transport_.fail_peer(*transport_.peers().member(rank), OFISHIM_ERR_PEER,
                             "has died or closed its context");
    });
}

} // namespace ofishim
