#include "ofi/address.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"

#include <ofishim/peer.h>

#include <cstring>

using namespace ofishim;

int ofishim_address_compare(const ofishim_address *left, const ofishim_address *right) noexcept
{
    return std::memcmp(left->bytes, right->bytes, sizeof left->bytes);
}

uint64_t ofishim_address_hash(const ofishim_address *address) noexcept
{
    return stable_hash(std::as_bytes(std::span(address->bytes)));
}

ofishim_status ofishim_address_print(const ofishim_address *address, char *text,
                                     size_t capacity) noexcept
{
    return guarded(__func__, [&] {
        if (address == nullptr || text == nullptr)
            fail(OFISHIM_ERR_ARGUMENT, "address or text is null");
        const std::string printed = to_text_with_token(decode(*address));
        if (printed.size() >= capacity)
            fail(OFISHIM_ERR_TRUNCATED, "the text needs %zu bytes, and the buffer has %zu",
                 printed.size() + 1, capacity);
        std::memcpy(text, printed.c_str(), printed.size() + 1);
    });
}

ofishim_status ofishim_address_parse(const char *text, ofishim_address *address) noexcept
{
    return guarded(__func__, [&] {
        if (address == nullptr || text == nullptr)
            fail(OFISHIM_ERR_ARGUMENT, "address or text is null");
        *address = encode(parse_address(text));
    });
}
