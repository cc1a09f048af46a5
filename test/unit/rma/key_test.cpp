// Keys that earlier releases exported.
#include "kernels/places.hpp"
#include "rma/key.hpp"
#include "support/unit.h"

using namespace ofishim;

namespace {

void a_key_of_release_1_0_names_writable_host_memory(void ** /*state*/)
{
    std::array<uint64_t, OFISHIM_KEY_SIZE / sizeof(uint64_t)> words{0x179656b73666f,
                                                                    0x7291a7a9c6950cf4,
                                                                    0x685dd2dc38ba5eea,
                                                                    0x10000000,
                                                                    0x2000,
                                                                    0,
                                                                    0x10000000,
                                                                    0x8,
                                                                    0x480baf875719bfd5};
    words.back() = 0xc6f77c0b0dae4e8a;
    const Key key = decode(load<ofishim_key>(words.data()));
    assert_int_equal(key.base, 0x10000000);
    assert_int_equal(key.length, 8192);
    assert_int_equal(key.read_only + key.on_device, 0);
    const ofishim_key again = encode(key);
    assert_memory_equal(again.bytes, words.data(), OFISHIM_KEY_SIZE);
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {cmocka_unit_test(a_key_of_release_1_0_names_writable_host_memory)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
