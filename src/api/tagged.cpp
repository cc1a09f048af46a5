#include "api/handles.hpp"
#include "base/scope.hpp"
#include "runtime/ticket_request.hpp"
#include "tagged/messenger.hpp"

using namespace ofishim;
using tagged::Messenger;

namespace {

std::span<std::byte> receive_buffer(void *buffer, size_t capacity)
{
    if (capacity != 0) required(buffer, "buffer");
    if (capacity > PTRDIFF_MAX) {
        fail(OFISHIM_ERR_ARGUMENT, "`capacity` is larger than memory; is it negative?");
    }
    return {static_cast<std::byte *>(buffer), capacity};
}

// Runs `step` with a blank envelope, and hands over what it wrote there even if it then fails.
template <class Step> ofishim_status with_envelope(ofishim_envelope *wanted, Step &&step)
{
    if (wanted != nullptr) checked_struct_size(wanted, "envelope");
    ofishim_envelope envelope{};
    const ScopeExit hand_over([&] {
        if (wanted != nullptr && envelope.struct_size != 0)
            write_struct(wanted, envelope, "envelope");
    });
    return step(envelope) ? OFISHIM_OK : OFISHIM_AGAIN;
}

tagged::Notice notice(ofishim_callback callback, void *user, ofishim_request **request)
{
    if (callback == nullptr && request == nullptr) {
        fail(OFISHIM_ERR_ARGUMENT, "give a callback or a request, to learn when it is over");
    }
    return {callback, user, request};
}

// Runs `body` with the request's Messenger, which outlives it.
template <class Body>
ofishim_status on_request(const char *function, ofishim_request *request, Body &&body) noexcept
{
    return on_rank(function, request == nullptr ? no_rank : request->owner->log().rank, [&] {
        ofishim_request &given = *required(request, "request");
        return body(*given.owner, given);
    });
}

} // namespace

ofishim_status ofishim_send(ofishim_context *context, int peer, uint64_t tag, const void *data,
                            size_t length) noexcept
{
    return on(__func__, context, [&](Context &self) {
        const iovec piece{const_cast<void *>(data), length};
        self.messenger().send(peer, tag, Gather(&piece, 1));
    });
}

ofishim_status ofishim_receive(ofishim_context *context, int peer, uint64_t tag, uint64_t mask,
                               void *buffer, size_t capacity, ofishim_envelope *envelope) noexcept
{
    return on(__func__, context, [&](Context &self) {
        return with_envelope(envelope, [&](ofishim_envelope &found) {
            self.messenger().receive({peer, tag, mask}, receive_buffer(buffer, capacity), found);
            return true;
        });
    });
}

ofishim_status ofishim_probe(ofishim_context *context, int peer, uint64_t tag, uint64_t mask,
                             ofishim_envelope *envelope) noexcept
{
    return on(__func__, context, [&](Context &self) {
        return with_envelope(envelope, [&](ofishim_envelope &found) {
            return self.messenger().probe({peer, tag, mask}, found);
        });
    });
}

ofishim_status ofishim_send_start(ofishim_context *context, int peer, uint64_t tag,
                                  const iovec *pieces, size_t count, ofishim_callback callback,
                                  void *user, ofishim_request **request) noexcept
{
    clear_result(request);
    return on(__func__, context, [&](Context &self) {
        const bool started = self.messenger().try_send(peer, tag, Gather(pieces, count),
                                                       notice(callback, user, request));
        return started ? OFISHIM_OK : OFISHIM_AGAIN;
    });
}

ofishim_status ofishim_receive_start(ofishim_context *context, int peer, uint64_t tag,
                                     uint64_t mask, void *buffer, size_t capacity,
                                     ofishim_callback callback, void *user,
                                     ofishim_request **request) noexcept
{
    clear_result(request);
    return on(__func__, context, [&](Context &self) {
        self.messenger().start_receive({peer, tag, mask}, receive_buffer(buffer, capacity),
                                       notice(callback, user, request));
    });
}

ofishim_status ofishim_request_from_ticket(ofishim_context *context, ofishim_ticket ticket,
                                           ofishim_callback callback, void *user,
                                           ofishim_request **request) noexcept
{
    clear_result(request);
    return on(__func__, context, [&](Context &self) {
        make_request_for(self, ticket, notice(callback, user, request));
    });
}

ofishim_status ofishim_claim(ofishim_context *context, int peer, uint64_t tag, uint64_t mask,
                             ofishim_envelope *envelope, ofishim_message **message) noexcept
{
    clear_result(message);
    return on(__func__, context, [&](Context &self) {
        required(message, "message");
        return with_envelope(envelope, [&](ofishim_envelope &found) {
            tagged::Unexpected *claimed = nullptr;
            self.messenger().probe({peer, tag, mask}, found, &claimed);
            *message = reinterpret_cast<ofishim_message *>(claimed);
            return claimed != nullptr;
        });
    });
}

ofishim_status ofishim_receive_claimed(ofishim_context *context, ofishim_message *message,
                                       void *buffer, size_t capacity, ofishim_callback callback,
                                       void *user, ofishim_request **request) noexcept
{
    clear_result(request);
    return on(__func__, context, [&](Context &self) {
        self.messenger().start_receive(
            *reinterpret_cast<tagged::Unexpected *>(required(message, "message")),
            receive_buffer(buffer, capacity), notice(callback, user, request));
    });
}

ofishim_status ofishim_request_wait(ofishim_request *request, ofishim_envelope *envelope) noexcept
{
    return on_request(__func__, request, [&](Messenger &messenger, ofishim_request &self) {
        return with_envelope(envelope, [&](ofishim_envelope &found) {
            messenger.wait(self, found);
            return true;
        });
    });
}

ofishim_status ofishim_request_test(ofishim_request *request, ofishim_envelope *envelope) noexcept
{
    return on_request(__func__, request, [&](Messenger &messenger, ofishim_request &self) {
        return with_envelope(envelope,
                             [&](ofishim_envelope &found) { return messenger.test(self, found); });
    });
}

ofishim_status ofishim_request_cancel(ofishim_request *request) noexcept
{
    return on_request(__func__, request,
                      [](Messenger &messenger, ofishim_request &self) { messenger.cancel(self); });
}
