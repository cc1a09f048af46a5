// Addresses as text and as bytes. What is accepted must come back the same through the other form.
#include "ofi/address.hpp"
#include "fuzz/target.hpp"

namespace ofishim::fuzz {
namespace {

std::vector<std::string> seeds()
{
    std::vector<std::string> all{"192.0.2.1:7000", " [2001:db8::1%3]:1/0123456789abcdef\n",
                                 "opaque:0000000a0102/00000000000000ff+opaque:0000000a0304"};
    for (size_t i = 0, texts = all.size(); i < texts; i++) {
        all.push_back(bytes_of(encode(parse_address(all[i]))));
    }
    return all;
}

bool run(std::string_view input)
{
    auto bytes = value_from<ofishim_address>(input);
    if (!accepts(OFISHIM_ERR_ARGUMENT, [&] { decode(bytes); }) &&
        !accepts(OFISHIM_ERR_ARGUMENT, [&] { bytes = encode(parse_address(input)); })) {
        return false;
    }
    const std::string text = to_text_with_token(decode(bytes));
    require(text.size() < OFISHIM_ADDRESS_TEXT_SIZE, "any address fits its text");
    require(bytes_of(encode(parse_address(text))) == bytes_of(bytes), "an address has one form");
    return true;
}

} // namespace

const Target address_target{"address", seeds, run};

} // namespace ofishim::fuzz
