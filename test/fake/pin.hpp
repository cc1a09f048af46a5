// Noticing that the pages under a registration were replaced, which leaves a NIC on the old ones.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace fake {

class Pin {
public:
    // Whether the range is mapped, and writable if it must be. Only its ends are tried.
    static bool possible(void *base, size_t length, bool writable);

    Pin() = default; // Of a provider that follows the address, not the pages.
    Pin(void *base, size_t length);

    // Reports a page of this part that was unmapped, mapped anew or given back to the kernel.
    void check(const void *start, size_t length);

private:
    uintptr_t first_page_ = 0;
    std::vector<bool> seen_resident_;
    bool marked_ = false;
};

} // namespace fake
