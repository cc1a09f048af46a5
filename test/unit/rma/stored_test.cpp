// The keys and addresses that earlier releases exported, from test/stored.
#include "ofi/address.hpp"
#include "rma/key.hpp"

#include <fstream>

#include "support/unit.h"

using namespace ofishim;

namespace {

struct Release {
    const char *name;
    uint64_t address_hash;
    bool read_only;
    size_t provider_key_length;
};

std::ifstream stored(const Release &release, const char *name)
{
    return std::ifstream(std::string("test/stored/") + release.name + '/' + name);
}

template <class Value> Value stored_bytes(const Release &release, const char *name)
{
    std::ifstream file = stored(release, name);
    Value value{};
    for (unsigned char &byte : value.bytes) {
        unsigned number = 0;
        assert_true(static_cast<bool>(file >> std::hex >> number));
        byte = static_cast<unsigned char>(number);
    }
    return value;
}

void the_address_opens_as_bytes_and_as_text(void **state)
{
    const auto &release = *static_cast<const Release *>(*state);
    const auto bytes = stored_bytes<ofishim_address>(release, "address.hex");
    std::string text;
    stored(release, "address.txt") >> text;
    std::array<char, OFISHIM_ADDRESS_TEXT_SIZE> printed{};
    assert_int_equal(ofishim_address_print(&bytes, printed.data(), printed.size()), OFISHIM_OK);
    assert_string_equal(printed.data(), text.c_str());
    ofishim_address parsed;
    assert_int_equal(ofishim_address_parse(text.c_str(), &parsed), OFISHIM_OK);
    assert_memory_equal(parsed.bytes, bytes.bytes, sizeof bytes.bytes);
    assert_int_equal(ofishim_address_hash(&bytes), release.address_hash);
}

void the_key_names_its_owner_and_memory(void **state)
{
    const auto &release = *static_cast<const Release *>(*state);
    const auto bytes = stored_bytes<ofishim_key>(release, "key.hex");
    const Key key = decode(bytes);
    assert_int_equal(key.owner,
                     decode(stored_bytes<ofishim_address>(release, "address.hex")).token);
    assert_int_equal(key.base, 0x10000000);
    assert_int_equal(key.length, 8192);
    assert_int_equal(key.read_only, release.read_only);
    assert_int_equal(key.on_device + key.native_atomics, 0);
    assert_int_equal(key.keys.rma.length, release.provider_key_length);
    const ofishim_key again = encode(key);
    assert_memory_equal(again.bytes, bytes.bytes, sizeof bytes.bytes);
}

} // namespace

int main()
{
    Release release_1_0{"1.0.0", 0x5af7453c724ede7b, false, 8};
    Release release_1_1{"1.1.0", 0x509690d68dcd1802, true, 0};
    const CMUnitTest tests[] = {
        cmocka_unit_test_prestate(the_address_opens_as_bytes_and_as_text, &release_1_0),
        cmocka_unit_test_prestate(the_address_opens_as_bytes_and_as_text, &release_1_1),
        cmocka_unit_test_prestate(the_key_names_its_owner_and_memory, &release_1_0),
        cmocka_unit_test_prestate(the_key_names_its_owner_and_memory, &release_1_1),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
