#include "rma/provider_route.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {
namespace {

constexpr size_t transfer_count = 256;
constexpr size_t staged_count = 64;
constexpr size_t atomic_count = 128;
// One stalled peer must leave some for the others.
constexpr uint32_t transfers_per_peer = 48;
constexpr size_t operand_bytes = 8192;
// An atomic that fetches has its results in the second half.
constexpr size_t results_at = operand_bytes / 2;

// Long transfers go in parts, whose completions show that the peer is alive.
constexpr size_t longest_part = size_t{4} << 20;

// A complex sum is a sum of its parts.
fi_datatype word_of(ofishim_type type)
{
    constexpr std::array words{FI_INT32, FI_INT64, FI_FLOAT, FI_DOUBLE, FI_FLOAT,  FI_DOUBLE,
                               FI_INT8,  FI_INT16, FI_UINT8, FI_UINT16, FI_UINT32, FI_UINT64};
    return words[type];
}

bool needs_staging(const Traits &traits)
{
    return traits.rdma() || (traits.rma && traits.registers_local);
}

constexpr std::array<fi_op, op_count> provider_ops{
    FI_SUM,  FI_PROD, FI_MIN, FI_MAX,  FI_LAND,         FI_LOR,
    FI_LXOR, FI_BAND, FI_BOR, FI_BXOR, FI_ATOMIC_WRITE, FI_ATOMIC_READ};

void store_word(std::byte *to, ofishim_type type, int64_t value)
{
    if (type == OFISHIM_INT64) return store(to, value);
    if (type == OFISHIM_INT32) return store(to, static_cast<int32_t>(value));
    if (type == OFISHIM_INT16) return store(to, static_cast<int16_t>(value));
    store(to, static_cast<int8_t>(value));
}

[[noreturn]] void fail_lacking(const char *what, ofishim_type type)
{
    fail(OFISHIM_ERR_UNSUPPORTED, "native atomics lack %s for %s; use OFISHIM_ATOMICS=auto", what,
         name_of(type));
}

} // namespace

ProviderRoute::ProviderRoute(Transport &transport, const KeyTable &keys, const Kernels &kernels,
                             Operations &operations)
    : transport_(transport), keys_(keys), kernels_(kernels), operations_(operations),
      staging_bytes_(std::max(transport.traits().batch_size, 2 * densest_stride)),
      transfers_(transport.liveness(), transfer_count,
                 [this] { return make_transfer(nullptr, 0); }),
      staged_(transport.liveness(), needs_staging(transport.traits()) ? staged_count : 0,
              [this] { return make_transfer(transport_.endpoint(), staging_bytes_); }),
      atomics_(transport.liveness(), transport.atomics_endpoint() == nullptr ? 0 : atomic_count,
               [this] { return make_transfer(transport_.atomics_endpoint(), operand_bytes); })
{
}

std::unique_ptr<ProviderRoute::Transfer> ProviderRoute::make_transfer(Endpoint *endpoint,
                                                                      size_t staging_bytes)
{
    auto transfer = std::make_unique<Transfer>();
    transfer->route = this;
    transfer->finished = [](Posted &posted, int error, size_t /*length*/) LOCKED {
        auto &done = static_cast<Transfer &>(posted);
        done.route->finish(done, error);
    };
    if (endpoint != nullptr) transfer->staging.emplace(endpoint, staging_bytes);
    return transfer;
}

ProviderRoute::Transfer &ProviderRoute::take(Pool<Transfer> &pool, Issue &issue,
                                             const Segment &segment)
{
    Peer &peer = *segment.peer;
    Transfer *transfer = nullptr;
    issue.lock.begin_polling();
    issue.open(segment);
    issue.lock.wait_until({Call::wait, peer.number}, [&]() LOCKED {
        transport_.resolve(peer);
        require_usable(peer);
        if (transport_.liveness().transfers(peer) < transfers_per_peer) transfer = pool.take(peer);
        return transfer != nullptr;
    });
    transport_.liveness().begin_transfer(peer);
    transfer->ticket = issue.add_part();
    transfer->revocable = segment.imported();
    transfer->pool = &pool;
    transfer->result = {};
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
    const bool stale =
        transfer.revocable ? transport_.endpoint()->means_stale_key(error) : error == FI_EACCES;
    if (error != 0 && !stale) transport_.fail_peer_by_provider(peer, error);
    if (const Block &result = transfer.result;
        error == 0 && result.rows != 0 && operations_.pending(transfer.ticket)) {
        kernels_.copy(
            Places::spaced(result.local, result.local_stride),
            Places::spaced(transfer.staging->data() + result.remote, result.remote_stride),
            result.width, result.rows, nullptr);
    }
    // A window's key goes stale only if its owner abandons it.
    const ofishim_status refusal = transfer.revocable ? OFISHIM_ERR_RANGE : OFISHIM_ERR_CLOSED;
    operations_.finish_part(transfer.ticket, stale ? refusal : OFISHIM_OK);
    transport_.liveness().end_transfer(peer);
    const Registration released = std::move(transfer.local);
    transfer.pool->give(transfer);
}

void ProviderRoute::transfer(Issue &issue, const Segment &segment, const Action &action,
                             const Block &block)
{
    if (action.verb == Verb::accumulate) return accumulate(issue, segment, action, block, nullptr);
    const bool dense = action.verb == Verb::get && transport_.traits().rdma() && block.rows > 1 &&
                       block.remote_stride <= densest_stride;
    const size_t step = dense ? (staging_bytes_ - block.width) / block.remote_stride + 1 : 1;
    for (size_t row = 0; row < block.rows; row += step) {
        const Block rows{block.local + row * block.local_stride,
                         block.remote + row * block.remote_stride,
                         block.local_stride,
                         block.remote_stride,
                         block.width,
                         std::min(step, block.rows - row)};
        dense ? move_staged(issue, segment, action.verb, rows)
              : move_row(issue, segment, action.verb, rows);
    }
}

void ProviderRoute::post_write(Issue &issue, const Segment &segment, const Block &row)
{
    if (row.width <= transport_.traits().write_inject_size) {
        Transfer &transfer = take(transfers_, issue, segment);
        const RemotePlace place{segment.peer->destination, row.remote, keys_of(segment).rma};
        post(issue, transfer, [&] {
            return transport_.endpoint()->write(place, {row.local, row.width, nullptr}, transfer,
                                                FI_INJECT);
        });
    } else {
        move_staged(issue, segment, Verb::put, row);
    }
    issue.close_as_posted_write();
}

void ProviderRoute::move_row(Issue &issue, const Segment &segment, Verb verb, const Block &row)
{
    const size_t longest = std::min(transport_.traits().max_transfer, longest_part);
    for (Slicer parts(row); parts.remaining() != 0;) {
        const Block part = parts.next(longest);
        if (try_move_in_place(issue, segment, verb, part)) continue;
        for (Slicer pieces(part); pieces.remaining() != 0;)
            move_staged(issue, segment, verb, pieces.next(staging_bytes_));
    }
}

bool ProviderRoute::try_move_on_device(Issue &issue, const Segment &segment, Verb verb,
                                       const Block &block, device::Gpu &gpu)
{
    const DeviceRange device{gpu.ordinal(), gpu.context()};
    const size_t longest = std::min({transport_.traits().max_transfer, longest_part, block.width});
    for (Slicer parts(block); parts.remaining() != 0;) {
        if (!try_move_in_place(issue, segment, verb, parts.next(longest), &device)) return false;
    }
    return true;
}

// False if the caller's buffer needs a registration that is not worth making, or cannot be had.
bool ProviderRoute::try_move_in_place(Issue &issue, const Segment &segment, Verb verb,
                                      const Block &row, const DeviceRange *device)
{
    Endpoint &endpoint = *transport_.endpoint();
    LocalBuffer buffer{row.local, row.width,
                       transport_.registered_heap().find(row.local, row.width)};
    Registration registration;
    if (device != nullptr || (endpoint.traits().registers_local && buffer.descriptor == nullptr)) {
        if (device == nullptr &&
            (row.width < worth_registering || transport_.options().pin_reserve != 0))
            return false;
        try {
            registration = endpoint.register_memory(
                row.local, row.width, verb == Verb::put ? Access::source : Access::local, device);
        } catch (const std::exception &) {
            return false;
        }
        buffer.descriptor = registration.descriptor();
    }
    Transfer &transfer = take(transfers_, issue, segment);
    transfer.local = std::move(registration);
    start(issue, transfer, verb, {segment.peer->destination, row.remote, keys_of(segment).rma},
          buffer);
    return true;
}

// A put has one row. The rows, with their gaps, fit a staging buffer.
void ProviderRoute::move_staged(Issue &issue, const Segment &segment, Verb verb, const Block &rows)
{
    Transfer &transfer = take(staged_, issue, segment);
    const LocalBuffer buffer = transfer.staging->first(rows.remote_extent());
    if (verb == Verb::put) {
        move_bytes(buffer.data, rows.local, rows.width);
    } else {
        transfer.result = rows;
        transfer.result.remote = 0;
    }
    start(issue, transfer, verb, {segment.peer->destination, rows.remote, keys_of(segment).rma},
          buffer);
}

void ProviderRoute::start(Issue &issue, Transfer &transfer, Verb verb, RemotePlace place,
                          LocalBuffer buffer)
{
    Endpoint &endpoint = *transport_.endpoint();
    // A target that polls by a timer sees no sign of RMA, and would serve each step of it late.
    if (endpoint.traits().software && endpoint.needs_timer() &&
        transport_.liveness().transfers(issue.peer) == 1)
        transport_.sender().probe(issue.peer);
    post(issue, transfer, [&] {
        return verb == Verb::put ? endpoint.write(place, buffer, transfer)
                                 : endpoint.read(place, buffer, transfer);
    });
}

void ProviderRoute::accumulate(Issue &issue, const Segment &segment, const Action &action,
                               const Block &block, const Block *previous)
{
    Endpoint &endpoint = *transport_.atomics_endpoint();
    const fi_datatype datatype = word_of(action.type);
    const fi_op op = provider_ops[action.op];
    const size_t word = word_size(action.type);
    const size_t element = size_of(action.type);
    const bool fetches = previous != nullptr;
    const size_t most = word * std::min(endpoint.max_atomic_count(datatype, op, fetches),
                                        (fetches ? results_at : operand_bytes) / word);
    // A complex product cannot be made of operations on its parts.
    if (most == 0 || (op == FI_PROD && is_complex(action.type)))
        fail_lacking(name_of(action.op), action.type);
    // A provider that takes one word at a time gets half of a complex number each time.
    const size_t step = most < element ? most : most / element * element;

    for (size_t row = 0; row < block.rows; ++row) {
        const std::byte *source = block.local + row * block.local_stride;
        for (size_t done = 0; done < block.width; done += step) {
            const size_t length = std::min(step, block.width - done);
            const size_t lead = done % element;
            Transfer &transfer = take(atomics_, issue, segment);
            const LocalBuffer operands = transfer.staging->first(length);
            if (op != FI_ATOMIC_READ) {
                action.packer(kernels_)(Places::spaced(operands.data, 0),
                                        Places::spaced(source + done - lead, 0),
                                        std::max(length, element), 1, action.scale);
            }
            if (fetches) {
                std::byte *place = previous->local + row * previous->local_stride + done;
                transfer.result = {place, results_at, 0, 0, length, 1};
            }
            const RemotePlace place{segment.peer->atomics_destination,
                                    block.remote + row * block.remote_stride + done,
                                    keys_of(segment).atomics};
            std::byte *room = transfer.staging->data();
            const AtomicRequest request{op,
                                        datatype,
                                        length / word,
                                        room + lead,
                                        nullptr,
                                        fetches ? room + results_at : nullptr,
                                        operands.descriptor};
            post(issue, transfer, [&] { return endpoint.atomic(place, request, transfer); });
        }
    }
}

void ProviderRoute::atomic(Issue &issue, const Segment &segment, uint64_t address,
                           const Atomic &atomic, void *previous)
{
    constexpr std::array ops{FI_SUM, FI_ATOMIC_WRITE, FI_CSWAP};
    const fi_op op = ops[static_cast<size_t>(atomic.verb)];
    if (atomic.type > OFISHIM_INT64 &&
        transport_.atomics_endpoint()->max_atomic_count(word_of(atomic.type), op, true) == 0) {
        fail_lacking("compare-and-swap", atomic.type);
    }
    Transfer &transfer = take(atomics_, issue, segment);
    transfer.result = {
        static_cast<std::byte *>(previous), results_at, 0, 0, size_of(atomic.type), 1};
    std::byte *operand = transfer.staging->data();
    std::byte *compare = operand + sizeof(int64_t);
    store_word(operand, atomic.type, atomic.operand);
    store_word(compare, atomic.type, atomic.expected);
    const RemotePlace place{segment.peer->atomics_destination, address, keys_of(segment).atomics};
    const AtomicRequest request{op,
                                word_of(atomic.type),
                                1,
                                operand,
                                atomic.verb == AtomicVerb::compare_swap ? compare : nullptr,
                                operand + results_at,
                                transfer.staging->first(0).descriptor};
    post(issue, transfer,
         [&] { return transport_.atomics_endpoint()->atomic(place, request, transfer); });
}

} // namespace ofishim
