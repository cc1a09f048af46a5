#include "fake/pin.hpp"

#include "fake/contract.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace fake {
namespace {

uintptr_t page_size()
{
    return static_cast<uintptr_t>(getpagesize());
}

uintptr_t page_of(const void *address, size_t offset = 0)
{
    return (reinterpret_cast<uintptr_t>(address) + offset) / page_size();
}

void *start_of(uintptr_t page)
{
    return reinterpret_cast<void *>(page * page_size());
}

// A mapping is marked with the memory policy that it has in effect anyway; a new one lacks it.
bool mark(uintptr_t first_page, size_t pages)
{
    return syscall(SYS_mbind, start_of(first_page), pages * page_size(), MPOL_LOCAL, nullptr, 0L,
                   0L) == 0;
}

bool is_marked(uintptr_t page)
{
    int policy = MPOL_DEFAULT;
    (void)syscall(SYS_get_mempolicy, &policy, nullptr, 0L, start_of(page), long{MPOL_F_ADDR});
    return policy != MPOL_DEFAULT;
}

} // namespace

bool Pin::possible(void *base, size_t length, bool writable)
{
    const uintptr_t first = page_of(base);
    const uintptr_t last = page_of(base, length - 1);
    if (msync(start_of(first), (last - first + 1) * page_size(), MS_ASYNC) != 0) return false;
    const int advice = writable ? MADV_POPULATE_WRITE : MADV_POPULATE_READ;
    if (madvise(start_of(first), 0, advice) != 0) return true; // The kernel is too old to tell.
    return madvise(start_of(first), page_size(), advice) == 0 &&
           madvise(start_of(last), page_size(), advice) == 0;
}

Pin::Pin(void *base, size_t length)
    : first_page_(page_of(base)), seen_resident_(page_of(base, length - 1) - first_page_ + 1),
      marked_(mark(first_page_, seen_resident_.size()))
{
    check(base, length);
}

void Pin::check(const void *start, size_t length)
{
    if (seen_resident_.empty() || length == 0) return;
    const uintptr_t first = page_of(start);
    const uintptr_t last = page_of(start, length - 1);
    std::vector<unsigned char> resident(last - first + 1);
    require(mincore(start_of(first), resident.size() * page_size(), resident.data()) == 0,
            "memory at %p was unmapped under its registration", start);
    require(!marked_ || (is_marked(first) && is_marked(last)),
            "memory at %p was mapped anew under its registration", start);
    for (uintptr_t page = first; page <= last; ++page) {
        if ((resident[page - first] & 1) != 0) {
            seen_resident_[page - first_page_] = true;
        } else if (seen_resident_[page - first_page_]) {
            broken("the page at %p was given back under its registration", start_of(page));
        }
    }
}

} // namespace fake
