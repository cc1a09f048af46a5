// Tagged records and channel frames that the library never would send. The link or channel ends
// with an error, and no byte is delivered.
#include "api/handles.hpp"
#include "channel/manager.hpp"
#include "tagged/protocol.hpp"

#include "support/data.h" // Last, for its macros.

using namespace ofishim;

namespace {

// A fresh context sends itself `record`, cut or padded to `length`, while a receive waits.
template <class Record> void assert_ends_link(Record record, size_t length = sizeof(Record))
{
    ofishim_context *handle = nullptr;
    assert_ok(ofishim_open(nullptr, &handle));
    std::array<char, 64> buffer{};
    ofishim_request *receive = nullptr;
    assert_ok(ofishim_receive_start(handle, 0, 0, OFISHIM_EXACT_TAG, buffer.data(), buffer.size(),
                                    nullptr, nullptr, &receive));
    {
        Transport &transport = unwrap(handle)->transport();
        ProgressLock lock(transport.progress());
        Peer &peer = transport.peers().self();
        record.record.length = static_cast<uint32_t>(length);
        std::byte *rest =
            transport.sender().batch(lock, peer, {length + sizeof record}).add(record);
        std::memset(rest, 1, length - std::min(length, sizeof record));
        transport.sender().send(lock, peer);
    }
    assert_error(ofishim_request_wait(receive, nullptr), OFISHIM_ERR_PEER, "broke the protocol");
    assert_true(is_filled_with(buffer.data(), buffer.size(), 0));
    ofishim_abandon(handle);
}

void bad_tagged_records_end_the_link(rank * /*self*/)
{
    using namespace tagged;
    assert_ends_link(Eager{record_of<Eager>(), 0}, sizeof(Eager) - 1);
    assert_ends_link(ReadyToSend{record_of<ReadyToSend>(), 0, 8, 0}, sizeof(ReadyToSend) - 8);
    assert_ends_link(Eager{{0, wire::Family::tagged, 200, 0}, 0});
    // The first request is the receive, which is neither a send nor matched; there is no request 7.
    constexpr uint64_t first = uint64_t{1} << 32;
    assert_ends_link(ClearToSend{record_of<ClearToSend>(), first, 0, 8, 0});
    assert_ends_link(ClearToSend{record_of<ClearToSend>(), 7, 0, 8, 0});
    assert_ends_link(Chunk{record_of<Chunk>(), first}, sizeof(Chunk) + 8);
    assert_ends_link(Credit{record_of<Credit>(), 1});
}

// Dials a context's listener with `greeting`, then sends `frame`, as its own provider lets anyone.
class Stranger final : Connection::Observer {
public:
    template <class Greeting>
    Stranger(ofishim_context *context, const ofishim_address &listener, const Greeting &greeting)
        : context_(context), domain_(load_library(unwrap(context)->settings().library),
                                     unwrap(context)->agreement().endpoint->info(), false),
          connection_(domain_, decode(listener), *this)
    {
        assert_int_equal(connection_.start(std::as_bytes(std::span(&greeting, 1))), 0);
    }

    // Drives both ends. Returns the listener's next event, or none once this end is turned away.
    ofishim_event next_event()
    {
        ofishim_event event{};
        event.struct_size = sizeof event;
        while (!gone_ && ofishim_channel_poll(context_, 1, &event) == OFISHIM_AGAIN) drive();
        return event;
    }

    void send(const void *frame, size_t length)
    {
        while (!connected_) drive();
        region_ = domain_.register_memory(frame, length, FI_SEND);
        const LocalBuffer bytes{const_cast<void *>(frame), length, channel::descriptor_of(region_)};
        assert_int_equal(connection_.send({&bytes, 1}, false, posted_), 0);
    }

private:
    void connected(std::span<const std::byte> /*greeting*/) override { connected_ = true; }
    void disconnected(int /*error*/) override { gone_ = true; }
    void drive()
    {
        domain_.poll_connections();
        domain_.poll_transfers();
    }

    ofishim_context *context_;
    bool connected_ = false;
    bool gone_ = false;
    Posted posted_{{}, [](Posted &, int, size_t) {}};
    ConnectionDomain domain_;
    Owned<fid_mr> region_;
    Connection connection_;
};

void bad_greetings_and_frames_end_the_channel(rank * /*self*/)
{
    using channel::Entry;
    using channel::Greeting;
    ofishim_context *context = nullptr;
    ofishim_listener *listener = nullptr;
    ofishim_address address;
    assert_ok(ofishim_open(nullptr, &context));
    if (!unwrap(context)->agreement().channels) {
        ofishim_abandon(context);
        return rank_skip("the provider has no channels");
    }
    assert_ok(ofishim_listener_open(context, nullptr, nullptr, &listener));
    assert_ok(ofishim_listener_get_address(listener, &address));
    assert_null(Stranger(context, address, Greeting{1, 64}).next_event().channel);
    assert_null(Stranger(context, address, uint8_t{1}).next_event().channel);

    const auto assert_ends_channel = [&](Entry entry, size_t length) {
        const std::array<Entry, 16> frame{entry};
        Stranger stranger(context, address, Greeting{.max_message = 64});
        ofishim_channel *channel = stranger.next_event().channel;
        assert_ok(ofishim_channel_accept(channel, nullptr));
        assert_int_equal(stranger.next_event().kind, OFISHIM_EVENT_CONNECTED);
        stranger.send(frame.data(), length);
        ofishim_event event{};
        event.struct_size = sizeof event;
        assert_ok(ofishim_channel_poll(context, OFISHIM_FOREVER, &event));
        assert_int_equal(event.kind, OFISHIM_EVENT_CLOSED);
        assert_int_equal(event.status, OFISHIM_ERR_PEER);
        ofishim_channel_close(channel);
    };
    assert_ends_channel({0, Entry::message}, sizeof(Entry) - 1);
    assert_ends_channel({9, Entry::message}, sizeof(Entry) + 8);
    assert_ends_channel({UINT32_MAX, Entry::message}, sizeof(Entry) + 8);
    assert_ends_channel({0, Entry::Kind{200}}, sizeof(Entry));
    assert_ends_channel({120, Entry::message}, sizeof(Entry) + 120); // Beyond max_message.
    ofishim_abandon(context);
}

} // namespace

int main()
{
    static const rank_case cases[] = {CASE(bad_tagged_records_end_the_link),
                                      CASE(bad_greetings_and_frames_end_the_channel)};
    const suite suite = {1, ONE_HOST, cases, COUNT_OF(cases), nullptr, true, false, 0};
    preload_libfabric();
    return run_suites(&suite, 1);
}
