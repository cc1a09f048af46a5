// All that we ask of a vendor's driver. CUDA fills it, and ROCm or Level Zero could.
#pragma once

#include "base/descriptor.hpp"
#include "device/kernel.hpp"

#include <array>
#include <memory>
#include <optional>
#include <string>

namespace ofishim::device {

// What the driver knows of the allocation that holds an address. It may be a reservation of
// addresses, into which the program maps pieces of memory.
struct Allocation {
    uint64_t start = 0;
    uint64_t length = 0;
    uint64_t id = 0;         // Of the piece at that address. No later one has it.
    void *context = nullptr; // Null if any context of its device will do.
    int ordinal = 0;
    bool managed = false; // The CPU can use it too, and its pages move.
    bool mapped = false;  // That address has memory behind it.

    [[nodiscard]] bool holds(uint64_t address) const noexcept { return address - start < length; }
};

using IpcHandle = std::array<char, 64>;
using Stream = void *;

// One context on one device. Any thread may call it, and keeps its own current context. A failure
// is OFISHIM_ERR_MEMORY or OFISHIM_ERR_DEVICE.
class DriverContext {
public:
    virtual ~DriverContext() = default;

    virtual uint64_t allocate(size_t length) = 0;
    virtual void free(uint64_t address) noexcept = 0;
    // Where the piece of a reservation that is mapped at `address` ends.
    virtual uint64_t end_of_piece(uint64_t address) = 0;
    // Host memory that every device reaches by the same address.
    virtual void *allocate_pinned(size_t length) = 0;
    virtual void free_pinned(void *memory) noexcept = 0;

    // It does not wait for the program's streams.
    virtual Stream open_stream() = 0;
    virtual void close_stream(Stream stream) noexcept = 0;
    // These three only start the work.
    virtual void copy(Stream stream, uint64_t to, uint64_t from, size_t length) = 0;
    virtual void zero(Stream stream, uint64_t address, size_t length) = 0;
    virtual void launch(Stream stream, const Launch &launch, Grid blocks, Grid block) = 0;
    virtual void wait(Stream stream) = 0;

    // Of a whole allocation.
    virtual IpcHandle export_ipc(uint64_t start) = 0;
    virtual uint64_t open_ipc(const IpcHandle &handle) = 0;
    virtual void close_ipc(uint64_t start) noexcept = 0;
    // Keeps the program's own copies in order with a NIC's reads and writes.
    virtual void prepare_for_nic(uint64_t address) noexcept = 0;
    // Of whole pages. It is empty where the device offers none.
    virtual Descriptor export_dmabuf(uint64_t address, size_t length) = 0;
};

struct Description {
    std::string name;
    size_t memory;
};

class Driver {
public:
    virtual ~Driver() = default;

    // An idle driver has not been started or has no device, and so has allocated nothing.
    enum class State { idle, started, failed };

    // These two never start the driver. Host memory, pinned or not, has no Allocation.
    [[nodiscard]] virtual State state() const noexcept = 0;
    // Fails with OFISHIM_ERR_DEVICE if the driver no longer answers.
    [[nodiscard]] virtual std::optional<Allocation> find(uint64_t address) const = 0;

    // Starts it, and gives the number of devices. Fails with OFISHIM_ERR_UNSUPPORTED if it is 0.
    virtual int start() = 0;
    virtual Description describe(int ordinal) = 0;
    // The context that the vendor's runtime uses. It lasts at least as long as this object.
    virtual void *primary_context(int ordinal) = 0;
    virtual std::unique_ptr<DriverContext> open(void *context, int ordinal) = 0;
};

// The start of the driver's file name.
constexpr const char *driver_file = "libcuda.so";
// Null unless the process has loaded it.
std::unique_ptr<Driver> driver_if_loaded();
// Fails with OFISHIM_ERR_UNSUPPORTED.
std::unique_ptr<Driver> load_driver();

} // namespace ofishim::device
