#include "fake/atomic.hpp"

#include "fake/contract.hpp"

#include <algorithm>
#include <unistd.h>

namespace fake {
namespace {

template <class Value> Value load(const void *place)
{
    Value value;
    std::memcpy(&value, place, sizeof value);
    return value;
}

// A NIC reads, computes and writes back. Lingering in between, often at first and then now and
// again, gives a racing CPU the time to show itself.
void linger()
{
    static unsigned long operations = 0;
    if (++operations <= 32 || operations % 256 == 0) (void)usleep(50);
}

template <class Value> void apply(std::byte *target, const Packet &request, const std::string &old)
{
    for (size_t at = 0; at < request.length; at += sizeof(Value)) {
        const char *operand = &request.payload[at];
        if (request.op == FI_CSWAP &&
            std::memcmp(operand + request.length, &old[at], sizeof(Value)) != 0)
            continue;
        auto value = load<Value>(operand);
        if (request.op == FI_SUM) value += load<Value>(&old[at]);
        require(std::memcmp(target + at, &old[at], sizeof(Value)) == 0,
                "the word at %p is updated by provider atomics and by something else at once",
                static_cast<void *>(target + at));
        std::memcpy(target + at, &value, sizeof value);
    }
}

} // namespace

size_t element_size(fi_datatype type)
{
    if (type == FI_INT32 || type == FI_UINT32 || type == FI_FLOAT) return 4;
    return type == FI_INT64 || type == FI_UINT64 || type == FI_DOUBLE ? 8 : 0;
}

size_t atomic_limit(const Profile &profile, Kind kind, fi_datatype type, fi_op op)
{
    const bool known = kind == Kind::compare ? op == FI_CSWAP
                                             : op == FI_SUM || op == FI_ATOMIC_WRITE ||
                                                   (op == FI_ATOMIC_READ && kind == Kind::fetch);
    const size_t size = element_size(type);
    if ((profile.caps & FI_ATOMIC) == 0 || !known || size == 0) return 0;
    return std::max<size_t>(1, profile.atomic_bytes / size / (kind == Kind::compare ? 2 : 1));
}

std::string apply_atomic(std::byte *target, const Packet &request)
{
    std::string old(reinterpret_cast<const char *>(target), request.length);
    if (request.op == FI_ATOMIC_READ) return old;
    linger();
    if (request.datatype == FI_FLOAT) {
        apply<float>(target, request, old);
    } else if (request.datatype == FI_DOUBLE) {
        apply<double>(target, request, old);
    } else if (element_size(request.datatype) == sizeof(uint32_t)) {
        apply<uint32_t>(target, request, old);
    } else {
        apply<uint64_t>(target, request, old);
    }
    return old;
}

} // namespace fake
