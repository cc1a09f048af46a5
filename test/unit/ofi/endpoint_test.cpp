// Two endpoints in one process, on loopback, with each provider of the libfabric in use.
#include "base/descriptor.hpp"
#include "negotiation/negotiation.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <numeric>
#include <poll.h>
#include <stdexcept>
#include <sys/resource.h>
#include <sys/socket.h>

#include "support/unit.h"

namespace {

using namespace ofishim;
using namespace std::chrono_literals;

constexpr uint64_t tag = 5;
constexpr auto patience = 20s;
const char *provider_under_test = nullptr;

struct Done : Posted {
    Done()
    {
        finished = [](Posted &posted, int code, size_t bytes) {
            auto &done = static_cast<Done &>(posted);
            done.over = true;
            done.error = code;
            done.length = bytes;
        };
    }
    bool over = false;
    int error = 0;
    size_t length = 0;
};

struct Side {
    Agreement agreement;
    Endpoint *endpoint = nullptr;
    std::vector<uint8_t> memory = std::vector<uint8_t>(size_t{1} << 20);
    Registration registration;

    Side(const char *provider, bool atomics)
    {
        ofishim_options options{};
        options.provider = provider;
        options.interface = "127.0.0.1";
        options.atomics_mode = atomics ? OFISHIM_ATOMICS_NATIVE : OFISHIM_ATOMICS_AUTO;
        const Settings settings = read_settings(options);
        agreement = negotiate(load_library(settings.library), settings, {}, Group(), Log());
        endpoint =
            (agreement.atomics_endpoint ? agreement.atomics_endpoint : agreement.endpoint).get();
        registration = endpoint->register_memory(memory.data(), memory.size(), Access::remote);
    }

    LocalBuffer buffer(size_t offset, size_t length)
    {
        return {&memory[offset], length, registration.descriptor()};
    }
};

// `near` knows `far`, which has never heard of it.
struct Pair {
    Side near;
    Side far;
    fi_addr_t peer = near.endpoint->insert(far.endpoint->name());

    Pair(const char *provider, bool atomics) : near(provider, atomics), far(provider, atomics) {}

    RemotePlace place(size_t offset)
    {
        return {peer, reinterpret_cast<uintptr_t>(&far.memory[offset]),
                near.endpoint->map_key(far.registration.key())};
    }

    // As the progress thread does: `far` is polled only when its descriptor or its lack says so.
    void step()
    {
        near.endpoint->poll();
        pollfd wait{far.endpoint->wait_descriptor(), POLLIN, 0};
        if (asleep && wait.fd >= 0 && poll(&wait, 1, 1) == 0) return;
        asleep = far.endpoint->poll() == 0 && far.endpoint->may_sleep();
    }

    template <class Condition> void until(Condition &&condition)
    {
        const Instant deadline = Clock::now() + patience;
        while (!condition()) {
            assert_true(Clock::now() < deadline);
            step();
        }
    }

    template <class Post> void post(Post &&call)
    {
        ssize_t code = 0;
        until([&] { return (code = call()) != -FI_EAGAIN; });
        assert_int_equal(code, 0);
    }

    template <class Post> void complete(Post &&call)
    {
        Done done;
        post([&] { return call(done); });
        until([&] { return done.over; });
        assert_int_equal(done.error, 0);
    }

    void exchange_message(size_t length)
    {
        std::iota(near.memory.begin(), near.memory.end(), static_cast<uint8_t>(length));
        Done received;
        const size_t room = far.endpoint->traits().batch_size;
        post([&] { return far.endpoint->receive(tag, far.buffer(0, room), received); });
        asleep = far.endpoint->may_sleep();
        complete([&](Done &done) {
            const std::array pieces{near.buffer(0, length / 2),
                                    near.buffer(length / 2, length - length / 2)};
            const std::array whole{near.buffer(0, length)};
            return near.endpoint->traits().iov_limit > 1 && length > 1
                       ? near.endpoint->send(peer, tag, pieces, done)
                       : near.endpoint->send(peer, tag, whole, done);
        });
        until([&] { return received.over; });
        assert_int_equal(received.error, 0);
        assert_int_equal(received.length, length);
        assert_memory_equal(far.memory.data(), near.memory.data(), length);
    }

    bool asleep = false;
};

void messages_arrive_from_a_stranger(Pair &pair)
{
    for (const size_t length : {size_t{1}, size_t{1000}, pair.near.endpoint->traits().batch_size}) {
        pair.exchange_message(length);
    }
    Done received;
    pair.post([&] { return pair.far.endpoint->receive(tag, pair.far.buffer(0, 64), received); });
    pair.post([&] { return pair.near.endpoint->inject(pair.peer, tag, "small", 6); });
    pair.until([&] { return received.over; });
    assert_int_equal(received.length, 6);
    assert_memory_equal(pair.far.memory.data(), "small", 6);
}

void a_finished_write_is_visible(Pair &pair)
{
    Endpoint &endpoint = *pair.near.endpoint;
    if (!endpoint.traits().rma) {
        assert_int_equal(pair.far.registration.key().length, 0);
        return;
    }
    for (const size_t length : {1U, 5000U, 500'000U}) {
        std::iota(pair.near.memory.begin(), pair.near.memory.end(), static_cast<uint8_t>(length));
        pair.complete([&](Done &done) {
            return endpoint.write(pair.place(3), pair.near.buffer(0, length), done);
        });
        assert_memory_equal(&pair.far.memory[3], pair.near.memory.data(), length);
        std::ranges::fill(pair.near.memory, 0);
        pair.complete([&](Done &done) {
            return endpoint.read(pair.place(3), pair.near.buffer(0, length), done);
        });
        assert_memory_equal(&pair.far.memory[3], pair.near.memory.data(), length);
    }
}

void the_descriptor_goes_quiet(Pair &pair)
{
    pair.exchange_message(100);
    for (Endpoint *endpoint : {pair.near.endpoint, pair.far.endpoint}) {
        pollfd wait{endpoint->wait_descriptor(), POLLIN, 0};
        const bool over_tcp = quirks_of(endpoint->info(), 0).tier == Tier::tcp;
        assert_int_equal(wait.fd >= 0, over_tcp);
        if (wait.fd < 0) continue;
        pair.until([&] {
            endpoint->poll();
            return endpoint->may_sleep() && poll(&wait, 1, 30) == 0;
        });
    }
}

void nobody_sleeps_through_a_completion(Pair &pair)
{
    pair.exchange_message(100);
    Endpoint &far = *pair.far.endpoint;
    pollfd wait{far.wait_descriptor(), POLLIN, 0};
    const auto falls_asleep = [&] {
        far.poll();
        return far.may_sleep() && poll(&wait, 1, 0) == 0;
    };
    // This one is complete with no event on the network.
    Done canceled;
    pair.post([&] { return far.receive(tag, pair.far.buffer(0, 64), canceled); });
    far.cancel(canceled);
    if (wait.fd >= 0) assert_true(!far.may_sleep() || poll(&wait, 1, 0) == 1);
    pair.until([&] { return canceled.over; });
    pair.until(falls_asleep);
}

std::vector<int> inheritable_descriptors()
{
    std::vector<int> found;
    for (int fd = 0; fd < 256; ++fd) {
        if (fcntl(fd, F_GETFD) == 0) found.push_back(fd);
    }
    return found;
}

void children_inherit_only_the_applications_descriptors(void **)
{
    std::vector<int> expected = inheritable_descriptors();
    Pair pair(provider_under_test, false);
    const Descriptor own(socket(AF_INET, SOCK_STREAM, 0), "open a socket");
    expected.insert(std::ranges::upper_bound(expected, own.get()), own.get());
    pair.exchange_message(8);
    pair.near.endpoint->note_first_contact();
    pair.far.endpoint->note_first_contact();
    assert_true(inheritable_descriptors() == expected);
}

void a_receive_can_be_canceled(Pair &pair)
{
    Done received;
    pair.post([&] { return pair.far.endpoint->receive(tag, pair.far.buffer(0, 64), received); });
    pair.far.endpoint->cancel(received);
    pair.until([&] { return received.over; });
    assert_int_equal(received.error, FI_ECANCELED);
}

void nothing_completes_after_shut_down(Pair &pair)
{
    pair.exchange_message(8);
    Done received;
    pair.post([&] { return pair.far.endpoint->receive(tag, pair.far.buffer(0, 64), received); });
    pair.far.endpoint->shut_down();
    assert_int_equal(pair.far.endpoint->poll(), 0);
    assert_false(received.over);
}

void foreign_addresses_and_keys_are_refused(Pair &pair)
{
    Endpoint &endpoint = *pair.near.endpoint;
    assert_fails(endpoint.insert({}), OFISHIM_ERR_ARGUMENT, "0 bytes");
    assert_fails(endpoint.map_key(RemoteKey{.length = 1000}), OFISHIM_ERR_ARGUMENT, "1000 bytes");
}

void atomics_work(Pair &pair)
{
    Endpoint &endpoint = *pair.near.endpoint;
    assert_true(endpoint.traits().atomics);
    auto *words = reinterpret_cast<int64_t *>(pair.near.memory.data());
    const auto *target = reinterpret_cast<int64_t *>(pair.far.memory.data());
    const auto run = [&](fi_op op, size_t count, int64_t *result) {
        const AtomicRequest request{
            op, FI_INT64, count, &words[2], &words[1], result, pair.near.registration.descriptor()};
        pair.complete([&](Done &done) { return endpoint.atomic(pair.place(0), request, done); });
    };
    const size_t count = endpoint.max_atomic_count(FI_INT64, FI_SUM, false);
    std::fill_n(&words[2], count, 7);
    run(FI_SUM, count, nullptr);
    assert_int_equal(std::count(target, target + count + 1, 7), count);
    run(FI_SUM, 1, words);
    assert_int_equal(words[0], 7);
    words[1] = 14;
    words[2] = 20;
    run(FI_CSWAP, 1, words);
    assert_int_equal(words[0], 14);
    words[2] = -1;
    run(FI_ATOMIC_WRITE, 1, words);
    assert_int_equal(words[0], 20);
    assert_int_equal(target[0], -1);
}

template <void (*Body)(Pair &), bool Atomics = false> void on_a_pair(void **)
{
    const std::string_view provider = provider_under_test;
    if (Atomics && (provider.ends_with("rxd") || provider == "shm")) {
        assert_fails(Side(provider_under_test, true), OFISHIM_ERR_NO_PROVIDER, "no native atomics");
        return;
    }
    Pair pair(provider_under_test, Atomics);
    Body(pair);
}

// Only verbs reads its writes back, so this runs on the fake.
void a_write_to_a_lost_peer_ends_without_its_read(void **)
{
    const char *fake = getenv("TEST_FAKE_LIBRARY");
    if (fake == nullptr) throw std::runtime_error("run this through make check");
    setenv("OFISHIM_LIBRARY", fake, 1);
    setenv("TEST_FAKE_PROVIDERS", "verbs", 1);
    setenv("TEST_FAKE_DOMAINS", "lo", 1);
    Pair pair("verbs", false);
    Endpoint &endpoint = *pair.near.endpoint;
    const auto write = [&](Done &done) {
        return endpoint.write(pair.place(0), pair.near.buffer(0, 8), done);
    };
    Done lost;
    pair.post([&] { return write(lost); });
    endpoint.give_up_on(pair.peer);
    pair.until([&] { return lost.over; });
    assert_int_equal(lost.error, FI_ECANCELED);
    pair.complete(write); // The address may go to another peer.
}

// From libfabric 2.0 on, rxm frees memory twice if such an endpoint is closed.
void an_endpoint_that_cannot_be_enabled_is_an_error(void **)
{
#ifdef __SANITIZE_ADDRESS__
    print_message("# skipped: a sanitizer needs descriptors of its own\n");
    skip();
#endif
    const Library &library = load_library(read_library_setting(nullptr));
    const Side side("tcp;ofi_rxm", false);
    rlimit usual{};
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
    const auto open = [&] { const Endpoint endpoint(library, side.endpoint->info(), FI_TAGGED); };
    // Enabling takes descriptors, so some limit lets every earlier step through and stops this one.
    std::string failure;
    for (rlimit low{0, usual.rlim_max}; failure.find("enable the endpoint") == std::string::npos;
         low.rlim_cur++) {
        assert_int_equal(setrlimit(RLIMIT_NOFILE, &low), 0);
        const DeferredFailure outcome(open);
        assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
        assert_true(outcome.failed());
        try {
            outcome.raise();
        } catch (const Error &error) {
            failure = error.what();
        }
    }
    open();
}

#define PAIR_TEST(body, ...)                                                                       \
    CMUnitTest                                                                                     \
    {                                                                                              \
#body, on_a_pair < body __VA_OPT__(, ) __VA_ARGS__>, nullptr, nullptr, nullptr             \
    }

bool is_offered(const char *provider)
{
    const Library &library = load_library(read_library_setting(nullptr));
    const InfoList all = query_info(library, nullptr);
    for (const fi_info *info = all.get(); info != nullptr; info = info->next) {
        if (provider_of(*info) == provider) return true;
    }
    return false;
}

} // namespace

int main()
{
    const std::array tests{
        PAIR_TEST(messages_arrive_from_a_stranger),
        PAIR_TEST(a_finished_write_is_visible),
        PAIR_TEST(the_descriptor_goes_quiet),
        PAIR_TEST(nobody_sleeps_through_a_completion),
        CMUnitTest cmocka_unit_test(children_inherit_only_the_applications_descriptors),
        PAIR_TEST(a_receive_can_be_canceled),
        PAIR_TEST(nothing_completes_after_shut_down),
        PAIR_TEST(foreign_addresses_and_keys_are_refused),
        PAIR_TEST(atomics_work, true),
    };
    int failed = 0;
    for (const char *provider : {"tcp", "net", "tcp;ofi_rxm", "sockets", "udp;ofi_rxd", "shm"}) {
        if (!is_offered(provider)) continue;
        provider_under_test = provider;
        failed += _cmocka_run_group_tests(provider, tests.data(), tests.size(), nullptr, nullptr);
    }
    // The last of these loads the fake for good.
    const CMUnitTest others[] = {cmocka_unit_test(an_endpoint_that_cannot_be_enabled_is_an_error),
                                 cmocka_unit_test(a_write_to_a_lost_peer_ends_without_its_read)};
    return failed + cmocka_run_group_tests(others, nullptr, nullptr);
}
