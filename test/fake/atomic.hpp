// Atomics as a NIC does them: atomic with each other, and with nothing that a CPU does.
#pragma once

#include "fake/packet.hpp"
#include "fake/profile.hpp"

namespace fake {

// 0 for a type that the fake lacks.
size_t element_size(fi_datatype type);

// Elements in one operation; 0 if the provider lacks it.
size_t atomic_limit(const Profile &profile, Kind kind, fi_datatype type, fi_op op);

// Returns what the target held before.
std::string apply_atomic(std::byte *target, const Packet &request);

} // namespace fake
