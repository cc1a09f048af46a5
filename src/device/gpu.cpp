#include "device/gpu.hpp"

#include <algorithm>

namespace ofishim::device {

Gpu::Lease::Lease(Gpu &gpu) : gpu_(gpu)
{
    {
        const Lock lock(gpu.mutex_);
        if (!gpu.idle_.empty()) lane_.splice(lane_.end(), gpu.idle_, gpu.idle_.begin());
    }
    if (lane_.empty()) lane_.emplace_back(*gpu.context_);
}

Gpu::Lease::~Lease()
{
    // Work is left only when another failure is already on its way to the caller.
    const DeferredFailure waited([&] { lane_.front().wait(); });
    const Lock lock(gpu_.mutex_);
    Lanes &home = retired_ ? gpu_.retired_ : gpu_.idle_;
    home.splice(home.begin(), lane_);
}

Gpu::~Gpu()
{
    close_imports();
    for (const uint64_t address : allocations_) context_->free(address);
}

// The driver is called outside our lock: it may wait for the program's kernels.
uint64_t Gpu::allocate(size_t length)
{
    const uint64_t address = context_->allocate(length);
    try {
        const Lock lock(mutex_);
        return allocations_.emplace_back(address);
    } catch (...) {
        context_->free(address);
        throw;
    }
}

void Gpu::free(uint64_t address) noexcept
{
    if (forget(&Gpu::allocations_, address)) context_->free(address);
}

uint64_t Gpu::open_import(const IpcHandle &handle)
{
    const uint64_t start = context_->open_ipc(handle);
    try {
        const Lock lock(mutex_);
        return imports_.emplace_back(start);
    } catch (...) {
        context_->close_ipc(start);
        throw;
    }
}

void Gpu::close_import(uint64_t start) noexcept
{
    if (forget(&Gpu::imports_, start)) context_->close_ipc(start);
}

void Gpu::close_imports() noexcept
{
    const Lock lock(mutex_);
    for (const uint64_t start : std::exchange(imports_, {})) context_->close_ipc(start);
}

bool Gpu::forget(std::vector<uint64_t> Gpu::*list, uint64_t address) noexcept
{
    const Lock lock(mutex_);
    std::vector<uint64_t> &addresses = this->*list;
    const auto found = std::ranges::find(addresses, address);
    if (found == addresses.end()) return false;
    addresses.erase(found);
    return true;
}

} // namespace ofishim::device
