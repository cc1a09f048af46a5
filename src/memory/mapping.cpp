#include "memory/mapping.hpp"

#include "base/text.hpp"

#include <algorithm>
#include <cerrno>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

namespace ofishim {
namespace {

std::byte *map(size_t length, int flags, int file, size_t offset = 0, void *hint = nullptr)
{
    void *start =
        mmap(hint, length, PROT_READ | PROT_WRITE, flags, file, static_cast<off_t>(offset));
    if (start == MAP_FAILED) {
        fail(OFISHIM_ERR_MEMORY, "cannot map %zu bytes: %s; check `ulimit -v`", length,
             errno_text(errno).c_str());
    }
    return static_cast<std::byte *>(start);
}

// A huge page is mapped as one only at an address that is aligned as its offset is. Null lets the
// kernel choose.
void *aligned_place(size_t length, size_t offset)
{
    if (length < huge_page || offset != 0) return nullptr;
    void *room = mmap(nullptr, length + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) return nullptr;
    munmap(room, length + huge_page);
    return reinterpret_cast<void *>((reinterpret_cast<size_t>(room) + huge_page) & -huge_page);
}

} // namespace

size_t page_size() noexcept
{
    return static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

size_t size_of(const Descriptor &file)
{
    struct stat status {};
    if (fstat(file.get(), &status) != 0) fail_system("measure shared memory");
    return static_cast<size_t>(status.st_size);
}

size_t largest_file() noexcept
{
    rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    return limit.rlim_cur;
}

Descriptor create_memory_file(size_t length, const char *name)
{
    // Growing past this limit raises a signal, not only an error.
    if (length > largest_file()) {
        fail(OFISHIM_ERR_MEMORY, "cannot create %zu bytes of shared memory: raise `ulimit -f`",
             length);
    }
    Descriptor file(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), "create shared memory");
    if (ftruncate(file.get(), static_cast<off_t>(length)) != 0) {
        fail(OFISHIM_ERR_MEMORY, "cannot create %zu bytes of shared memory: %s", length,
             errno_text(errno).c_str());
    }
    fcntl(file.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW);
    return file;
}

void commit_pages(const Descriptor &file, size_t offset, size_t length)
{
    // An interrupted fallocate() is rolled back, so under a fast profiling timer a long one never
    // ends.
    size_t step = size_t{16} << 20;
    for (size_t done = 0; done < length;) {
        const size_t part = std::min(step, length - done);
        if (fallocate(file.get(), 0, static_cast<off_t>(offset + done), static_cast<off_t>(part)) ==
            0) {
            done += part;
        } else if (errno == EINTR) {
            step = std::max(step / 2, page_size());
        } else if (errno == EOPNOTSUPP) {
            return;
        } else {
            fail(OFISHIM_ERR_MEMORY, "cannot get %zu bytes of memory: %s", length,
                 errno_text(errno).c_str());
        }
    }
}

// MADV_COLLAPSE, of Linux 6.1, works whatever `shmem_enabled` says short of "deny". It fills the
// holes of a range that has at least one page.
void commit_huge_pages(const Descriptor &file, const Mapping &whole, size_t offset,
                       size_t length) noexcept
{
    constexpr int collapse = 25;
    constexpr size_t step = 32 * huge_page; // Each call interrupts every core.
    const size_t end = (offset + length) & -huge_page;
    for (size_t start = (offset + huge_page - 1) & -huge_page; start < end; start += step) {
        const size_t part = std::min(step, end - start);
        for (size_t page = start; page < start + part; page += huge_page)
            (void)fallocate(file.get(), 0, static_cast<off_t>(page), 1);
        if (madvise(whole.data() + start, part, collapse) != 0) return;
    }
}

Mapping::Mapping(size_t length) : data_(map(length, MAP_PRIVATE | MAP_ANONYMOUS, -1)), size_(length)
{
}

Mapping::Mapping(const Descriptor &file) : Mapping(file, 0, size_of(file)) {}

Mapping::Mapping(const Descriptor &file, size_t offset, size_t length) : size_(length)
{
    if (offset + length > size_of(file)) fail(OFISHIM_ERR_PEER, "its shared memory is too short");
    data_ = map(length, MAP_SHARED, file.get(), offset, aligned_place(length, offset));
    // A core dump would fill in every hole, once for each rank of the host.
    madvise(data_, size_, MADV_DONTDUMP);
}

Mapping::~Mapping()
{
    if (!is_part_) munmap(data_, size_);
}

} // namespace ofishim
