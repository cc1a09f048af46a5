// One driver context that holds memory of interest, and what we have made in it.
#pragma once

#include "base/mutex.hpp"
#include "device/lane.hpp"

#include <list>
#include <vector>

namespace ofishim::device {

class Gpu {
    using Lanes = std::list<Lane>;

public:
    // A lane for one transfer. Nothing is left running on it afterwards.
    class Lease {
    public:
        explicit Lease(Gpu &gpu);
        Lease(const Lease &) = delete;
        Lease &operator=(const Lease &) = delete;
        ~Lease();

        Lane *operator->() noexcept { return &lane_.front(); }
        // A provider may still write to its slots, so nobody gets it again.
        void retire() noexcept { retired_ = true; }

    private:
        Gpu &gpu_;
        Lanes lane_;
        bool retired_ = false;
    };

    Gpu(std::unique_ptr<DriverContext> context, int ordinal) noexcept
        : context_(std::move(context)), ordinal_(ordinal)
    {
    }
    Gpu(const Gpu &) = delete;
    Gpu &operator=(const Gpu &) = delete;
    ~Gpu();

    [[nodiscard]] DriverContext &context() const noexcept { return *context_; }
    [[nodiscard]] int ordinal() const noexcept { return ordinal_; }

    // What is not freed or closed goes with this object.
    uint64_t allocate(size_t length);
    void free(uint64_t address) noexcept;
    uint64_t open_import(const IpcHandle &handle);
    void close_import(uint64_t start) noexcept; // Ignores one that is closed.
    void close_imports() noexcept;

private:
    bool forget(std::vector<uint64_t> Gpu::*list, uint64_t address) noexcept;

    std::unique_ptr<DriverContext> context_;
    int ordinal_;
    Mutex mutex_;
    Lanes idle_ GUARDED_BY(mutex_);
    Lanes retired_ GUARDED_BY(mutex_);
    std::vector<uint64_t> allocations_ GUARDED_BY(mutex_);
    std::vector<uint64_t> imports_ GUARDED_BY(mutex_); // One may be open several times.
};

} // namespace ofishim::device
