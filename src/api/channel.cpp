#include "api/handles.hpp"
#include "channel/manager.hpp"

using namespace ofishim;
using channel::Channel;
using channel::Listener;

namespace {

// guarded(), for a body that takes the Channel or Listener behind `handle`, and may free it.
template <class Object, class Handle, class Body>
ofishim_status on_object(const char *function, Handle *handle, const char *name,
                         Body &&body) noexcept
{
    auto *object = static_cast<Object *>(handle);
    return on_rank(function, object == nullptr ? no_rank : object->manager().log().rank,
                   [&] { return body(*required(object, name)); });
}

ofishim_status send_on(const char *function, ofishim_channel *channel, const iovec *pieces,
                       size_t count, unsigned flags, std::optional<void *> cookie) noexcept
{
    return on_object<Channel>(function, channel, "channel", [&](Channel &self) {
        if ((flags & ~OFISHIM_CHANNEL_MORE) != 0)
            fail(OFISHIM_ERR_ARGUMENT, "unknown flags: %#x", flags);
        if (count > OFISHIM_CHANNEL_MAX_PIECES) {
            fail(OFISHIM_ERR_ARGUMENT, "%zu pieces are more than the limit of %d", count,
                 OFISHIM_CHANNEL_MAX_PIECES);
        }
        return self.manager().send(self, {pieces, count}, flags != 0, cookie) ? OFISHIM_OK
                                                                              : OFISHIM_AGAIN;
    });
}

} // namespace

ofishim_status ofishim_listener_open(ofishim_context *context, const ofishim_address *address,
                                     void *user, ofishim_listener **listener) noexcept
{
    clear_result(listener);
    return on(__func__, context, [&](Context &self) {
        ofishim_listener *&made = *required(listener, "listener");
        const Address place = address != nullptr ? decode(*address) : Address{};
        made = &self.channels().listen(address != nullptr ? &place : nullptr, user);
    });
}

ofishim_status ofishim_listener_get_address(const ofishim_listener *listener,
                                            ofishim_address *address) noexcept
{
    return on_object<const Listener>(__func__, listener, "listener", [&](const Listener &self) {
        *required(address, "address") = encode(self.address());
    });
}

void ofishim_listener_close(ofishim_listener *listener) noexcept
{
    if (listener == nullptr) return;
    on_object<Listener>(__func__, listener, "listener",
                        [](Listener &self) { self.manager().close(self); });
}

ofishim_status ofishim_channel_connect(ofishim_context *context, const ofishim_address *address,
                                       const ofishim_channel_options *options,
                                       ofishim_channel **channel) noexcept
{
    clear_result(channel);
    return on(__func__, context, [&](Context &self) {
        ofishim_channel *&made = *required(channel, "channel");
        made = &self.channels().connect(decode(*required(address, "address")),
                                        read_struct(options, "options"));
    });
}

ofishim_status ofishim_channel_accept(ofishim_channel *channel,
                                      const ofishim_channel_options *options) noexcept
{
    return on_object<Channel>(__func__, channel, "channel", [&](Channel &self) {
        self.manager().accept(self, read_struct(options, "options"));
    });
}

ofishim_status ofishim_channel_get_info(const ofishim_channel *channel,
                                        ofishim_channel_info *info) noexcept
{
    return on_object<const Channel>(__func__, channel, "channel", [&](const Channel &self) {
        write_struct(info, self.manager().info(self), "info");
    });
}

ofishim_status ofishim_channel_send(ofishim_channel *channel, const iovec *pieces, size_t count,
                                    unsigned flags) noexcept
{
    return send_on(__func__, channel, pieces, count, flags, std::nullopt);
}

ofishim_status ofishim_channel_send_zero_copy(ofishim_channel *channel, const iovec *pieces,
                                              size_t count, unsigned flags, void *cookie) noexcept
{
    return send_on(__func__, channel, pieces, count, flags, cookie);
}

ofishim_status ofishim_channel_shutdown(ofishim_channel *channel) noexcept
{
    return on_object<Channel>(__func__, channel, "channel",
                              [](Channel &self) { self.manager().shut_down(self); });
}

void ofishim_channel_close(ofishim_channel *channel) noexcept
{
    if (channel == nullptr) return;
    on_object<Channel>(__func__, channel, "channel",
                       [](Channel &self) { self.manager().close(self); });
}

ofishim_status ofishim_channel_poll(ofishim_context *context, int64_t timeout_ms,
                                    ofishim_event *event) noexcept
{
    return on(__func__, context, [&](Context &self) {
        checked_struct_size(event, "event");
        ofishim_event found{};
        found.reason = "";
        if (!self.channels().poll(timeout_ms, found)) return OFISHIM_AGAIN;
        write_struct(event, found, "event");
        return OFISHIM_OK;
    });
}

ofishim_status ofishim_channel_descriptor(ofishim_context *context, int *descriptor) noexcept
{
    return on(__func__, context, [&](Context &self) {
        required(descriptor, "descriptor");
        *descriptor = self.channels().descriptor();
    });
}
