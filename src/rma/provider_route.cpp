#include "rma/provider_route.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {
namespace {

constexpr size_t transfer_count = 576;
constexpr size_t staged_count = 64;
constexpr size_t atomic_count = 128;
// One stalled peer must leave some for the others.
constexpr uint32_t transfers_per_peer = 48;
// Over TCP a transfer is cut into at most this many parts, while fewer are under way. Those come on
// top of the peer's share, so that cutting makes no call wait sooner. A longer put's parts
// go a piece at a time.
constexpr uint32_t stream_parts = 72;
constexpr size_t operand_bytes = 8192;
// An atomic that fetches has its results in the second half.
constexpr size_t results_at = operand_bytes / 2;
constexpr size_t expected_at = sizeof(int64_t);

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

} // namespace

ProviderRoute::ProviderRoute(Transport &transport, const KeyTable &keys, Witnesses &witnesses,
                             const Kernels &kernels, Tickets &tickets)
    : transport_(transport), keys_(keys), witnesses_(witnesses), kernels_(kernels),
      tickets_(tickets),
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

ProviderRoute::Transfer &ProviderRoute::take(Pool<Transfer> &pool, Submission &submission,
                                             const Segment &segment)
{
    Peer &peer = *segment.peer;
    Transfer *transfer = nullptr;
    const uint32_t most =
        transfers_per_peer + (transport_.sender().streams() ? 2 * stream_parts : 0);
    submission.lock.begin_polling();
    submission.open(segment);
    submission.lock.wait_until({Call::wait, peer.number}, [&]() LOCKED {
        transport_.resolve(peer);
        require_usable(peer);
        if (transport_.liveness().transfers(peer) < most) transfer = pool.take(peer);
        return transfer != nullptr;
    });
    transport_.liveness().begin_transfer(peer);
    transfer->ticket = submission.add_part();
    transfer->region = segment.region;
    transfer->revocable = segment.imported();
    transfer->by_side = witnesses_.cover(segment);
    transfer->pool = &pool;
    transfer->result = {};
    transfer->rest = {};
    transfer->witness = transfer->leaves = 0;
    return *transfer;
}

template <class Post>
void ProviderRoute::post(Submission &submission, Transfer &transfer, Post &&post)
{
    Peer &peer = *transfer.peer;
    ssize_t result = -FI_EAGAIN;
    submission.lock.retry_until([&]() LOCKED {
        return peer.failed() || (transfer.by_side && witnesses_.is_broken(peer)) ||
               (result = post()) != -FI_EAGAIN;
    });
    if (result != 0) finish(transfer, static_cast<int>(-result));
    require_usable(peer);
}

LocalBuffer ProviderRoute::next_piece(const Transfer &transfer) const noexcept
{
    const auto &[data, length, descriptor] = transfer.rest;
    return {data, std::min(length, transport_.traits().batch_size), descriptor};
}

void ProviderRoute::write_rest(Transfer &transfer) noexcept
{
    // The buffer of an operation that has failed is the caller's again.
    if (transfer.peer->failed() || !tickets_.pending(transfer.ticket))
        return conclude(transfer, OFISHIM_OK);
    const LocalBuffer piece = next_piece(transfer);
    const ssize_t result = transport_.endpoint()->write(transfer.rest_place, piece, transfer, 0);
    if (result == 0) return transfer.advance(piece.length);
    if (result != -FI_EAGAIN) return finish(transfer, static_cast<int>(-result));
    transfer.next = std::exchange(unposted_, &transfer);
    transport_.request_retry();
}

void ProviderRoute::finish(Transfer &transfer, int error) noexcept
{
    Peer &peer = *transfer.peer;
    if (error == 0 && transfer.rest.length != 0) {
        transport_.liveness().heard_from(peer);
        return write_rest(transfer);
    }
    if (error != 0 && transfer.by_side && !peer.failed()) {
        witnesses_.note_break(peer);
        transfer.next = std::exchange(failed_, &transfer);
        return transport_.request_retry();
    }
    const bool stale =
        (error == 0 && transfer.witness != 0 &&
         load<uint64_t>(transfer.staging->data()) != transfer.witness) ||
        (transfer.revocable ? transport_.endpoint()->means_stale_key(error) : error == FI_EACCES);
    if (error != 0 && !stale) transport_.fail_peer_by_provider(peer, error);
    if (const Block &result = transfer.result;
        error == 0 && result.rows != 0 && tickets_.pending(transfer.ticket)) {
        kernels_.copy(
            result.local_places(),
            Places::spaced(transfer.staging->data() + result.remote, result.remote_stride),
            result.width, result.rows, nullptr);
    }
    // A window's key goes stale only if its owner abandons it.
    const ofishim_status refusal = transfer.revocable ? OFISHIM_ERR_RANGE : OFISHIM_ERR_CLOSED;
    conclude(transfer, stale ? refusal : OFISHIM_OK);
}

bool ProviderRoute::retry() noexcept
{
    for (Transfer *next = std::exchange(unposted_, nullptr); next != nullptr;)
        write_rest(*std::exchange(next, next->next));
    for (Transfer *next = std::exchange(failed_, nullptr); next != nullptr;) {
        Transfer &transfer = *std::exchange(next, next->next);
        if (witnesses_.is_explained(*transfer.peer)) {
            conclude(transfer, OFISHIM_ERR_PROVIDER);
        } else {
            transfer.next = std::exchange(failed_, &transfer);
        }
    }
    return failed_ != nullptr || unposted_ != nullptr;
}

void ProviderRoute::conclude(Transfer &transfer, ofishim_status status) noexcept
{
    const Peer &peer = *transfer.peer;
    if (transfer.leaves != 0) witnesses_.leave(peer, transfer.leaves);
    tickets_.finish_part(transfer.ticket, status, transfer.region);
    transport_.liveness().end_transfer(peer);
    const Registration released = std::move(transfer.local);
    transfer.pool->give(transfer);
}

RouteKind ProviderRoute::start(Operation &operation, Submission *submission)
{
    assert_locked();
    const Segment &segment = *operation.segment;
    if (operation.action.verb == Verb::put && operation.contiguous() &&
        operation.bytes <= staging_bytes_ && transport_.traits().rdma() && !segment.on_device &&
        operation.local_gpu == nullptr) {
        post_write(*submission, segment, operation.block);
        return RouteKind::provider;
    }
    const Witness *known = segment.imported() ? witnesses_.of(segment) : nullptr;
    if (known == nullptr)
        return try_start(*submission, operation) ? RouteKind::provider : RouteKind::none;

    const Witness witness = *known;
    submission->lock.begin_polling();
    if (!witnesses_.try_enter(submission->lock, submission->peer, witness)) return RouteKind::none;
    bool started = true;
    if (is_witnessed(*submission, segment, witness)) {
        started = try_start(*submission, operation);
    } else {
        while (operation.next_block()) {
        }
    }
    // A connection's reads keep their order, so this shows that the region outlasted them.
    read_witness(*submission, segment, witness, true);
    return started ? RouteKind::provider : RouteKind::none;
}

bool ProviderRoute::try_start(Submission &submission, Operation &operation)
{
    do {
        if (!operation.action.copies()) {
            for (size_t row = 0; row < operation.block.rows; ++row)
                accumulate(submission, *operation.segment, operation.action,
                           operation.block.row(row));
        } else if (!try_move(submission, operation)) {
            return false;
        }
    } while (operation.next_block());
    return true;
}

void ProviderRoute::read_witness(Submission &submission, const Segment &segment,
                                 const Witness &witness, bool is_last)
{
    Transfer &transfer = take(staged_, submission, segment);
    transfer.witness = witness.value;
    transfer.leaves = is_last ? witness.address : 0;
    const RemotePlace place{segment.peer->destination, witness.address, {0, witness.key}};
    post(submission, transfer, [&] {
        return transport_.endpoint()->read_by_side(
            place, transfer.staging->first(sizeof witness.value), transfer);
    });
}

// If it is false, the operation has failed.
bool ProviderRoute::is_witnessed(Submission &submission, const Segment &segment,
                                 const Witness &witness)
{
    read_witness(submission, segment, witness, false);
    const Tickets::Entry *operation = nullptr;
    submission.lock.wait_until({Call::wait, submission.peer.number}, [&]() LOCKED {
        require_usable(submission.peer);
        operation = tickets_.find(submission.ticket());
        return operation->parts == 1;
    });
    return !operation->failed;
}

// The row is copied, so the put is complete for its caller at once.
void ProviderRoute::post_write(Submission &submission, const Segment &segment, const Block &row)
{
    if (row.width <= transport_.traits().write_inject_size) {
        post_rma(submission, take(transfers_, submission, segment), segment, Verb::put, row.remote,
                 {row.local, row.width, nullptr}, FI_INJECT);
    } else {
        move_staged(submission, segment, Verb::put, row);
    }
    submission.close_as_posted_write();
}

// The current block of a put or get. Only rows on a device cannot be staged, and make it false.
bool ProviderRoute::try_move(Submission &submission, const Operation &operation)
{
    const Segment &segment = *operation.segment;
    const Block &block = operation.block;
    const Verb verb = operation.action.verb;
    if (verb == Verb::get && transport_.traits().rdma() && block.rows > 1 &&
        block.remote_stride >= block.width && block.remote_stride <= densest_stride) {
        const size_t most_rows = (staging_bytes_ - block.width) / block.remote_stride + 1;
        for (Slicer slicer(block); slicer.remaining() != 0;)
            move_staged(submission, segment, verb, slicer.next(most_rows * block.width));
        return true;
    }
    size_t longest = std::min(transport_.traits().max_transfer, longest_part);
    // Over TCP the receiver copies one part while the next is sent. Within one call of send() the
    // two take turns, since the socket sees no acknowledgement until that call pauses.
    const bool is_cut = transport_.sender().streams() &&
                        transport_.liveness().transfers(submission.peer) < stream_parts;
    if (is_cut) {
        longest = std::min(longest, std::max(transport_.traits().batch_size,
                                             block.bytes() / stream_parts + Slicer::grain));
    }
    for (size_t row = 0; row < block.rows; ++row) {
        for (Slicer parts(block.row(row)); parts.remaining() != 0;) {
            const Block part = parts.next(longest);
            if (try_move_in_place(submission, operation, part, is_cut && verb == Verb::put))
                continue;
            if (operation.local_gpu != nullptr) return false;
            for (Slicer pieces(part); pieces.remaining() != 0;)
                move_staged(submission, segment, verb, pieces.next(staging_bytes_));
        }
    }
    return true;
}

// False if the caller's buffer needs a registration that is not worth making, or cannot be had.
bool ProviderRoute::try_move_in_place(Submission &submission, const Operation &operation,
                                      const Block &row, bool in_pieces)
{
    const Segment &segment = *operation.segment;
    const Verb verb = operation.action.verb;
    device::Gpu *gpu = operation.local_gpu;
    Endpoint &endpoint = *transport_.endpoint();
    LocalBuffer buffer{row.local, row.width,
                       transport_.registered_heap().find(row.local, row.width)};
    Registration registration;
    if (gpu != nullptr || (endpoint.traits().registers_local && buffer.descriptor == nullptr)) {
        if (gpu == nullptr &&
            (row.width < worth_registering || transport_.options().pin_reserve != 0))
            return false;
        std::optional<DeviceRange> device;
        if (gpu != nullptr) device.emplace(DeviceRange{gpu->ordinal(), gpu->context()});
        try {
            registration = endpoint.register_memory(
                row.local, row.width, verb == Verb::put ? Access::source : Access::local,
                device ? &*device : nullptr);
        } catch (const std::exception &) {
            return false;
        }
        buffer.descriptor = registration.descriptor();
    }
    Transfer &transfer = take(transfers_, submission, segment);
    transfer.local = std::move(registration);
    if (in_pieces) {
        transfer.rest = buffer;
        transfer.rest_place = place_of(segment, row.remote);
        buffer = next_piece(transfer);
        transfer.advance(buffer.length);
    }
    post_rma(submission, transfer, segment, verb, row.remote, buffer);
    return true;
}

// A put has one row. The rows, with their gaps, fit a staging buffer.
void ProviderRoute::move_staged(Submission &submission, const Segment &segment, Verb verb,
                                const Block &rows)
{
    Transfer &transfer = take(staged_, submission, segment);
    const LocalBuffer buffer = transfer.staging->first(rows.remote_extent());
    if (verb == Verb::put) {
        move_bytes(buffer.data, rows.local, rows.width);
    } else {
        transfer.result = rows;
        transfer.result.remote = 0;
    }
    post_rma(submission, transfer, segment, verb, rows.remote, buffer);
}

void ProviderRoute::post_rma(Submission &submission, Transfer &transfer, const Segment &segment,
                             Verb verb, uint64_t address, LocalBuffer buffer, uint64_t write_flags)
{
    Endpoint &endpoint = *transport_.endpoint();
    const RemotePlace place = place_of(segment, address);
    // A target that polls by a timer sees no sign of RMA, and would serve each step of it late.
    if (endpoint.traits().software && endpoint.needs_timer() &&
        transport_.liveness().transfers(submission.peer) == 1)
        transport_.sender().probe(submission.peer);
    post(submission, transfer, [&] {
        if (transfer.by_side) return endpoint.read_by_side(place, buffer, transfer);
        return verb == Verb::put ? endpoint.write(place, buffer, transfer, write_flags)
                                 : endpoint.read(place, buffer, transfer);
    });
}

void ProviderRoute::accumulate(Submission &submission, const Segment &segment, const Action &action,
                               const Block &row)
{
    Endpoint &endpoint = *transport_.atomics_endpoint();
    const fi_datatype datatype = word_of(action.type);
    const bool compares = action.expected != nullptr;
    const fi_op op = compares ? FI_CSWAP : provider_ops[action.op];
    const size_t word = word_size(action.type);
    const size_t element = size_of(action.type);
    const bool fetches = action.fetches();
    // The negotiation has made sure of the atomics on 32 and 64 bits.
    const size_t most = action.verb == Verb::atomic && action.type <= OFISHIM_INT64
                            ? word
                            : word * std::min(endpoint.max_atomic_count(datatype, op, fetches),
                                              (fetches ? results_at : operand_bytes) / word);
    // A complex product cannot be made of operations on its parts.
    if (most == 0 || (op == FI_PROD && is_complex(action.type))) {
        fail(OFISHIM_ERR_UNSUPPORTED, "native atomics lack %s for %s; use OFISHIM_ATOMICS=auto",
             compares ? "compare-and-swap" : name_of(action.op), name_of(action.type));
    }
    // A provider that takes one word at a time gets half of a complex number each time.
    const size_t step = most < element ? most : most / element * element;

    for (size_t done = 0; done < row.width; done += step) {
        const size_t length = std::min(step, row.width - done);
        const size_t lead = done % element;
        Transfer &transfer = take(atomics_, submission, segment);
        std::byte *room = transfer.staging->data();
        if (action.sends()) {
            action.packer(kernels_)(Places::spaced(room, 0),
                                    Places::spaced(row.local + done - lead, 0),
                                    std::max(length, element), 1, action.scale);
        }
        if (compares) move_bytes(room + expected_at, action.expected, word);
        if (fetches)
            transfer.result = Block::one_row(row.results().local + done, results_at, length);
        const RemotePlace place{segment.peer->atomics_destination, row.remote + done,
                                keys_of(segment).atomics};
        const AtomicRequest request{op,
                                    datatype,
                                    length / word,
                                    room + lead,
                                    compares ? room + expected_at : nullptr,
                                    fetches ? room + results_at : nullptr,
                                    transfer.staging->first(length).descriptor};
        post(submission, transfer, [&] { return endpoint.atomic(place, request, transfer); });
    }
}

} // namespace ofishim
