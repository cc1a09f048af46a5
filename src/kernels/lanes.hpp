// The compiler's own vector types.
#pragma once

#include <cstddef>

namespace ofishim {

template <class T, size_t bytes> struct Lanes {
    typedef T Vector __attribute__((vector_size(bytes))); // NOLINT(modernize-use-using)
};

} // namespace ofishim
