// Addresses as bytes and as text.
#include "base/error.hpp"
#include "ofi/address.hpp"

#include <rdma/fabric.h>

#include <array>
#include <cstring>
#include <netinet/in.h>
#include <random>
#include <set>

#include <csetjmp>
#include <cstdarg>
extern "C" {
#include <cmocka.h>
}
#undef fail

namespace {

using namespace ofishim;

ofishim_address parsed(const char *text)
{
    ofishim_address address;
    assert_int_equal(ofishim_address_parse(text, &address), OFISHIM_OK);
    return address;
}

std::string printed(const ofishim_address &address)
{
    std::array<char, OFISHIM_ADDRESS_TEXT_SIZE> text{};
    assert_int_equal(ofishim_address_print(&address, text.data(), text.size()), OFISHIM_OK);
    return text.data();
}

void text_round_trips(void **)
{
    for (const char *text : {"192.0.2.1:7000", "0.0.0.0:0", "[2001:db8::1]:65535", "[fe80::1%3]:1",
                             "opaque:0000000c00ff10", "192.0.2.1:7000/00000000000000ab",
                             "192.0.2.1:7000/0123456789abcdef+192.0.2.1:7001",
                             "opaque:0000000c01/ffffffffffffffff+opaque:0000000c02"})
        assert_string_equal(printed(parsed(text)).c_str(), text);
    assert_string_equal(printed(parsed(" \t[2001:DB8:0::1]:80\r\n")).c_str(), "[2001:db8::1]:80");
}

void bad_text_names_its_fault(void **)
{
    const std::string huge = "opaque:" + std::string(560, 'a');
    const std::pair<const char *, const char *> cases[] = {
        {" ", "empty"},
        {"192.0.2.1", "no port"},
        {"[::1]", "no port"},
        {"192.0.2.1:", "port must"},
        {"192.0.2.1:65536", "port must"},
        {"192.0.2.1:-1", "port must"},
        {"localhost:80", "not resolved"},
        {"::1:80", "brackets"},
        {"[::g]:80", "not an IPv6"},
        {"[::1%]:80", "zone"},
        {"192.0.2.1:80/12", "token"},
        {"192.0.2.1:80+", "no port"},
        {"opaque:0000000c1", "pairs"},
        {"opaque:0000000czz", "pairs"},
        {"opaque:00", "cut short"},
        {"opaque:0000000c", "no endpoint"},
        {"opaque:0000000941", "no end"},
        {huge.c_str(), "limit is 256"},
    };
    for (const auto &[text, cause] : cases) {
        ofishim_address address;
        assert_int_equal(ofishim_address_parse(text, &address), OFISHIM_ERR_ARGUMENT);
        if (std::strstr(last_failure(), cause) == nullptr)
            assert_string_equal(last_failure(), cause);
    }
}

void order_is_family_host_port_token(void **)
{
    const std::array texts{"9.0.0.1:9",
                           "10.0.0.1:255",
                           "10.0.0.1:256",
                           "10.0.0.1:256/00000000000000ff",
                           "10.0.0.1:256/0000000000000100",
                           "10.0.0.2:1",
                           "[::1]:1",
                           "[::1]:2",
                           "opaque:0000000c01"};
    std::set<uint64_t> hashes;
    for (size_t left = 0; left < texts.size(); ++left) {
        const ofishim_address a = parsed(texts[left]);
        hashes.insert(ofishim_address_hash(&a));
        for (size_t right = 0; right < texts.size(); ++right) {
            const ofishim_address b = parsed(texts[right]);
            const int order = ofishim_address_compare(&a, &b);
            assert_int_equal(order < 0, left < right);
            assert_int_equal(order == 0, left == right);
        }
    }
    assert_int_equal(hashes.size(), texts.size());
}

void socket_padding_does_not_count(void **)
{
    const ofishim_address clean = parsed("192.0.2.1:7000");
    Address dirty = decode(clean);
    dirty.format = FI_SOCKADDR;
    dirty.name[offsetof(sockaddr_in, sin_zero)] = std::byte{7};
    dirty.name.resize(128, std::byte{9});
    assert_memory_equal(encode(dirty).bytes, clean.bytes, sizeof clean.bytes);
}

void messages_leave_out_the_token(void **)
{
    assert_string_equal(to_text(parse_address("192.0.2.1:7/0123456789abcdef")).c_str(),
                        "192.0.2.1:7");
}

void longest_address_fits_its_text(void **)
{
    const Address longest{FI_ADDR_EFA, 1, std::vector<std::byte>(200), std::vector<std::byte>(35)};
    const ofishim_address address = encode(longest);
    const std::string text = printed(address);
    assert_memory_equal(parsed(text.c_str()).bytes, address.bytes, sizeof address.bytes);
    std::string small(text.size(), ' ');
    assert_int_equal(ofishim_address_print(&address, small.data(), small.size()),
                     OFISHIM_ERR_TRUNCATED);
}

void changed_bytes_are_refused_or_round_trip(void **)
{
    std::minstd_rand random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): repeatable.
    const std::array seeds{parsed("192.0.2.1:7/0123456789abcdef+192.0.2.1:8"), parsed("[::1]:7"),
                           parsed("opaque:000000094100+opaque:000000094200")};
    int refused = 0;
    for (size_t round = 0; round < 6000; ++round) {
        ofishim_address address = seeds[round % seeds.size()];
        address.bytes[random() % 40] = static_cast<unsigned char>(random() % (round % 2 ? 256 : 8));
        std::array<char, OFISHIM_ADDRESS_TEXT_SIZE> text{};
        if (ofishim_address_print(&address, text.data(), text.size()) == OFISHIM_ERR_ARGUMENT)
            ++refused;
        else
            assert_memory_equal(parsed(text.data()).bytes, address.bytes, sizeof address.bytes);
    }
    assert_in_range(refused, 1000, 5000);
}

} // namespace

int main()
{
    const std::array<CMUnitTest, 7> tests{{
        cmocka_unit_test(text_round_trips),
        cmocka_unit_test(bad_text_names_its_fault),
        cmocka_unit_test(order_is_family_host_port_token),
        cmocka_unit_test(socket_padding_does_not_count),
        cmocka_unit_test(messages_leave_out_the_token),
        cmocka_unit_test(longest_address_fits_its_text),
        cmocka_unit_test(changed_bytes_are_refused_or_round_trip),
    }};
    cmocka_set_message_output(CM_OUTPUT_TAP);
    return _cmocka_run_group_tests("address", tests.data(), tests.size(), nullptr, nullptr);
}
