#include "rma/key.hpp"

#include "base/hash.hpp"
#include "kernels/places.hpp"

namespace ofishim {
namespace {

constexpr std::array<char, 6> magic{'o', 'f', 's', 'k', 'e', 'y'};
constexpr uint16_t version = 1;

// Zeros fill the rest, and the last 8 bytes are a checksum of all before them.
struct Encoded {
    std::array<char, 6> magic;
    uint16_t version;
    Key key;
};
constexpr size_t checked_bytes = OFISHIM_KEY_SIZE - sizeof(uint64_t);
static_assert(sizeof(Encoded) <= checked_bytes &&
              std::has_unique_object_representations_v<Encoded>);

uint64_t checksum(const ofishim_key &bytes)
{
    return stable_hash(std::as_bytes(std::span(bytes.bytes, checked_bytes)));
}

} // namespace

ofishim_key encode(const Key &key) noexcept
{
    ofishim_key bytes{};
    store(bytes.bytes, Encoded{magic, version, key});
    store(bytes.bytes + checked_bytes, checksum(bytes));
    return bytes;
}

Key decode(const ofishim_key &bytes)
{
    const auto encoded = load<Encoded>(bytes.bytes);
    if (encoded.magic != magic)
        fail(OFISHIM_ERR_ARGUMENT, "the bytes are not a key, or are damaged");
    if (encoded.version != version) {
        fail(OFISHIM_ERR_ARGUMENT,
             "the key is damaged, or has version %u where this library reads %u", encoded.version,
             version);
    }
    const Key &key = encoded.key;
    if (load<uint64_t>(bytes.bytes + checked_bytes) != checksum(bytes) || key.length == 0 ||
        key.length > PTRDIFF_MAX || key.base > UINT64_MAX - key.length ||
        std::max(key.keys.rma.length, key.keys.atomics.length) > key.keys.rma.bytes.size()) {
        fail(OFISHIM_ERR_ARGUMENT, "the key is damaged");
    }
    return key;
}

} // namespace ofishim
