// Describing providers: what fi_getinfo answers, and copies of it.
#pragma once

#include <rdma/fabric.h>

#include <memory>

namespace fake {

// The release that the fake claims to be.

struct InfoDeleter {
    void operator()(fi_info *list) const noexcept;
};
using Info = std::unique_ptr<fi_info, InfoDeleter>;

// Of one entry; null gives an empty one. Everything in it comes from malloc.
Info copy_info(const fi_info *original);
void replace_address(void *&address, size_t &length, const void *bytes, size_t new_length);

// Null when nothing matches.
Info find_offers(uint32_t version, uint64_t flags, const fi_info *hints);

} // namespace fake
