#include "rma/provider.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {
namespace {

constexpr size_t transfer_count = 256;
constexpr size_t atomic_count = 128;
// One stalled peer must leave some for the others.
constexpr uint32_t transfers_per_link = 48;
constexpr size_t operand_bytes = 8192;

// Long transfers go in parts, whose completions show that the peer is alive.
constexpr size_t longest_part = size_t{4} << 20;
// Below these, copying through a batch costs less than a transfer of its own, or a registration.
constexpr size_t worth_a_transfer = 4096;
constexpr size_t worth_a_software_transfer = size_t{64} << 10;
constexpr size_t worth_registering = size_t{64} << 10;
// A get that would first have to wait for earlier writes rides in a batch behind them.
constexpr size_t worth_a_round_trip = size_t{128} << 10;

// A complex sum is a sum of its parts.
fi_datatype word_of(ofishim_type type)
{
    constexpr std::array words{FI_INT32, FI_INT64, FI_FLOAT, FI_DOUBLE, FI_FLOAT, FI_DOUBLE};
    return words[type];
}

void store_word(std::byte *to, ofishim_type type, int64_t value)
{
    if (type == OFISHIM_INT64) return store(to, value);
    store(to, static_cast<int32_t>(value));
}

} // namespace

ProviderRoute::ProviderRoute(Transport &transport, const Kernels &kernels, Operations &operations)
    : transport_(transport), kernels_(kernels), operations_(operations),
      transfers_(transfer_count, [this] { return make_transfer(nullptr); }),
      atomics_(transport.atomics_endpoint() == nullptr ? 0 : atomic_count,
               [this] { return make_transfer(transport_.atomics_endpoint()); })
{
}

std::unique_ptr<ProviderRoute::Transfer> ProviderRoute::make_transfer(Endpoint *operands_for)
{
    auto transfer = std::make_unique<Transfer>();
    transfer->route = this;
    transfer->finished = [](Posted &posted, int error, size_t /*length*/) {
        auto &done = static_cast<Transfer &>(posted);
        done.route->finish(done, error);
    };
    if (operands_for != nullptr) transfer->operands.emplace(*operands_for, operand_bytes);
    return transfer;
}

bool ProviderRoute::suits(const Segment &segment, Verb verb, const Shape &shape) const noexcept
{
    const Traits &traits = transport_.endpoint().traits();
    if (!traits.rma || !segment.has_rma_key || !shape.rows_apart()) return false;
    // Software providers answer a stale key by dropping the connection, or do not check it.
    if (segment.ledger == nullptr && traits.software) return false;
    if (traits.registers_local && shape.width() < worth_registering) return false;

    if (verb == Verb::get && shape.contiguous()) {
        const bool behind_writes = segment.link->written > segment.link->acknowledged;
        if (behind_writes) return shape.width() >= worth_a_round_trip;
        return !traits.software || shape.width() >= worth_a_transfer;
    }
    if (!traits.software) return shape.width() >= worth_a_transfer;
    // In software each transfer costs about what a whole batch does.
    return shape.width() >= std::min(transport_.batch_room().records, worth_a_software_transfer);
}

ProviderRoute::Transfer &ProviderRoute::take(ProgressLock &turn, Pool<Transfer> &pool,
                                             Operations::Issue &issue, const Segment &segment)
{
    Peer &link = *segment.link;
    Transfer *transfer = nullptr;
    turn.engage();
    issue.open(segment);
    turn.wait_until([&] {
        transport_.resolve(link);
        require_usable(link);
        if (link.transfers < transfers_per_link) transfer = pool.take(link);
        return transfer != nullptr;
    });
    ++link.transfers;
    transport_.start_timing(link);
    transfer->ticket = issue.add_part();
    transfer->revocable = segment.ledger == nullptr;
    transfer->previous = nullptr;
    return *transfer;
}

template <class Post> void ProviderRoute::post(ProgressLock &turn, Transfer &transfer, Post &&post)
{
    Peer &link = *transfer.link;
    ssize_t result = -FI_EAGAIN;
    turn.retry_until([&] { return link.failed() || (result = post()) != -FI_EAGAIN; });
    if (result != 0) finish(transfer, static_cast<int>(-result));
    require_usable(link);
}

void ProviderRoute::finish(Transfer &transfer, int error) noexcept
{
    Peer &link = *transfer.link;
    const bool stale = transfer.revocable && (error == FI_EACCES || error == FI_EKEYREJECTED ||
                                              error == FI_ENOKEY || error == FI_EINVAL);
    if (error != 0 && !stale) transport_.fail_link_by_provider(link, error);
    if (error == 0 && transfer.previous != nullptr && operations_.pending(transfer.ticket)) {
        std::memcpy(transfer.previous, transfer.operands->data() + 2 * sizeof(int64_t),
                    transfer.previous_bytes);
    }
    operations_.finish_part(transfer.ticket, stale ? OFISHIM_ERR_RANGE : OFISHIM_OK);
    link.heard = true;
    --link.transfers;
    const Registration released = std::move(transfer.local);
    (transfer.operands ? atomics_ : transfers_).give(transfer);
}

Block ProviderRoute::transfer(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                              Verb verb, Block block)
{
    for (; block.rows != 0; --block.rows) {
        if (!move_row(turn, issue, segment, verb, block)) break;
        block.local += block.local_stride;
        block.remote += block.remote_stride;
    }
    return block;
}

bool ProviderRoute::move_row(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                             Verb verb, const Block &row)
{
    Endpoint &endpoint = transport_.endpoint();
    const size_t longest = std::min(endpoint.traits().max_transfer, longest_part);
    for (size_t done = 0; done < row.width; done += longest) {
        Transfer &transfer = take(turn, transfers_, issue, segment);
        LocalBuffer buffer{row.local + done, std::min(longest, row.width - done), nullptr};
        if (endpoint.traits().registers_local) {
            try {
                transfer.local = endpoint.register_memory(
                    buffer.data, buffer.length, verb == Verb::put ? Access::source : Access::local);
            } catch (const std::exception &) {
                // The whole row goes again by batches, which writes the same bytes twice at worst.
                finish(transfer, 0);
                return false;
            }
            buffer.descriptor = transfer.local.descriptor();
        }
        const RemotePlace place{segment.link->destination, row.remote + done, segment.rma_key};
        post(turn, transfer, [&] {
            return verb == Verb::put ? endpoint.write(place, buffer, transfer)
                                     : endpoint.read(place, buffer, transfer);
        });
    }
    return true;
}

void ProviderRoute::accumulate(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                               const Action &action, const Block &block)
{
    Endpoint &endpoint = *transport_.atomics_endpoint();
    const fi_datatype datatype = word_of(action.type);
    const size_t word = word_size(action.type);
    const size_t element = size_of(action.type);
    const size_t most = std::min(endpoint.max_atomic_count(datatype), operand_bytes / word) * word;
    // A provider that takes one word at a time gets half of a complex number each time.
    const size_t step = most < element ? most : most / element * element;

    for (size_t row = 0; row < block.rows; ++row) {
        const std::byte *source = block.local + row * block.local_stride;
        for (size_t done = 0; done < block.width; done += step) {
            const size_t length = std::min(step, block.width - done);
            const size_t lead = done % element;
            Transfer &transfer = take(turn, atomics_, issue, segment);
            const LocalBuffer operands = transfer.operands->first(length);
            action.packer(kernels_)(Places::spaced(operands.data, 0),
                                    Places::spaced(source + done - lead, 0),
                                    std::max(length, element), 1, action.scale);
            const RemotePlace place{segment.link->atomics_destination,
                                    block.remote + row * block.remote_stride + done,
                                    segment.atomics_key};
            const AtomicRequest request{
                FI_SUM,  datatype, length / word,      transfer.operands->data() + lead,
                nullptr, nullptr,  operands.descriptor};
            post(turn, transfer, [&] { return endpoint.atomic(place, request, transfer); });
        }
    }
}

void ProviderRoute::atomic(ProgressLock &turn, Operations::Issue &issue, const Segment &segment,
                           uint64_t address, const Atomic &atomic, void *previous)
{
    constexpr std::array ops{FI_SUM, FI_ATOMIC_WRITE, FI_CSWAP};
    Transfer &transfer = take(turn, atomics_, issue, segment);
    transfer.previous = previous;
    transfer.previous_bytes = size_of(atomic.type);
    std::byte *operand = transfer.operands->data();
    std::byte *compare = operand + sizeof(int64_t);
    store_word(operand, atomic.type, atomic.operand);
    store_word(compare, atomic.type, atomic.expected);
    const RemotePlace place{segment.link->atomics_destination, address, segment.atomics_key};
    const AtomicRequest request{ops[static_cast<size_t>(atomic.verb)],
                                word_of(atomic.type),
                                1,
                                operand,
                                atomic.verb == AtomicVerb::compare_swap ? compare : nullptr,
                                compare + sizeof(int64_t),
                                transfer.operands->first(0).descriptor};
    post(turn, transfer,
         [&] { return transport_.atomics_endpoint()->atomic(place, request, transfer); });
}

} // namespace ofishim
