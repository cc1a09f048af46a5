#include "loader/layout.hpp"

#include <cstdlib>
#include <cstring>

namespace ofishim {
namespace {

constexpr size_t room_for_future_members = 256;

template <class Attr> bool grow(Attr *&attr, size_t from, size_t to, const Attr *model)
{
    if (attr == nullptr) return true;
    const size_t size = to + room_for_future_members;
    // The library releases it with free().
    auto *bytes = static_cast<std::byte *>(std::realloc(attr, size));
    if (bytes == nullptr) return false;
    std::memset(bytes + from, 0, size - from);
    if (model != nullptr) {
        std::memcpy(bytes + from, reinterpret_cast<const std::byte *>(model) + from, to - from);
    }
    attr = reinterpret_cast<Attr *>(bytes);
    return true;
}

} // namespace

const AbiLayout &layout_of(uint32_t header_version) noexcept
{
    const AbiLayout *found = layouts.data();
    for (const AbiLayout &layout : layouts) {
        if (layout.since <= header_version) found = &layout;
    }
    return *found;
}

bool widen(fi_info &info, const AbiLayout &from, const AbiLayout &to, const fi_info *model) noexcept
{
    return grow(info.domain_attr, from.domain_attr, to.domain_attr,
                model != nullptr ? model->domain_attr : nullptr) &&
           grow(info.ep_attr, from.ep_attr, to.ep_attr,
                model != nullptr ? model->ep_attr : nullptr);
}

} // namespace ofishim
