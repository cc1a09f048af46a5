#include "rma/combining_route.hpp"

#include "base/hash.hpp"
#include "base/scope.hpp"
#include "rma/engine.hpp"

namespace ofishim {
namespace {

using RequestState = AddRequest::State;
using WordName = std::array<uint64_t, 3>;

constexpr uint64_t place_mask = UINT16_MAX;
// A leader that takes longer may be stopped or dead, and its lane is taken from it. Two leaders do
// no harm, since each request is claimed by one.
constexpr Duration longest_lead = std::chrono::milliseconds(20);

WordName name_of_word(const Operation &operation)
{
    const Segment &segment = *operation.segment;
    return {static_cast<uint64_t>(segment.peer->number) << 8 | operation.action.type,
            segment.region, operation.block.remote};
}

int64_t addend_of(const Operation &operation)
{
    const std::byte *operand = operation.block.local;
    return operation.block.width == sizeof(int64_t) ? load<int64_t>(operand)
                                                    : load<int32_t>(operand);
}

// A narrow word is its first bytes.
void deliver(const Operation &operation, int64_t result)
{
    std::memcpy(operation.block.results().local, &result, operation.block.width);
}

int64_t wrapping_sum(int64_t one, int64_t other)
{
    return static_cast<int64_t>(static_cast<uint64_t>(one) + static_cast<uint64_t>(other));
}

bool waits_for(const AddRequest &request, RequestState state, const WordName &word)
{
    return state.phase == AddRequest::waiting &&
           std::ranges::equal(request.word, word, {}, [](const auto &part) { return part.load(); });
}

} // namespace

RouteKind CombiningRoute::start(Operation &operation, Submission * /*submission*/)
{
    const WordName word = name_of_word(operation);
    const uint64_t hash = stable_hash(std::as_bytes(std::span(word)));
    CombiningLanes &lanes = local_ranks_.combining_lanes();
    CombiningLane &lane = lanes[(hash >> 32) % lanes.size()];
    const uint64_t mark = (hash & ~place_mask) | (place_mask + 1) | local_ranks_.place();

    Turn turn = Turn::goes_alone;
    if (!taken_.exchange(true, std::memory_order_acquire)) {
        // A lost leader may resume, and answer.
        const ScopeExit release([this] {
            const RequestState state = local_ranks_.adders()[local_ranks_.place()].request->state;
            if (state.phase != AddRequest::claimed) taken_.store(false, std::memory_order_release);
        });
        turn = await_turn(operation, lane, mark);
        if (turn == Turn::leads) lead(operation, lane, mark);
    }
    if (turn == Turn::goes_alone) deliver(operation, add(operation, addend_of(operation)));
    return RouteKind::batch;
}

CombiningRoute::Turn CombiningRoute::await_turn(Operation &operation, CombiningLane &lane,
                                                uint64_t mark)
{
    uint64_t leader = 0;
    if (lane.leader.compare_exchange_strong(leader, mark)) return Turn::leads;
    if ((leader ^ mark) > place_mask) return Turn::goes_alone;

    AddRequest &request = *local_ranks_.adders()[local_ranks_.place()].request;
    const uint32_t serial = request.state.load().serial + 1;
    std::ranges::copy(name_of_word(operation), request.word.begin());
    request.value = addend_of(operation);
    request.state = RequestState{serial, 0, AddRequest::waiting, 0};
    ++lane.waiters;
    const ScopeExit counted([&] { --lane.waiters; });
    ProgressLock lock(engine_.transport().progress());
    return await_leader(lock, operation, lane, mark);
}

CombiningRoute::Turn CombiningRoute::await_leader(ProgressLock &lock, Operation &operation,
                                                  CombiningLane &lane, uint64_t mark)
{
    Transport &transport = engine_.transport();
    AddRequest &request = *local_ranks_.adders()[local_ranks_.place()].request;
    const Peer &target = *operation.segment->peer;
    const Instant deadline = Clock::now() + longest_lead;
    RequestState state{};
    std::optional<Turn> turn;
    lock.wait_until({Call::atomic, target.number}, [&]() LOCKED {
        state = request.state;
        if (state.phase != AddRequest::waiting) return true;
        uint64_t leader = lane.leader;
        const bool is_ours = (leader ^ mark) <= place_mask;
        if (is_ours && Clock::now() < deadline) return false;
        if (!request.state.compare_exchange_strong(state, {state.serial, 0, AddRequest::idle, 0}))
            return true;
        const bool leads =
            (is_ours || leader == 0) && lane.leader.compare_exchange_strong(leader, mark);
        if (!leads && (leader ^ mark) <= place_mask) {
            request.state = state; // Another waiter was quicker.
            return false;
        }
        turn = leads ? Turn::leads : Turn::goes_alone;
        return true;
    });
    if (turn) return *turn;

    Peer &leader = *transport.peers().member(local_ranks_.adders()[state.leader].rank);
    const PeerWatch watch(transport.liveness(), leader);
    lock.wait_until({Call::atomic, leader.number}, [&]() LOCKED {
        const bool is_lost = leader.failed();
        state = request.state;
        if (state.phase == AddRequest::claimed && is_lost) fail_unusable(leader);
        return state.phase != AddRequest::claimed;
    });
    if (state.phase == AddRequest::refused) return Turn::goes_alone;
    if (state.phase == AddRequest::failed) {
        require_usable(target);
        fail(wire::refusal(state.status),
             "%s, or the rail to it, did not answer %s, which carried this rank's fetch-and-add "
             "and has the cause",
             describe(target).c_str(), describe(leader).c_str());
    }
    deliver(operation, request.value);
    return Turn::was_served;
}

void CombiningRoute::lead(const Operation &operation, CombiningLane &lane, uint64_t mark)
{
    const WordName word = name_of_word(operation);
    const auto place = static_cast<uint16_t>(local_ranks_.place());
    const std::span<const LocalRanks::Adder> adders = local_ranks_.adders();
    AddRequest::Phase outcome = AddRequest::refused;
    ofishim_status status = OFISHIM_OK;
    int64_t next = 0;
    followers_.clear();
    const ScopeExit finish([&] {
        for (const LocalRanks::Adder *follower : followers_) {
            AddRequest &request = *follower->request;
            next = wrapping_sum(next, request.value.exchange(next));
            request.state = RequestState{request.state.load().serial, place, outcome,
                                         static_cast<uint8_t>(status)};
            wake(*follower);
        }
        lane.leader.compare_exchange_strong(mark, 0);
        if (lane.waiters == 0) return;
        const auto successor = std::ranges::find_if(adders, [&](const LocalRanks::Adder &adder) {
            return waits_for(*adder.request, adder.request->state, word);
        });
        if (successor != adders.end()) wake(*successor);
    });

    followers_.reserve(adders.size());
    int64_t sum = addend_of(operation);
    for (const LocalRanks::Adder &adder : lane.waiters != 0 ? adders : adders.first(0)) {
        AddRequest &request = *adder.request;
        RequestState state = request.state;
        if (!waits_for(request, state, word) ||
            !request.state.compare_exchange_strong(state,
                                                   {state.serial, place, AddRequest::claimed, 0}))
            continue;
        followers_.push_back(&adder);
        sum = wrapping_sum(sum, request.value);
    }
    try {
        const int64_t first = add(operation, sum);
        next = wrapping_sum(first, addend_of(operation));
        deliver(operation, first);
        outcome = AddRequest::done;
    } catch (const Error &error) {
        // After a refusal each may try for itself. After a loss nobody knows if it was added.
        status = error.status();
        if (status == OFISHIM_ERR_PEER || status == OFISHIM_ERR_TIMEOUT ||
            status == OFISHIM_ERR_PROVIDER)
            outcome = AddRequest::failed;
        throw;
    }
}

int64_t CombiningRoute::add(const Operation &operation, int64_t operand)
{
    int64_t result = 0;
    Operation alone(
        *operation.segment, operation.action,
        Block::one_row(&operand, operation.block.remote, operation.block.width, &result));
    alone.may_combine = false;
    engine_.dispatch(alone, nullptr);
    return result;
}

void CombiningRoute::wake(const LocalRanks::Adder &adder) const noexcept
{
    Transport &transport = engine_.transport();
    transport.shm_endpoint()->wake(*transport.peers().member(adder.rank));
}

} // namespace ofishim
