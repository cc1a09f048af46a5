#include "fake/hmem.hpp"

#include "fake/domain.hpp"
#include "fake_cuda/fake_cuda.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

namespace fake {
namespace {

struct Dmabuf {
    int descriptor;
    uint64_t offset;
    size_t length;
    std::byte *start;
};

// Tests load the fake driver into the global scope.
struct fake_cuda_view view_of(const void *start, size_t length)
{
    static decltype(&fake_cuda_view) view = nullptr;
    if (view == nullptr)
        view = reinterpret_cast<decltype(view)>(dlsym(RTLD_DEFAULT, "fake_cuda_view"));
    return view != nullptr ? view(start, length) : decltype(view(start, length)){};
}

} // namespace

bool is_device_memory(const void *start)
{
    return view_of(start, 1).bytes != nullptr;
}

std::byte *nic_view(const void *start, size_t length)
{
    void *bytes = view_of(start, length).bytes;
    return static_cast<std::byte *>(bytes != nullptr ? bytes : const_cast<void *>(start));
}

iovec registered_range(const Domain &domain, const fi_mr_attr &attributes, uint64_t flags)
{
    iovec range = *attributes.mr_iov;
    if ((flags & dmabuf_flag) != 0) {
        const auto &dmabuf = *reinterpret_cast<const Dmabuf *>(attributes.mr_iov);
        require(library_version() >= FI_VERSION(1, 20), "FI_MR_DMABUF needs libfabric 1.20");
        require(
            fcntl(dmabuf.descriptor, F_GETFD) >= 0 &&
                reinterpret_cast<uintptr_t>(dmabuf.start) % static_cast<size_t>(getpagesize()) == 0,
            "a dmabuf needs an open descriptor, and starts at a page");
        range = {dmabuf.start + dmabuf.offset, dmabuf.length};
    }
    const auto view = view_of(range.iov_base, range.iov_len);
    require((view.bytes != nullptr) == (attributes.iface == FI_HMEM_CUDA),
            "a registration names the wrong kind of memory");
    if (view.bytes == nullptr) return range;
    require((domain.info->caps & FI_HMEM) != 0, "device memory was registered without FI_HMEM");
    require(attributes.device.cuda == view.ordinal, "a registration names the wrong device");
    require(view.synchronous != 0, "device memory was registered without SYNC_MEMOPS");
    return range;
}

} // namespace fake
