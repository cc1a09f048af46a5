#include "fake/packet.hpp"

#include <algorithm>
#include <array>

namespace fake {
namespace {

enum Effect { reading, writing, sending };

bool has_effect(Kind kind, int effect)
{
    if (effect == sending) return kind == Kind::send;
    if (kind == Kind::fetch || kind == Kind::compare) return true;
    return effect == reading ? kind == Kind::read : kind == Kind::write || kind == Kind::atomic;
}

// By the later operation's effect, then the earlier one's.
using Orders = std::array<std::array<uint64_t, 3>, 3>;
constexpr Orders generic{{{FI_ORDER_RAR, FI_ORDER_RAW, FI_ORDER_RAS},
                          {FI_ORDER_WAR, FI_ORDER_WAW, FI_ORDER_WAS},
                          {FI_ORDER_SAR, FI_ORDER_SAW, FI_ORDER_SAS}}};
constexpr Orders among_rma{
    {{FI_ORDER_RMA_RAR, FI_ORDER_RMA_RAW}, {FI_ORDER_RMA_WAR, FI_ORDER_RMA_WAW}}};
constexpr Orders among_atomics{
    {{FI_ORDER_ATOMIC_RAR, FI_ORDER_ATOMIC_RAW}, {FI_ORDER_ATOMIC_WAR, FI_ORDER_ATOMIC_WAW}}};

size_t longest_ordered(const fi_ep_attr &endpoint, uint64_t order)
{
    if (order == FI_ORDER_RAW) return endpoint.max_order_raw_size;
    if (order == FI_ORDER_WAR) return endpoint.max_order_war_size;
    return order == FI_ORDER_WAW ? endpoint.max_order_waw_size : SIZE_MAX;
}

} // namespace

bool stays_behind(const fi_info &info, const Header &earlier, const Header &later)
{
    const size_t length = std::max(earlier.length, later.length);
    const Orders &specific = is_atomic(later.kind) ? among_atomics : among_rma;
    uint64_t orders = 0;
    for (const Effect second : {reading, writing, sending}) {
        for (const Effect first : {reading, writing, sending}) {
            if (!has_effect(earlier.kind, first) || !has_effect(later.kind, second)) continue;
            if (length <= longest_ordered(*info.ep_attr, generic[second][first]))
                orders |= generic[second][first];
            if (is_atomic(earlier.kind) == is_atomic(later.kind)) orders |= specific[second][first];
        }
    }
    return (orders & info.tx_attr->msg_order) != 0;
}

} // namespace fake
