#include "tagged/request_table.hpp"

#include <cinttypes>

namespace ofishim::tagged {

Request &RequestTable::make(const Notice &notice, size_t pieces)
{
    Request &request = table_.take();
    try {
        request.pieces.reserve(pieces);
    } catch (...) {
        table_.give(request);
        throw;
    }
    request.owner = &owner_;
    request.callback = notice.callback;
    request.user = notice.user;
    request.has_handle = notice.handle != nullptr;
    if (request.has_handle) *notice.handle = &request;
    return request;
}

Request *RequestTable::find(uint64_t id, const Peer &peer, Phase phase) const noexcept
{
    Request *request = table_.find(id);
    return request != nullptr && request->peer == &peer && request->phase == phase ? request
                                                                                   : nullptr;
}

void RequestTable::watch(Request &request, Peer *peer) noexcept
{
    if (request.peer != nullptr) transport_.liveness().unwatch(*request.peer);
    request.peer = peer;
    if (peer != nullptr) transport_.liveness().watch(*peer);
}

void RequestTable::account(bool is_send, const ofishim_envelope &envelope,
                           ofishim_status status) const noexcept
{
    if (!counters_.on()) return;
    if (status == OFISHIM_OK) {
        counters_.count(is_send ? Call::send : Call::receive, RouteKind::none,
                        is_send ? &transport_.peers().at(envelope.peer) : nullptr, envelope.length);
    }
    const Log &log = transport_.options().log;
    if (!log.wants(OFISHIM_LOG_TRACE)) return;
    log(OFISHIM_LOG_TRACE, "%s: peer %d, %zu bytes, tag %" PRIu64 ", %s",
        is_send ? "send" : "receive", envelope.peer, envelope.length, envelope.tag,
        status_text(status));
}

void RequestTable::complete(Request &request, ofishim_status status) noexcept
{
    if (request.on_device != nullptr && (status == OFISHIM_OK || status == OFISHIM_ERR_TRUNCATED)) {
        try {
            devices_.copy(request.on_device, request.buffer.data(), request.buffer.size());
        } catch (...) {
            transport_.options().log(OFISHIM_LOG_ERROR, "%s", caught().message);
            status = OFISHIM_ERR_DEVICE;
        }
    }
    if (request.raise == nullptr) account(request.is_send, request.envelope, status);
    watch(request, nullptr);
    request.status = status;
    if (!request.with_provider) request.registrations.clear();
    if (request.callback == nullptr) {
        request.phase = Phase::done;
        return transport_.progress().announce();
    }
    request.phase = Phase::calling_back;
    callbacks_.push(request);
    transport_.request_callbacks();
}

void RequestTable::fail_all(const Peer &peer) noexcept
{
    table_.for_each_in_use([&](Request &request) {
        assert_locked();
        if (request.peer != &peer) return;
        if (request.with_provider && request.phase == Phase::receiving)
            transport_.endpoint()->cancel(request);
        complete(request, peer.failure);
    });
}

void RequestTable::retire(Request &request) noexcept
{
    if (request.phase != Phase::done || request.has_handle || request.with_provider) return;
    static_cast<RequestState &>(request) = blank_;
    request.pieces.clear();
    request.host_copy.reset();
    table_.give(request);
}

void RequestTable::conclude(Request &request, ofishim_envelope &envelope)
{
    envelope = request.envelope;
    request.has_handle = false;
    if (request.status == OFISHIM_OK) [[likely]]
        return retire(request);
    const RequestState failed = request;
    retire(request);
    fail_request(failed);
}

void RequestTable::fail_request(const RequestState &request) const
{
    if (request.raise != nullptr) request.raise(request.failed_target, request.status);
    const ofishim_envelope &envelope = request.envelope;
    if (request.status == OFISHIM_ERR_CANCELED) fail(request.status, "the receive was canceled");
    const Peer &peer = transport_.peers().at(envelope.peer);
    if (request.on_device != nullptr && peer.usable() && request.status != OFISHIM_ERR_TRUNCATED) {
        fail(request.status,
             "the message of %zu bytes from %s could not be copied to its device: %s",
             envelope.length, describe(peer).c_str(), status_text(request.status));
    }
    if (request.status != OFISHIM_ERR_TRUNCATED) fail_unusable(peer);
    fail(request.status,
         "the message with tag %" PRIu64 " from %s has %zu bytes, and the buffer %zu", envelope.tag,
         describe(peer).c_str(), envelope.length, request.buffer.size());
}

void RequestTable::run_callbacks() noexcept
{
    if (calling_back_ != std::thread::id()) return;
    calling_back_.store(std::this_thread::get_id(), std::memory_order_relaxed);
    // Only those that are due now, or callbacks that start operations could keep us for ever.
    Queue due = std::exchange(callbacks_, {});
    while (Request *request = due.pop()) {
        try {
            if (request->status != OFISHIM_OK) fail_request(*request);
        } catch (...) {
            record_failure(request->raise != nullptr ? "a one-sided operation"
                                                     : "a tagged operation",
                           transport_.options().log.rank);
        }
        transport_.mutex().without_lock([&] {
            try {
                request->callback(request->user, request->status, &request->envelope);
            } catch (...) {
                transport_.options().log(OFISHIM_LOG_ERROR, "a callback threw: %s",
                                         caught().message);
            }
        });
        request->phase = Phase::done;
        retire(*request);
    }
    calling_back_.store({}, std::memory_order_relaxed);
    if (callbacks_.front() != nullptr) transport_.request_callbacks();
}

void RequestTable::refuse_to_wait_in_callback() const
{
    if (calling_back_ == std::this_thread::get_id()) [[unlikely]] {
        fail(OFISHIM_ERR_ARGUMENT, "a callback must not wait; start the operation instead");
    }
}

} // namespace ofishim::tagged
