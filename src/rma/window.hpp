// A window: one part for each member of a group, made and freed collectively.
#pragma once

#include "base/group.hpp"
#include "base/handle_registry.hpp"
#include "memory/heap.hpp"
#include "rma/target_map.hpp"

namespace ofishim {

namespace collective {
class Team;
struct TeamServices;
} // namespace collective

// The parts of a context that windows and regions are built on.
struct WindowServices {
    Engine &engine;
    Directory &directory;
    Heap &heap;
    LocalRanks &local_ranks;
    HandleRegistry &handles;
    collective::TeamServices &teams;
};

struct MemoryRequest {
    void *base; // The caller's memory, unless `allocate`.
    size_t length;
    bool allocate;
    bool uninitialized = false; // This and the next two are the flags of an allocation.
    bool on_demand = false;
    bool recycled = false;
    bool dynamic = false;  // Memory is attached later.
    bool of_locks = false; // It still serves a rank that has lost a lock, to release the others.
    std::optional<int> device{}; // The device that the options name.

    [[nodiscard]] bool takes_spares() const noexcept { return uninitialized || recycled; }
};

// The caller's memory, checked, if it is on a device; null if it is the host's.
std::unique_ptr<DeviceMemory> borrow_memory(Engine &engine, void *base, size_t length,
                                            std::optional<int> device, bool writable);

class Window {
public:
    // Both collective. `describe` gives this rank's part, or fails for all the group.
    static Window &make(WindowServices services, const Group &group,
                        const std::function<MemoryRequest()> &describe);
    void free();
    void abandon() noexcept;

    // Only reserves this rank's part: use make().
    Window(WindowServices services, const Group &group, MemoryRequest request);
    Window(const Window &) = delete;
    Window &operator=(const Window &) = delete;
    // Nobody may be using it any more.
    ~Window();

    [[nodiscard]] TargetMap &space() noexcept { return space_; }
    [[nodiscard]] const Group &group() const noexcept { return group_; }
    [[nodiscard]] const PartTable &parts() const noexcept { return parts_; }
    [[nodiscard]] Segment part(int rank) const;
    [[nodiscard]] ofishim_reach reach_of(const Segment &part) const noexcept;
    [[nodiscard]] void *base() const noexcept
    {
        return attached_ ? nullptr : reinterpret_cast<void *>(own_.base);
    }

    void flush() { services_.engine.flusher().flush_window(unflushed_); }
    [[nodiscard]] FlushSet &unflushed() noexcept { return unflushed_; }
    void barrier();

    // Of a dynamic window.
    void attach(void *base, size_t length);
    void detach(const void *base);

private:
    // What the members gather about each other's parts.
    struct PartInfo {
        uint64_t token;  // Of the member's context.
        uint64_t region; // Every member takes the first member's as the window's name.
        uint64_t base;
        uint64_t length;
        uint64_t heap_length;  // 0 for the caller's own memory.
        uint64_t chunk_secret; // 0 unless the part is in the heap by now, or is shareable.
        uint64_t chunk_offset;
        uint32_t chunk_is_kept;
        uint32_t on_device;
        RemoteKeys keys;

        [[nodiscard]] bool shareable() const noexcept
        {
            return heap_length == 0 && chunk_secret != 0;
        }
        [[nodiscard]] bool postponed() const noexcept
        {
            return heap_length != 0 && chunk_secret == 0;
        }
    };

    Attachments &attachments();
    void reserve(size_t length);
    [[nodiscard]] bool needs_no_pinning() const;
    void allocate(bool host_only = false);
    void expose(void *base);
    void offer_if_shareable();
    void grant(const void *base, size_t length, bool writes) noexcept;
    void share_device_memory();
    void require_alive() const;
    collective::Team &team();
    void connect();
    void quarantine() noexcept;
    void require_room_on_host() const;
    void open_parts() LOCKED;
    void map_part(size_t rank);
    void map_device_part(size_t rank);

    WindowServices services_;
    Group group_;
    TargetMap space_;
    std::optional<Heap::Allocation> allocation_;
    device::Gpu *gpu_ = nullptr; // Null unless this rank's part, even if empty, is on a device.
    std::unique_ptr<DeviceMemory> device_;
    std::vector<DeviceMemory::Share> shares_;
    std::list<DeviceMemory> neighbours_devices_;
    std::optional<ExposedMemory> exposed_;
    std::optional<Attachments> attached_;
    uint64_t memory_available_ = UINT64_MAX; // Before any member took its part.
    MemoryRequest request_;
    bool peers_may_write_ = false; // From when it is made until all have agreed to free it.
    PartInfo own_{};
    std::vector<PartInfo> infos_;
    FlushSet unflushed_;
    PartTable parts_;
    std::vector<std::shared_ptr<void>> mappings_; // What keeps the neighbours' memory mapped.
    std::unique_ptr<collective::Team> team_;      // Null until the first barrier.
};

} // namespace ofishim
