// Passing descriptors, and whose word a rank takes for them.
#include "base/hash.hpp"
#include "base/random.hpp"
#include "memory/file_server.hpp"
#include "memory/mapping.hpp"

#include "support/unit.h"

namespace {

using namespace ofishim;
using namespace std::chrono_literals;

struct Served {
    Served() { server.offer(7, file); }

    const uint64_t token = random_token();
    pthread_mutex_t liveness = PTHREAD_MUTEX_INITIALIZER;
    Descriptor file = create_memory_file(12345);
    FileServer server{liveness, token, 99};
};

void a_file_is_passed_until_it_is_withdrawn(void ** /*state*/)
{
    Served served;
    assert_int_equal(Mapping(FileClient(served.server.address().reply_password)
                                 .fetch(served.server.address(), 7, 60s))
                         .size(),
                     12345);
    served.server.withdraw(7);
    assert_fails(
        FileClient(served.server.address().reply_password).fetch(served.server.address(), 7, 60s),
        OFISHIM_ERR_SYSTEM, "did not arrive");
}

void a_guest_needs_only_the_token(void ** /*state*/)
{
    // The value that SipHash's authors give for this key and message.
    assert_int_equal(keyed_hash(0x0706050403020100, 0x0f0e0d0c0b0a0908, 0x0706050403020100),
                     0x93f5f5799a932462);
    auto served = std::make_unique<Served>();
    const auto address = FileServer::Address::for_guests(served->token);
    assert_true(FileServer::is_listening(address.name));
    assert_int_equal(size_of(FileClient(address.reply_password, true).fetch(address, 7, 60s)),
                     12345);
    served.reset();
    assert_false(FileServer::is_listening(address.name));
}

// As when a process has taken a dead rank's name, and answers each request with memory of its own.
void a_reply_without_the_password_is_not_taken(void ** /*state*/)
{
    const Served served;
    for (const uint64_t bit : {uint64_t{1}, uint64_t{1} << 63U}) {
        FileServer::Address expected = served.server.address();
        expected.reply_password ^= bit;
        assert_fails(FileClient(expected.reply_password).fetch(expected, 7, 50ms),
                     OFISHIM_ERR_TIMEOUT, "has not answered");
    }
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_passed_until_it_is_withdrawn),
        cmocka_unit_test(a_guest_needs_only_the_token),
        cmocka_unit_test(a_reply_without_the_password_is_not_taken),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
