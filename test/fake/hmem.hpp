// FI_HMEM: the rules for device memory, which a NIC reaches through the fake CUDA driver.
#pragma once

#include <rdma/fi_domain.h>

#include <cstddef>

namespace fake {

struct Domain;

constexpr uint64_t dmabuf_flag = uint64_t{1} << 40;

bool is_device_memory(const void *start);
// Where the NIC reaches those bytes, of either kind.
std::byte *nic_view(const void *start, size_t length);
// The bytes that a registration names, having checked what it says of them.
iovec registered_range(const Domain &domain, const fi_mr_attr &attributes, uint64_t flags);

} // namespace fake
