// Key blobs. An input is tried as it is, and again with a good checksum, to reach the later checks.
#include "rma/key.hpp"
#include "base/hash.hpp"
#include "fuzz/target.hpp"
#include "kernels/places.hpp"

namespace ofishim::fuzz {
namespace {

std::vector<std::string> seeds()
{
    Key key{.owner = 1, .region = 2, .base = 4096, .length = 100, .native_atomics = 0, .keys = {}};
    key.keys.rma.length = sizeof(uint64_t);
    return {bytes_of(encode(key))};
}

void check_bounds(const ofishim_key &bytes)
{
    const Key key = decode(bytes);
    require(key.length != 0 && key.base + key.length > key.base, "a region does not wrap around");
    for (const RemoteKey &remote : {key.keys.rma, key.keys.atomics}) {
        require(remote.length <= remote.bytes.size(), "a provider's key fits its room");
    }
}

bool run(std::string_view input)
{
    auto bytes = value_from<ofishim_key>(input);
    const bool accepted = accepts(OFISHIM_ERR_ARGUMENT, [&] { check_bounds(bytes); });
    constexpr size_t checked = sizeof bytes - sizeof(uint64_t);
    store(bytes.bytes + checked, stable_hash(std::as_bytes(std::span(bytes.bytes, checked))));
    accepts(OFISHIM_ERR_ARGUMENT, [&] { check_bounds(bytes); });
    return accepted;
}

} // namespace

const Target key_target{"key", seeds, run};

} // namespace ofishim::fuzz
