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

template <class Value> Value combine(fi_op op, Value present, Value operand)
{
    if (op == FI_MIN) return std::min(present, operand);
    if (op == FI_MAX) return std::max(present, operand);
    if constexpr (std::is_integral_v<Value>) {
        const auto a = static_cast<uint64_t>(+present);
        const auto b = static_cast<uint64_t>(+operand);
        switch (op) {
        case FI_SUM: return static_cast<Value>(a + b);
        case FI_PROD: return static_cast<Value>(a * b);
        case FI_LOR: return a != 0 || b != 0;
        case FI_LAND: return a != 0 && b != 0;
        case FI_LXOR: return (a != 0) != (b != 0);
        case FI_BOR: return static_cast<Value>(a | b);
        case FI_BAND: return static_cast<Value>(a & b);
        case FI_BXOR: return static_cast<Value>(a ^ b);
        default: return operand;
        }
    } else {
        return op == FI_SUM ? present + operand : op == FI_PROD ? present * operand : operand;
    }
}

template <class Value> void apply(std::byte *target, const Packet &request, const std::string &old)
{
    for (size_t at = 0; at < request.length; at += sizeof(Value)) {
        const char *operand = &request.payload[at];
        if (request.op == FI_CSWAP &&
            std::memcmp(operand + request.length, &old[at], sizeof(Value)) != 0)
            continue;
        const Value value = combine(request.op, load<Value>(&old[at]), load<Value>(operand));
        require(std::memcmp(target + at, &old[at], sizeof(Value)) == 0,
                "the word at %p is updated by provider atomics and by something else at once",
                static_cast<void *>(target + at));
        std::memcpy(target + at, &value, sizeof value);
    }
}

} // namespace

size_t element_size(fi_datatype type)
{
    if (type == FI_INT8 || type == FI_UINT8) return 1;
    if (type == FI_INT16 || type == FI_UINT16) return 2;
    if (type == FI_INT32 || type == FI_UINT32 || type == FI_FLOAT) return 4;
    return type == FI_INT64 || type == FI_UINT64 || type == FI_DOUBLE ? 8 : 0;
}

size_t atomic_limit(const Profile &profile, Kind kind, fi_datatype type, fi_op op)
{
    const bool real = type == FI_FLOAT || type == FI_DOUBLE;
    const bool known = kind == Kind::compare ? op == FI_CSWAP
                       : op == FI_ATOMIC_READ
                           ? kind == Kind::fetch
                           : op <= FI_PROD || op == FI_ATOMIC_WRITE || (op <= FI_BXOR && !real);
    const size_t size = element_size(type);
    if ((profile.caps & FI_ATOMIC) == 0 || !known || size == 0) return 0;
    return std::max<size_t>(1, profile.atomic_bytes / size / (kind == Kind::compare ? 2 : 1));
}

std::string apply_atomic(std::byte *target, const Packet &request)
{
    std::string old(reinterpret_cast<const char *>(target), request.length);
    if (request.op == FI_ATOMIC_READ) return old;
    linger();
    switch (request.datatype) {
    case FI_INT8: apply<int8_t>(target, request, old); break;
    case FI_UINT8: apply<uint8_t>(target, request, old); break;
    case FI_INT16: apply<int16_t>(target, request, old); break;
    case FI_UINT16: apply<uint16_t>(target, request, old); break;
    case FI_INT32: apply<int32_t>(target, request, old); break;
    case FI_UINT32: apply<uint32_t>(target, request, old); break;
    case FI_INT64: apply<int64_t>(target, request, old); break;
    case FI_FLOAT: apply<float>(target, request, old); break;
    case FI_DOUBLE: apply<double>(target, request, old); break;
    default: apply<uint64_t>(target, request, old);
    }
    return old;
}

} // namespace fake
