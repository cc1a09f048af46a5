// ARMCI's allocations and local copies.
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

namespace {

size_t size_of(armci_size_t bytes)
{
    return not_negative(bytes, "the size of an allocation");
}

// Calls `visit` with the start of each row, in order.
template <class Visit> void each_row(char *start, const Levels &shape, size_t levels, Visit &visit)
{
    if (levels == 0) return visit(start);
    const ofishim_level &level = shape[levels - 1];
    for (size_t index = 0; index < level.count; ++index) {
        each_row(start + index * level.local_stride, shape, levels - 1, visit);
    }
}

void copy_rows(void *strided, int levels, const int *strides, const int *count, char *packed,
               bool to_packed)
{
    Levels shape{};
    const size_t width = describe_levels(shape, strides, strides, count, levels);
    auto copy = [&](char *row) {
        std::memcpy(to_packed ? packed : row, to_packed ? row : packed, width);
        packed += width;
    };
    each_row(static_cast<char *>(strided), shape, static_cast<size_t>(levels), copy);
}

} // namespace

int PARMCI_Malloc(void **bases, armci_size_t bytes)
{
    session().allocations().allocate(session().implied_group(), size_of(bytes), bases);
    return 0;
}
PROFILED(Malloc);

int PARMCI_Malloc_group(void **bases, armci_size_t bytes, ARMCI_Group *group)
{
    session().allocations().allocate(session().group(group_id(group)), size_of(bytes), bases);
    return 0;
}
PROFILED(Malloc_group);

// The device is a hint about the kind of host memory, which the originals too ignore by default.
int PARMCI_Malloc_memdev(void **bases, armci_size_t bytes, const char * /*device*/)
{
    return PARMCI_Malloc(bases, bytes);
}
PROFILED(Malloc_memdev);

int PARMCI_Malloc_group_memdev(void **bases, armci_size_t bytes, ARMCI_Group *group,
                               const char * /*device*/)
{
    return PARMCI_Malloc_group(bases, bytes, group);
}
PROFILED(Malloc_group_memdev);

int PARMCI_Free(void *base)
{
    Allocations &allocations = session().allocations();
    allocations.free(*allocations.group_of(base, session().implied_group()), base);
    return 0;
}
PROFILED(Free);

int PARMCI_Free_group(void *base, ARMCI_Group *group)
{
    session().allocations().free(*session().group(group_id(group)), base);
    return 0;
}
PROFILED(Free_group);

int PARMCI_Free_memdev(void *base)
{
    return PARMCI_Free(base);
}
PROFILED(Free_memdev);

void *PARMCI_Malloc_local(armci_size_t bytes)
{
    return allocate_local(size_of(bytes));
}
PROFILED(Malloc_local);

int PARMCI_Free_local(void *base)
{
    std::free(base);
    return 0;
}
PROFILED(Free_local);

// The heap grows on demand, and Global Arrays enforces its own limit.
void ARMCI_Set_shm_limit(unsigned long /*bytes*/) {}

// Returning 1 would promise that a neighbour's addresses are valid here, which they are not.
int ARMCI_Uses_shm()
{
    return 0;
}

int ARMCI_Uses_shm_grp(ARMCI_Group * /*group*/)
{
    return 0;
}

void PARMCI_Copy(void *src, void *dst, int bytes)
{
    std::memmove(dst, src, not_negative(bytes, "the count of bytes to copy"));
}
PROFILED(Copy);

void armci_write_strided(void *strided, int levels, int *strides, int *count, char *packed)
{
    copy_rows(strided, levels, strides, count, packed, true);
}

void armci_read_strided(void *strided, int levels, int *strides, int *count, char *packed)
{
    copy_rows(strided, levels, strides, count, packed, false);
}
