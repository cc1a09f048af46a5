#include "rma/provider_route.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {
namespace {

constexpr size_t transfer_count = 256;
constexpr size_t atomic_count = 128;
// One stalled peer must leave some for the others.
constexpr uint32_t transfers_per_peer = 48;
constexpr size_t operand_bytes = 8192;

// Long transfers go in parts, whose completions show that the peer is alive.
constexpr size_t longest_part = size_t{4} << 20;

// A complex sum is a sum of its parts.
fi_datatype word_of(ofishim_type type)
{
    constexpr std::array words{FI_INT32, FI_INT64, FI_FLOAT, FI_DOUBLE, FI_FLOAT,  FI_DOUBLE,
                               FI_INT8,  FI_INT16, FI_UINT8, FI_UINT16, FI_UINT32, FI_UINT64};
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
      transfers_(transport.liveness(), transfer_count, [this] { return make_transfer(nullptr); }),
      atomics_(transport.liveness(), transport.atomics_endpoint() == nullptr ? 0 : atomic_count,
               [this] { return make_transfer(transport_.atomics_endpoint()); })
{
}

std::unique_ptr<ProviderRoute::Transfer> ProviderRoute::make_transfer(Endpoint *operands_for)
{
    auto transfer = std::make_unique<Transfer>();
    transfer->route = this;
    transfer->finished = [](Posted &posted, int error, size_t /*length*/) LOCKED {
        auto &done = static_cast<Transfer &>(posted);
        done.route->finish(done, error);
    };
    if (operands_for != nullptr) transfer->operands.emplace(operands_for, operand_bytes);
    return transfer;
}

ProviderRoute::Transfer &ProviderRoute::take(Pool<Transfer> &pool, Issue &issue,
                                             const Segment &segment)
{
    Peer &peer = *segment.peer;
    Transfer *transfer = nullptr;
    issue.lock.begin_polling();
    issue.open(segment);
    issue.lock.wait_until([&]() LOCKED {
        transport_.resolve(peer);
        require_usable(peer);
        if (transport_.liveness().transfers(peer) < transfers_per_peer) transfer = pool.take(peer);
        return transfer != nullptr;
    });
    transport_.liveness().begin_transfer(peer);
    transfer->ticket = issue.add_part();
    transfer->revocable = segment.imported();
    transfer->previous = nullptr;
    return *transfer;
}

template <class Post> void ProviderRoute::post(Issue &issue, Transfer &transfer, Post &&post)
{
    Peer &peer = *transfer.peer;
    ssize_t result = -FI_EAGAIN;
    issue.lock.retry_until([&]()
                               LOCKED { return peer.failed() || (result = post()) != -FI_EAGAIN; });
    if (result != 0) finish(transfer, static_cast<int>(-result));
    require_usable(peer);
}

void ProviderRoute::finish(Transfer &transfer, int error) noexcept
{
    Peer &peer = *transfer.peer;
    const bool stale = transfer.revocable && (error == FI_EACCES || error == FI_EKEYREJECTED ||
                                              error == FI_ENOKEY || error == FI_EINVAL);
    if (error != 0 && !stale) transport_.fail_peer_by_provider(peer, error);
    if (error == 0 && transfer.previous != nullptr && operations_.pending(transfer.ticket)) {
        std::memcpy(transfer.previous, transfer.operands->data() + 2 * sizeof(int64_t),
                    transfer.previous_bytes);
    }
    operations_.finish_part(transfer.ticket, stale ? OFISHIM_ERR_RANGE : OFISHIM_OK);
    transport_.liveness().end_transfer(peer);
    const Registration released = std::move(transfer.local);
    (transfer.operands ? atomics_ : transfers_).give(transfer);
}

Block ProviderRoute::transfer(Issue &issue, const Segment &segment, const Action &action,
                              Block block)
{
    if (action.verb == Verb::accumulate) {
        accumulate(issue, segment, action, block);
        return {};
    }
    for (; block.rows != 0; --block.rows) {
        if (!move_row(issue, segment, action.verb, block)) break;
        block.local += block.local_stride;
        block.remote += block.remote_stride;
    }
    return block;
}

bool ProviderRoute::move_row(Issue &issue, const Segment &segment, Verb verb, const Block &row)
{
    Endpoint &endpoint = *transport_.endpoint();
    const size_t longest = std::min(endpoint.traits().max_transfer, longest_part);
    for (size_t done = 0; done < row.width; done += longest) {
        Transfer &transfer = take(transfers_, issue, segment);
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
        const RemotePlace place{segment.peer->destination, row.remote + done, segment.rma_key};
        post(issue, transfer, [&] {
            return verb == Verb::put ? endpoint.write(place, buffer, transfer)
                                     : endpoint.read(place, buffer, transfer);
        });
    }
    return true;
}

void ProviderRoute::accumulate(Issue &issue, const Segment &segment, const Action &action,
                               const Block &block)
{
    Endpoint &endpoint = *transport_.atomics_endpoint();
    const fi_datatype datatype = word_of(action.type);
    const size_t word = word_size(action.type);
    const size_t element = size_of(action.type);
    const size_t most = std::min(endpoint.max_atomic_count(datatype), operand_bytes / word) * word;
    if (most == 0) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "the provider's atomics cannot add %s; use OFISHIM_ATOMICS=auto",
             name_of(action.type));
    }
    // A provider that takes one word at a time gets half of a complex number each time.
    const size_t step = most < element ? most : most / element * element;

    for (size_t row = 0; row < block.rows; ++row) {
        const std::byte *source = block.local + row * block.local_stride;
        for (size_t done = 0; done < block.width; done += step) {
            const size_t length = std::min(step, block.width - done);
            const size_t lead = done % element;
            Transfer &transfer = take(atomics_, issue, segment);
            const LocalBuffer operands = transfer.operands->first(length);
            action.packer(kernels_)(Places::spaced(operands.data, 0),
                                    Places::spaced(source + done - lead, 0),
                                    std::max(length, element), 1, action.scale);
            const RemotePlace place{segment.peer->atomics_destination,
                                    block.remote + row * block.remote_stride + done,
                                    segment.atomics_key};
            const AtomicRequest request{
                FI_SUM,  datatype, length / word,      transfer.operands->data() + lead,
                nullptr, nullptr,  operands.descriptor};
            post(issue, transfer, [&] { return endpoint.atomic(place, request, transfer); });
        }
    }
}

void ProviderRoute::atomic(Issue &issue, const Segment &segment, uint64_t address,
                           const Atomic &atomic, void *previous)
{
    constexpr std::array ops{FI_SUM, FI_ATOMIC_WRITE, FI_CSWAP};
    Transfer &transfer = take(atomics_, issue, segment);
    transfer.previous = previous;
    transfer.previous_bytes = size_of(atomic.type);
    std::byte *operand = transfer.operands->data();
    std::byte *compare = operand + sizeof(int64_t);
    store_word(operand, atomic.type, atomic.operand);
    store_word(compare, atomic.type, atomic.expected);
    const RemotePlace place{segment.peer->atomics_destination, address, segment.atomics_key};
    const AtomicRequest request{ops[static_cast<size_t>(atomic.verb)],
                                word_of(atomic.type),
                                1,
                                operand,
                                atomic.verb == AtomicVerb::compare_swap ? compare : nullptr,
                                compare + sizeof(int64_t),
                                transfer.operands->first(0).descriptor};
    post(issue, transfer,
         [&] { return transport_.atomics_endpoint()->atomic(place, request, transfer); });
}

} // namespace ofishim
