// Rank 0 is a context with a low `ulimit -n`, in the test's own network. Rank 1 treats its ports as
// another user's program might, and then comes as a real peer.
#include "api/handles.hpp"
#include "base/thread.hpp"
#include "negotiation/negotiation.hpp"

#include <rdma/fi_errno.h>

#include <csignal>
#include <fcntl.h>
#include <fstream>
#include <netinet/in.h>
#include <sys/resource.h>

#include "support/data.h" // Last, for its macros.
#include "support/network.h"
#include "support/process.h"

using namespace ofishim;

namespace {

constexpr int spare_descriptors = 128;
constexpr size_t crowd = 900;
constexpr size_t long_message = 300 * KIB;

struct Port {
    const char *provider;
    bool listener = false; // A channel's port, and not the context's own.
};

const Port &port_of(const rank *self)
{
    return *static_cast<const Port *>(self->argument);
}

ofishim_options lone_options(const rank *self)
{
    ofishim_options options{};
    options.struct_size = sizeof options;
    options.provider = port_of(self).provider;
    options.interface = "127.0.0.1";
    options.open_membership = OFISHIM_SWITCH_ON;
    options.shared_memory = OFISHIM_SWITCH_OFF; // Peers must come through the port.
    return options;
}

// Before 2.2, tcp takes an errno that is left from any earlier call for its own.
void poll_with_stale_errno(rank *self)
{
    ofishim_event event{};
    event.struct_size = sizeof event;
    errno = EAGAIN;
    if (port_of(self).listener) {
        assert_status(ofishim_channel_poll(self->context, 0, &event), OFISHIM_AGAIN);
    } else {
        assert_ok(ofishim_progress(self->context));
    }
}

// It goes by number, because a listing needs a free descriptor. sockets closes a connection some
// time after its stranger has seen it end, and may hold them all until then.
int descriptors_below_limit()
{
    int count = 0;
    for (int fd = getdtablesize(); fd-- > 0;) count += fcntl(fd, F_GETFD) >= 0 ? 1 : 0;
    return count;
}

void await_descriptors(rank *self, int most)
{
    const double deadline = now_seconds() + double{SLACK_MS} / 1000;
    for (; self->rank == 0 && descriptors_below_limit() > most; sleep_ms(1)) {
        assert_true(now_seconds() < deadline);
        poll_with_stale_errno(self);
    }
}

void take_a_descriptor(rank * /*self*/)
{
    const int copy = dup(STDERR_FILENO);
    assert_true(copy >= 0);
    close(copy);
}

// Rank 0 must never run out of descriptors meanwhile.
void let_the_crowd_in(rank *self)
{
    rank_meet(self, self->rank == 0 ? take_a_descriptor : nullptr);
    for (size_t count = 0; self->rank == 0 && count < 4 * crowd; ++count) {
        poll_with_stale_errno(self);
        take_a_descriptor(self);
    }
    rank_meet(self, nullptr);
}

// Gives the address of rank 0's port, or nothing if the test is skipped.
std::optional<Address> open_target(rank *self, bool syn_cookies)
{
    if (!network_change("link set lo up") ||
        !(std::ofstream("/proc/sys/net/ipv4/tcp_syncookies") << syn_cookies << std::flush)) {
        rank_skip("it needs a network of its own");
        return std::nullopt;
    }
    const ofishim_options options = lone_options(self);
    assert_ok(ofishim_open(&options, &self->context));
    auto *address = static_cast<ofishim_address *>(self->shared);
    if (self->rank == 0) {
        assert_ok(ofishim_get_address(self->context, address));
        if (ofishim_listener *listener = nullptr; port_of(self).listener) {
            assert_ok(ofishim_listener_open(self->context, nullptr, nullptr, &listener));
            assert_ok(ofishim_listener_get_address(listener, address));
        }
        rlimit limit{};
        assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
        limit.rlim_cur = static_cast<rlim_t>(count_descriptors()) + spare_descriptors;
        assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    }
    rank_meet(self, nullptr);
    return decode(*address);
}

Descriptor connect_to(const Address &address)
{
    Descriptor made(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket");
    assert_int_equal(connect(made.get(), reinterpret_cast<const sockaddr *>(address.name.data()),
                             sizeof(sockaddr_in)),
                     0);
    return made;
}

// Makes a peer slow: its first connection was made long before the peer's request passes through
// it.
class Relay {
public:
    explicit Relay(const Address &target)
        : target_(target), address_(target), early_(connect_to(target))
    {
        auto *name = reinterpret_cast<sockaddr *>(address_.name.data());
        std::memset(&address_.name[offsetof(sockaddr_in, sin_port)], 0, sizeof(in_port_t));
        socklen_t length = sizeof(sockaddr_in);
        assert_int_equal(bind(listener_.get(), name, length), 0);
        assert_int_equal(listen(listener_.get(), 4), 0);
        assert_int_equal(getsockname(listener_.get(), name, &length), 0);
        thread_.emplace("relay", [this] { run(); });
    }
    Relay(const Relay &) = delete;
    Relay &operator=(const Relay &) = delete;
    ~Relay() { shutdown(listener_.get(), SHUT_RDWR); }

    [[nodiscard]] const Address &address() const { return address_; }
    [[nodiscard]] int connections() const { return connections_; }

private:
    void run()
    {
        for (int fd = 0; (fd = accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
            const Descriptor near(fd, "accept");
            const Descriptor far = connections_++ == 0 ? std::move(early_) : connect_to(target_);
            while (pass_on(near.get(), far.get())) {
            }
        }
    }

    bool pass_on(int near, int far)
    {
        std::array ends{pollfd{near, POLLIN, 0}, pollfd{far, POLLIN, 0},
                        pollfd{listener_.get(), 0, 0}};
        if (poll(ends.data(), ends.size(), -1) < 0 || ends[2].revents != 0) return false;
        const size_t from = ends[0].revents != 0 ? 0 : 1;
        std::array<char, 65536> bytes;
        const ssize_t length = read(ends[from].fd, bytes.data(), bytes.size());
        return length > 0 && send(ends[1 - from].fd, bytes.data(), static_cast<size_t>(length),
                                  MSG_NOSIGNAL) == length;
    }

    const Address target_;
    Address address_;
    Descriptor early_;
    Descriptor listener_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"};
    std::atomic<int> connections_ = 0;
    std::optional<Thread> thread_;
};

ofishim_event next_event(rank *self, ofishim_event_kind kind)
{
    ofishim_event event{};
    event.struct_size = sizeof event;
    assert_ok(ofishim_channel_poll(self->context, SLACK_MS, &event));
    assert_int_equal(event.kind, kind);
    return event;
}

// Rank 1 reaches rank 0 at `address`. Where that is a context's, it sends `length` bytes.
void a_peer_is_served(rank *self, const Address &address, size_t length = 8)
{
    const ofishim_address encoded = encode(address);
    std::vector<char> bytes(length);
    if (port_of(self).listener) {
        ofishim_channel *channel = nullptr;
        assert_ok(
            self->rank == 0
                ? ofishim_channel_accept(next_event(self, OFISHIM_EVENT_INCOMING).channel, nullptr)
                : ofishim_channel_connect(self->context, &encoded, nullptr, &channel));
        next_event(self, OFISHIM_EVENT_CONNECTED);
    } else if (self->rank == 0) {
        assert_ok(ofishim_receive(self->context, OFISHIM_ANY_PEER, 0, OFISHIM_ANY_TAG, bytes.data(),
                                  length, nullptr));
        assert_true(has_pattern(bytes.data(), length, 5));
    } else {
        int peer = 0;
        fill_pattern(bytes.data(), length, 5);
        assert_ok(ofishim_peer_add(self->context, &encoded, &peer));
        assert_ok(ofishim_send(self->context, peer, 0, bytes.data(), length));
    }
    rank_meet(self, nullptr);
}

void finish(rank *self)
{
    rank_meet(self, nullptr);
    ofishim_abandon(std::exchange(self->context, nullptr));
}

std::vector<Descriptor> connect_crowd(const Address &address)
{
    std::vector<Descriptor> idle;
    while (idle.size() < crowd) idle.push_back(connect_to(address));
    return idle;
}

void idle_connections_take_nothing_and_a_slow_peer_is_kept(rank *self)
{
    const auto address = open_target(self, true);
    if (!address) return;
    const int before = count_descriptors();
    std::optional<Relay> slow;
    std::vector<Descriptor> idle;
    if (self->rank == 1) {
        slow.emplace(*address);
        idle = connect_crowd(*address);
    }
    let_the_crowd_in(self);
    a_peer_is_served(self, slow ? slow->address() : *address);
    if (self->rank == 0) assert_in_range(count_descriptors(), before, before + 4);
    if (self->rank == 1) assert_int_equal(slow->connections(), 1);
    finish(self);
}

// Without SYN cookies the kernel holds none back.
void those_that_are_accepted_are_bounded(rank *self)
{
    // sockets accepts on a thread of its own, which can be ahead of us for a moment. It also sends
    // without waiting for an answer, and so cannot try again.
    const bool polled = std::string_view(port_of(self).provider) != "sockets";
    if (!polled && is_sanitized())
        return rank_skip("UBSan needs a free descriptor to check a virtual call");
    const auto address = open_target(self, false);
    if (!address) return;
    const int before = count_descriptors();
    rank_meet(self, nullptr); // Counting needs a descriptor, which the crowd could take.
    std::optional<Relay> slow;
    std::vector<Descriptor> idle;
    if (self->rank == 1) {
        if (polled && !port_of(self).listener) slow.emplace(*address);
        idle = connect_crowd(*address);
    }
    const auto is_kept = [](const Descriptor &each) { return !is_readable(each.get()); };
    while (!polled && std::ranges::count_if(idle, is_kept) > spare_descriptors / 3) sleep_ms(1);
    polled ? let_the_crowd_in(self) : rank_meet(self, nullptr);
    if (!polled) await_descriptors(self, before + spare_descriptors / 3);
    rank_meet(self, nullptr);
    a_peer_is_served(self, slow ? slow->address() : *address);
    await_descriptors(self, before + spare_descriptors / 3);
    if (slow) assert_in_range(slow->connections(), 1, 10);
    finish(self);
}

void those_that_hang_up_leave_nothing_behind(rank *self)
{
    if (self->rank == 0) setenv("OFISHIM_PROGRESS", "manual", 1);
    const auto address = open_target(self, true);
    if (!address) return;
    const int before = count_descriptors();
    for (size_t count = 0; self->rank == 1 && count < crowd; ++count)
        assert_int_equal(write(connect_to(*address).get(), "?", count % 2), count % 2);
    let_the_crowd_in(self);
    a_peer_is_served(self, *address);
    await_descriptors(self, before + spare_descriptors / 3);
    finish(self);
}

void an_unfinished_request_stalls_nothing(rank *self)
{
    const auto address = open_target(self, true);
    if (!address) return;
    // tcp's request to connect, which promises 8 more bytes.
    constexpr std::array<char, 32> header{3, 0, 0, 8};
    Descriptor unfinished;
    if (self->rank == 1) {
        unfinished = connect_to(*address);
        assert_int_equal(write(unfinished.get(), header.data(), header.size()), header.size());
    }
    rank_meet(self, nullptr);
    a_peer_is_served(self, *address);
    finish(self);
}

// A libfabric program that knows nothing of ours.
class Sender {
public:
    Sender(const rank *self, const Address &target, uint64_t caps)
        : endpoint_(load_library(read_library_setting(nullptr)),
                    unwrap(self->context)->transport().endpoint()->info(), caps),
          peer_(endpoint_.insert(target.name))
    {
    }

    void send(uint64_t tag, size_t length)
    {
        Posted posted{{}, [](Posted &sent, int, size_t) { sent.finished = nullptr; }};
        const LocalBuffer message{bytes_.data(), length, nullptr};
        const bool small = length <= endpoint_.traits().inject_size;
        until([&] {
            return (small ? endpoint_.inject(peer_, tag, message.data, length)
                          : endpoint_.send(peer_, tag, {&message, 1}, posted)) != -FI_EAGAIN;
        });
        if (!small) until([&] { return posted.finished == nullptr; });
    }

private:
    template <class Condition> void until(Condition &&condition)
    {
        const double deadline = now_seconds() + double{SLACK_MS} / 1000;
        for (; !condition(); endpoint_.poll()) assert_true(now_seconds() < deadline);
    }

    std::vector<char> bytes_ = std::vector<char>(long_message);
    Endpoint endpoint_;
    fi_addr_t peer_;
};

void foreign_messages_are_not_kept(rank *self)
{
    // Each one that is kept takes 17 KiB.
    constexpr int of_each_kind = 4000;
    const auto address = open_target(self, true);
    if (!address) return;
    a_peer_is_served(self, *address, long_message);
    const size_t before = memory_figure("VmData");
    // While rank 0 is stopped they pile up in its sockets, and so come as fast as it can read.
    if (self->rank == 1) {
        Sender tagged(self, *address, FI_TAGGED);
        Sender plain(self, *address, FI_MSG);
        plain.send(0, 8);
        for (const uint64_t tag : {uint64_t{0}, uint64_t{7}, uint64_t{42}, uint64_t{1} << 63}) {
            tagged.send(tag, 1000);
            rank_stop(0);
            for (int count = 0; count < of_each_kind; ++count) tagged.send(tag, 8);
            assert_int_equal(kill(rank_pid(0), SIGCONT), 0);
        }
        for (int count = 0; count < of_each_kind; ++count) plain.send(0, 8);
        // A long one completes only when it is matched, which shows that the others have arrived.
        plain.send(0, long_message);
        tagged.send(42, long_message);
    }
    rank_meet(self, nullptr);
    a_peer_is_served(self, *address, long_message);
    if (self->rank == 0 && !is_sanitized())
        assert_in_range(memory_figure("VmData"), 0, before + 24 * MIB);
    finish(self);
}

} // namespace

// clang-format off
#define ON(target, body) {#body "/" #target, body, &(target)}
// clang-format on

int main()
{
    static const Port tcp{"tcp"};
    static const Port rxm{"tcp;ofi_rxm"};
    static const Port sockets{"sockets"};
    static const Port listener{"tcp", true};
    static const rank_case cases[] = {
        ON(tcp, idle_connections_take_nothing_and_a_slow_peer_is_kept),
        ON(rxm, idle_connections_take_nothing_and_a_slow_peer_is_kept),
        ON(sockets, idle_connections_take_nothing_and_a_slow_peer_is_kept),
        ON(listener, idle_connections_take_nothing_and_a_slow_peer_is_kept),
        ON(tcp, those_that_are_accepted_are_bounded),
        ON(rxm, those_that_are_accepted_are_bounded),
        ON(sockets, those_that_are_accepted_are_bounded),
        ON(listener, those_that_are_accepted_are_bounded),
        ON(tcp, those_that_hang_up_leave_nothing_behind),
        ON(rxm, those_that_hang_up_leave_nothing_behind),
        ON(listener, those_that_hang_up_leave_nothing_behind),
        ON(tcp, an_unfinished_request_stalls_nothing),
        ON(rxm, an_unfinished_request_stalls_nothing),
        ON(listener, an_unfinished_request_stalls_nothing),
        ON(rxm, foreign_messages_are_not_kept)};
    const suite suite = {2, ONE_HOST, cases, COUNT_OF(cases), nullptr, true, true, 40};
    // The library's default, which it can give only to a libfabric that it starts itself.
    setenv("FI_OFI_RXM_CM_PROGRESS_INTERVAL", "200", 1);
    preload_libfabric();
    return run_suites(&suite, 1);
}
