#include "device/driver.hpp"
#include "loader/cuda.hpp"

#include <cinttypes>
#include <map>

namespace ofishim::device {
namespace {

constexpr const char *kernel_ptx =
#include "device/kernel_ptx.inc"
    ;

const char *text_of(const cuda::Table &calls, cuda::Result result) noexcept
{
    const char *text = nullptr;
    return calls.error_text(result, &text) == cuda::success ? text : "an unknown error";
}

bool means_idle(cuda::Result result) noexcept
{
    return result == cuda::not_initialized || result == cuda::no_device ||
           result == cuda::stub_library;
}

void check(const cuda::Table &calls, cuda::Result result, int ordinal, const char *action)
{
    if (result == cuda::success) return;
    fail(result == cuda::out_of_memory ? OFISHIM_ERR_MEMORY : OFISHIM_ERR_DEVICE,
         "cannot %s on device %d: %s (CUDA error %d)", action, ordinal, text_of(calls, result),
         result);
}

class CudaContext final : public DriverContext {
public:
    CudaContext(const cuda::Table &calls, cuda::Context context, int ordinal)
        : calls_(calls), context_(context), ordinal_(ordinal)
    {
        require("load ofishim's kernel", calls.load_module, &module_, kernel_ptx);
        const cuda::Result found = attempt(calls.function, &kernel_, module_, "ofishim_move");
        if (found != cuda::success) attempt(calls.unload_module, module_);
        check(calls, found, ordinal, "find ofishim's kernel");
    }
    CudaContext(const CudaContext &) = delete;
    CudaContext &operator=(const CudaContext &) = delete;
    ~CudaContext() override { attempt(calls_.unload_module, module_); }

    uint64_t allocate(size_t length) override
    {
        cuda::Pointer address = 0;
        const cuda::Result result = attempt(calls_.allocate, &address, length);
        size_t unused = 0;
        size_t total = 0;
        if (result == cuda::out_of_memory &&
            attempt(calls_.memory_info, &unused, &total) == cuda::success) {
            fail(OFISHIM_ERR_MEMORY,
                 "cannot allocate %zu bytes on device %d: only %zu of its %zu bytes are free",
                 length, ordinal_, unused, total);
        }
        check(calls_, result, ordinal_, "allocate memory");
        return address;
    }
    void free(uint64_t address) noexcept override { attempt(calls_.free, address); }

    uint64_t end_of_piece(uint64_t address) override
    {
        cuda::Pointer start = 0;
        size_t length = 0;
        require("measure mapped memory", calls_.address_range, &start, &length, address);
        return start + length;
    }

    void *allocate_pinned(size_t length) override
    {
        void *memory = nullptr;
        require("pin host memory for transfers", calls_.allocate_host, &memory, length,
                unsigned{cuda::host_portable | cuda::host_mapped});
        return memory;
    }
    void free_pinned(void *memory) noexcept override { attempt(calls_.free_host, memory); }

    // Peers may be waiting, so its kernels go before the program's.
    Stream open_stream() override
    {
        int lowest = 0;
        int highest = 0;
        require("ask for the priorities of streams", calls_.priority_range, &lowest, &highest);
        cuda::Stream stream = nullptr;
        require("create a stream", calls_.create_stream, &stream,
                unsigned{cuda::stream_non_blocking}, highest);
        return stream;
    }
    void close_stream(Stream stream) noexcept override
    {
        attempt(calls_.destroy_stream, cuda::Stream(stream));
    }

    void copy(Stream stream, uint64_t to, uint64_t from, size_t length) override
    {
        require("start a copy", calls_.copy, to, from, length, cuda::Stream(stream));
    }
    void zero(Stream stream, uint64_t address, size_t length) override
    {
        require("zero memory", calls_.fill, address, uint8_t{0}, length, cuda::Stream(stream));
    }
    void launch(Stream stream, const Launch &launch, Grid blocks, Grid block) override
    {
        void *argument = const_cast<Launch *>(&launch);
        require("launch a kernel", calls_.launch, kernel_, blocks.x, blocks.y, blocks.z, block.x,
                block.y, block.z, 0U, cuda::Stream(stream), &argument, nullptr);
    }
    void wait(Stream stream) override
    {
        require("finish a transfer", calls_.synchronize, cuda::Stream(stream));
    }

    IpcHandle export_ipc(uint64_t start) override
    {
        cuda::IpcHandle handle{};
        require("share memory with other processes", calls_.export_ipc, &handle, start);
        return handle.bytes;
    }
    uint64_t open_ipc(const IpcHandle &handle) override
    {
        cuda::Pointer start = 0;
        require("map another process's memory", calls_.open_ipc, &start, cuda::IpcHandle{handle},
                unsigned{cuda::ipc_lazy_peer_access});
        return start;
    }
    void close_ipc(uint64_t start) noexcept override { attempt(calls_.close_ipc, start); }

    // Memory that was mapped with cuMemMap refuses this, so there the program must wait for its own
    // copies, as the manual asks. CU_CTX_SYNC_MEMOPS would cover it, but slows the whole context.
    void prepare_for_nic(uint64_t address) noexcept override
    {
        const unsigned on = 1;
        attempt(calls_.set_pointer_attribute, &on, cuda::pointer_sync_memops, address);
    }
    Descriptor export_dmabuf(uint64_t address, size_t length) override
    {
        int descriptor = -1;
        if (calls_.export_range == nullptr ||
            attempt(calls_.export_range, &descriptor, address, length, cuda::handle_dmabuf, 0ULL) !=
                cuda::success) {
            return {};
        }
        return {descriptor, "export device memory"};
    }

private:
    template <class Call, class... Arguments>
    cuda::Result attempt(Call call, Arguments... arguments) const noexcept
    {
        if (const cuda::Result pushed = calls_.push_context(context_); pushed != cuda::success)
            return pushed;
        // In the default mode, a graph that any thread is capturing forbids some of our calls, and
        // is spoilt by them. Our streams are never part of one.
        int mode = cuda::capture_relaxed;
        calls_.exchange_capture_mode(&mode);
        const cuda::Result result = call(arguments...);
        calls_.exchange_capture_mode(&mode);
        cuda::Context ours = nullptr;
        calls_.pop_context(&ours);
        return result;
    }
    template <class... Arguments> void require(const char *action, Arguments... arguments) const
    {
        check(calls_, attempt(arguments...), ordinal_, action);
    }

    const cuda::Table &calls_;
    cuda::Context context_;
    int ordinal_;
    cuda::Module module_ = nullptr;
    cuda::Function kernel_ = nullptr;
};

class CudaDriver final : public Driver {
public:
    explicit CudaDriver(const cuda::Table &calls) noexcept : calls_(calls) {}
    CudaDriver(const CudaDriver &) = delete;
    CudaDriver &operator=(const CudaDriver &) = delete;
    ~CudaDriver() override
    {
        for (const auto &[device, context] : retained_) {
            if (context != nullptr) calls_.release_primary(device);
        }
    }

    [[nodiscard]] State state() const noexcept override
    {
        int count = 0;
        const cuda::Result result = calls_.device_count(&count);
        if (result == cuda::success) return count != 0 ? State::started : State::idle;
        return means_idle(result) ? State::idle : State::failed;
    }

    [[nodiscard]] std::optional<Allocation> find(uint64_t address) const override
    {
        Allocation found;
        unsigned type = 0;
        unsigned managed = 0;
        unsigned mapped = 0;
        std::array attributes{cuda::pointer_memory_type, cuda::pointer_is_managed,
                              cuda::pointer_range_start, cuda::pointer_range_size,
                              cuda::pointer_buffer_id,   cuda::pointer_context,
                              cuda::pointer_ordinal,     cuda::pointer_mapped};
        std::array<void *, attributes.size()> values{&type,          &managed,  &found.start,
                                                     &found.length,  &found.id, &found.context,
                                                     &found.ordinal, &mapped};
        const cuda::Result result =
            calls_.pointer_attributes(attributes.size(), attributes.data(), values.data(), address);
        if (means_idle(result)) return {};
        if (result != cuda::success) {
            fail(OFISHIM_ERR_DEVICE,
                 "cannot use the memory at %#" PRIx64 ", because CUDA has failed or shut down in "
                 "this process: %s (CUDA error %d)",
                 address, text_of(calls_, result), result);
        }
        if (type != cuda::memory_type_device && managed == 0) return {};
        found.managed = managed != 0;
        found.mapped = mapped != 0;
        return found;
    }

    int start() override
    {
        int count = 0;
        cuda::Result result = calls_.init(0);
        if (result == cuda::success) result = calls_.device_count(&count);
        if (result != cuda::success && result != cuda::no_device) {
            fail(OFISHIM_ERR_UNSUPPORTED, "the CUDA driver cannot start: %s (CUDA error %d)",
                 text_of(calls_, result), result);
        }
        if (count == 0) {
            fail(OFISHIM_ERR_UNSUPPORTED,
                 "the CUDA driver finds no device; if this host has one, check "
                 "CUDA_VISIBLE_DEVICES and that the job asked for it");
        }
        return count;
    }

    Description describe(int ordinal) override
    {
        const int device = device_at(ordinal);
        std::array<char, 256> name{};
        size_t memory = 0;
        check(calls_, calls_.device_name(name.data(), name.size() - 1, device), ordinal,
              "read the name");
        check(calls_, calls_.device_memory(&memory, device), ordinal, "read the size of memory");
        return {name.data(), memory};
    }

    void *primary_context(int ordinal) override
    {
        const int device = device_at(ordinal);
        cuda::Context &context = retained_[device];
        if (context == nullptr)
            check(calls_, calls_.retain_primary(&context, device), ordinal, "open a context");
        return context;
    }

    std::unique_ptr<DriverContext> open(void *context, int ordinal) override
    {
        return std::make_unique<CudaContext>(calls_, cuda::Context(context), ordinal);
    }

private:
    [[nodiscard]] int device_at(int ordinal) const
    {
        int device = 0;
        check(calls_, calls_.device(&device, ordinal), ordinal, "work");
        return device;
    }

    const cuda::Table &calls_;
    std::map<int, cuda::Context> retained_;
};

} // namespace

std::unique_ptr<Driver> driver_if_loaded()
{
    const cuda::Table *calls = cuda::table_if_loaded();
    return calls == nullptr ? nullptr : std::make_unique<CudaDriver>(*calls);
}

std::unique_ptr<Driver> load_driver()
{
    return std::make_unique<CudaDriver>(cuda::load_table());
}

} // namespace ofishim::device
