// The public form of a region's key.
#pragma once

#include "memory/exposed_memory.hpp"
#include "rma/witnesses.hpp"

#include <ofishim/region.h>

namespace ofishim {

struct Key {
    uint64_t owner;  // The token of its context.
    uint64_t region; // Its random name there.
    uint64_t base;
    uint64_t length;
    uint64_t native_atomics; // Owner and importer must have the same setting.
    RemoteKeys keys;
    uint64_t read_only = 0; // A key of release 1.0 has zeros from here on.
    uint64_t on_device = 0;
    Witness witness{}; // A key of release 1.1 has zeros here too.
};

ofishim_key encode(const Key &key) noexcept;
// Trusts none of the bytes. Fails with OFISHIM_ERR_ARGUMENT.
Key decode(const ofishim_key &bytes);

} // namespace ofishim
