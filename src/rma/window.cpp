#include "rma/window.hpp"

#include "base/random.hpp"
#include "collective/team.hpp"
#include "memory/shareable_heap.hpp"
#include "memory/system.hpp"

#include <algorithm>
#include <cinttypes>

namespace ofishim {
namespace {

// Asking the kernel what is free takes longer than allocating less than this.
constexpr size_t worth_checking = size_t{4} << 20;
constexpr size_t largest_part = PartTable::longest_part;

void note_fallback(const Engine &engine, const Error &error)
{
    engine.transport().options().log(
        OFISHIM_LOG_INFO, "device memory of this host is reached by messages: %s", error.what());
}

void require_own_atomics(const Engine &engine)
{
    if (engine.router().native_atomics())
        fail(OFISHIM_ERR_UNSUPPORTED,
             "peers can reach device memory only with OFISHIM_ATOMICS=auto");
}

} // namespace

std::unique_ptr<DeviceMemory> borrow_memory(Engine &engine, void *base, size_t length,
                                            std::optional<int> device, bool writable)
{
    const device::Location location = locate_exposed(engine.devices(), base, length, device);
    if (location.gpu == nullptr) {
        require_mapped(base, length, writable);
        return nullptr;
    }
    require_own_atomics(engine);
    return std::make_unique<DeviceMemory>(engine.devices(), location, base);
}

Window &Window::make(WindowServices services, const Group &group,
                     const std::function<MemoryRequest()> &describe)
{
    Window *window = nullptr;
    try {
        group.together_and_gather<PartInfo>([&] {
            window = &services.handles.make<Window>(services, group, describe());
            return std::pair(&window->own_, &window->infos_);
        });
        if (std::ranges::any_of(window->infos_, &PartInfo::postponed)) {
            group.together_and_gather<PartInfo>([&] {
                window->require_room_on_host();
                if (window->own_.postponed()) window->allocate(window->needs_no_pinning());
                return std::pair(&window->own_, &window->infos_);
            });
        }
        if (std::ranges::any_of(window->infos_, &PartInfo::on_device))
            window->share_device_memory();
        const DeferredFailure connected([&] { group.together([&] { window->connect(); }); });
        // A neighbour may have mapped it, and not yet let go.
        if (connected.failed() && window->device_) window->device_->quarantine();
        connected.raise();
        window->peers_may_write_ = true;
        return *window;
    } catch (...) {
        // The all-gather may have succeeded on others, who then use the window.
        if (window != nullptr && caught().status == OFISHIM_ERR_ALLGATHER) window->quarantine();
        services.handles.destroy(window);
        throw;
    }
}

void Window::free()
{
    const DeferredFailure quiet([&] {
        group_.together([&] {
            neighbours_devices_.clear(); // Before their owners free them.
            flush();
        });
    });
    const DeferredFailure alive([&] { require_alive(); });
    peers_may_write_ = false;
    if (quiet.failed()) quarantine();
    services_.handles.destroy(this);
    alive.raise();
    quiet.raise();
}

// Members that we have lost step with may still write to our part, which must not go to another
// window.
void Window::quarantine() noexcept
{
    if (allocation_) allocation_->quarantine();
    if (device_) device_->quarantine();
    peers_may_write_ = true;
}

void Window::require_alive() const
{
    if (device_) device_->require_alive();
}

void Window::abandon() noexcept
{
    const DeferredFailure flushed([&] { flush(); });
    const DeferredFailure marked([&] {
        const ProgressGuard guard(services_.engine.transport().mutex());
        services_.engine.target().mark_abandoned(own_.region);
        if (Rails *rails = services_.engine.transport().rails();
            rails != nullptr && own_.shareable())
            rails->keep_from_serving();
    });
    // Neighbours may still be storing to heap memory, which must not go to another window.
    if (!allocation_ && !(device_ && device_->is_allocated())) services_.handles.destroy(this);
}

Window::Window(WindowServices services, const Group &group, MemoryRequest request)
    : services_(services), group_(group), space_(services.engine, services.directory, this),
      request_(request), infos_(group.room<PartInfo>()),
      parts_(services.engine.transport().peers(), &unflushed_)
{
    Transport &transport = services.engine.transport();
    services.engine.devices().renew_watch();
    own_.token = transport.peers().self().address.token;
    own_.region = random_token();
    own_.length = request.length;
    if (request.length > PTRDIFF_MAX) {
        fail(OFISHIM_ERR_ARGUMENT, "the length is negative: %zd",
             static_cast<ssize_t>(request.length));
    }
    if (request.device) {
        require_own_atomics(services.engine);
        if (request.allocate || request.length == 0)
            gpu_ = &services.engine.devices().primary(*request.device);
    }
    if (request.dynamic) {
        if (services.engine.router().native_atomics())
            fail(OFISHIM_ERR_UNSUPPORTED, "a dynamic window needs OFISHIM_ATOMICS=auto");
        attached_.emplace();
        own_.length = largest_part;
    } else if (request.length != 0 && request.allocate && gpu_ != nullptr) {
        device_ = std::make_unique<DeviceMemory>(services.engine.devices(), *gpu_, request.length,
                                                 !request_.uninitialized);
        expose(reinterpret_cast<void *>(device_->address()));
    } else if (request.length != 0 && request.allocate) {
        reserve(request.length);
    } else if (request.length != 0) {
        device_ =
            borrow_memory(services.engine, request.base, request.length, request.device, true);
        if (device_) gpu_ = &device_->gpu();
        expose(request.base);
        offer_if_shareable();
    }
}

void Window::expose(void *base)
{
    own_.keys = exposed_
                    .emplace(services_.engine.transport(), base, own_.length,
                             ExposedMemory::Use::window, device_.get())
                    .keys();
    exposed_->warn_of_refusal();
    own_.base = reinterpret_cast<uint64_t>(base);
    own_.on_device = device_ ? 1 : 0;
}

void Window::offer_if_shareable()
{
    const ShareableHeap::Chunk *chunk = ShareableHeap::chunk_of(base(), own_.length);
    if (chunk == nullptr) return;
    ShareableHeap::of_process().note_window();
    services_.local_ranks.offer(chunk->secret, chunk->file);
    own_.chunk_secret = chunk->secret;
    own_.chunk_offset = chunk->offset_of(base());
    own_.chunk_is_kept = 1;
}

void Window::grant(const void *base, size_t length, bool writes) noexcept
{
    const auto start = reinterpret_cast<uint64_t>(base);
    services_.local_ranks.own_grants().add({own_.region, start, start + length, writes});
}

// Collective. Memory that the driver will not share is reached by messages.
void Window::share_device_memory()
{
    DeviceMemory::Share own{};
    group_.together([&] {
        shares_ = group_.room<DeviceMemory::Share>();
        try {
            if (device_ && services_.local_ranks.is_sharing()) own = device_->share();
        } catch (const Error &error) {
            note_fallback(services_.engine, error);
        }
    });
    group_.gather(own, shares_);
}

void Window::reserve(size_t length)
{
    if (request_.takes_spares() && services_.heap.has_spare_for(length)) return allocate();
    if (length >= worth_checking) {
        services_.heap.release_spares(Instant::max());
        memory_available_ = available_memory();
        if (length > memory_available_ / 2 / services_.heap.ranks_on_host()) {
            const ProgressGuard guard(services_.engine.transport().mutex());
            services_.engine.repeats().give_back();
            memory_available_ = available_memory();
        }
    }
    if (length > std::min<uint64_t>(memory_available_, largest_part)) {
        fail(OFISHIM_ERR_MEMORY,
             "cannot allocate %zu bytes: only %" PRIu64 " bytes of memory are available", length,
             std::min<uint64_t>(memory_available_, largest_part));
    }
    own_.heap_length = length;
    // Pinning takes the pages at once, so it waits until the needs of the whole host are known.
    if ((length < worth_checking && !request_.on_demand) || !services_.heap.pinned()) allocate();
}

// Pinning would take at once the pages that are to come by touch, and no NIC reaches this window.
bool Window::needs_no_pinning() const
{
    Engine &engine = services_.engine;
    const ProgressGuard guard(engine.transport().mutex());
    return request_.on_demand && !engine.router().native_atomics() &&
           std::ranges::all_of(infos_, [&](const PartInfo &info) LOCKED {
               const Peer *peer = engine.transport().peers().find(info.token);
               return info.token == own_.token || (peer != nullptr && peer->in_shared_memory);
           });
}

void Window::allocate(bool host_only)
{
    const Heap::Allocation &allocation =
        allocation_.emplace(services_.heap, own_.length, request_.takes_spares(), host_only);
    if (allocation.is_committed() && !request_.uninitialized)
        std::memset(allocation.data(), 0, own_.length);
    own_.chunk_secret = allocation.chunk_secret();
    own_.chunk_offset = allocation.offset();
    own_.chunk_is_kept = allocation.is_in_kept_chunk() ? 1 : 0;
    own_.keys = allocation.keys();
    own_.base = reinterpret_cast<uint64_t>(allocation.data());
}

void Window::connect()
{
    {
        const ProgressGuard guard(services_.engine.transport().mutex());
        open_parts();
    }
    if (exposed_ && !device_ && !own_.shareable()) grant(base(), own_.length, true);
    if (allocation_) {
        require_room_on_host();
        request_.on_demand ? allocation_->commit_on_demand()
                           : allocation_->commit(!request_.recycled);
    }
    if (!attached_) {
        for (size_t rank = 0; rank < parts_.size(); ++rank) map_part(rank);
        services_.directory.add(parts_);
    }
    infos_ = std::vector<PartInfo>();
    shares_ = std::vector<DeviceMemory::Share>();
    space_.set_parts(parts_);
    const ProgressGuard guard(services_.engine.transport().mutex());
    services_.engine.target().set_parts(parts_);
}

void Window::open_parts()
{
    Engine &engine = services_.engine;
    std::vector<Peer *> members(infos_.size());
    for (size_t rank = 0; rank < members.size(); ++rank) {
        members[rank] = engine.transport().peers().find(infos_[rank].token);
        if (members[rank] == nullptr)
            fail(OFISHIM_ERR_ARGUMENT, "rank %zu of the group is not a peer of this context", rank);
        if (auto neighbour = engine.transport().keep_neighbour(*members[rank]))
            mappings_.push_back(std::move(neighbour));
    }
    const Peer *highest = std::ranges::max(members, {}, &Peer::number);
    unflushed_.uses.resize(static_cast<size_t>(highest->number) + 1);
    own_.region = unflushed_.region = infos_.front().region;
    engine.flusher().add_window(unflushed_);
    parts_.start(own_.region, std::move(members));
    for (size_t rank = 0; rank < parts_.size(); ++rank) {
        const PartInfo &info = infos_[rank];
        // Shareable memory is registered for each window, so its keys are not its chunk's.
        const uint64_t keys_chunk = info.shareable() ? 0 : info.chunk_secret;
        parts_.set(rank, info.base, info.length,
                   engine.keys().add(parts_.peer(rank), keys_chunk, info.keys));
        if (info.on_device != 0) parts_.set_on_device(rank);
    }
    // A dynamic window's part is all the addresses that can be mapped.
    const uint64_t skipped = attached_ ? Attachments::lowest_address : 0;
    const Segment memory{.base = own_.base + skipped,
                         .length = own_.length - skipped,
                         .device = device_.get(),
                         .region = own_.region};
    engine.target().open({memory, true, attached_ ? &*attached_ : nullptr, request_.of_locks});
}

// Parts that each fit could together bring on the kernel's out-of-memory killer.
void Window::require_room_on_host() const
{
    Transport &transport = services_.engine.transport();
    const ProgressGuard guard(transport.mutex());
    uint64_t needed = 0;
    for (const PartInfo &info : infos_) {
        const Peer *peer = transport.peers().find(info.token);
        if (peer != nullptr && transport.is_on_this_host(*peer)) needed += info.heap_length;
    }
    if (needed > memory_available_) {
        fail(OFISHIM_ERR_MEMORY,
             "cannot allocate %" PRIu64 " bytes: the ranks of this host need %" PRIu64
             " in all, and only %" PRIu64 " bytes of memory are available",
             own_.length, needed, memory_available_);
    }
}

void Window::map_part(size_t rank)
{
    const PartInfo &info = infos_[rank];
    if (info.length == 0) return;
    if (info.on_device != 0) return map_device_part(rank);
    Segment part = parts_.at(rank);
    if (info.token == own_.token) {
        part.local = reinterpret_cast<std::byte *>(info.base);
    } else {
        auto chunk = info.chunk_secret == 0
                         ? nullptr
                         : services_.local_ranks.map(part.peer->number, info.chunk_secret,
                                                     info.chunk_is_kept != 0);
        if (!chunk || info.chunk_offset + info.length > chunk->size()) return;
        mappings_.push_back(chunk);
        part.local = chunk->data() + info.chunk_offset;
    }
    services_.engine.enable_shortcuts(part);
    part.stripes = services_.local_ranks.stripes(part.peer->number);
    parts_.set_mapped(rank, part);
}

void Window::map_device_part(size_t rank)
{
    Segment part = parts_.at(rank);
    part.stripes = services_.local_ranks.stripes(part.peer->number);
    try {
        if (infos_[rank].token == own_.token) {
            part.device = device_.get();
        } else if (gpu_ != nullptr && part.stripes != nullptr && shares_[rank].valid != 0) {
            part.device =
                &neighbours_devices_.emplace_back(services_.engine.devices(), *gpu_, shares_[rank]);
        }
    } catch (const Error &error) {
        note_fallback(services_.engine, error);
    }
    if (part.device != nullptr) parts_.set_mapped(rank, part);
}

Window::~Window()
{
    Engine &engine = services_.engine;
    services_.directory.remove(parts_);
    services_.local_ranks.own_grants().revoke(own_.region);
    // Its neighbours' mappings outlast the window, and the block outlasts the context.
    if (peers_may_write_ && own_.shareable())
        ShareableHeap::of_process().quarantine(base(), own_.length);
    const ProgressGuard guard(engine.transport().mutex());
    engine.target().close(own_.region);
    engine.flusher().remove_window(unflushed_);
    for (size_t rank = 0; rank < parts_.size(); ++rank)
        engine.keys().remove(parts_.peer(rank), parts_.at(rank).key);
}

// The team is never connected: a job may hold thousands of windows, and a connected team takes
// shared memory on each rank.
collective::Team &Window::team()
{
    if (team_) return *team_;
    std::vector<int> peers(parts_.size());
    for (size_t rank = 0; rank < peers.size(); ++rank) peers[rank] = parts_.peer(rank).number;
    team_ = std::make_unique<collective::Team>(services_.teams, peers, own_.region, IdleHook{});
    return *team_;
}

void Window::barrier()
{
    // The others must not be left waiting because our own flush failed.
    const DeferredFailure flushed([&] { flush(); });
    team().barrier();
    require_alive();
    flushed.raise();
}

Attachments &Window::attachments()
{
    if (!attached_) fail(OFISHIM_ERR_ARGUMENT, "the window is not dynamic");
    return *attached_;
}

void Window::attach(void *base, size_t length)
{
    Attachments &attached = attachments();
    std::unique_ptr<DeviceMemory> device;
    Attachments::Ranges read_only;
    try {
        if (length != 0) device = borrow_memory(services_.engine, base, length, {}, true);
    } catch (const Error &error) { // Nearly all memory is writable, and takes one look.
        if (error.status() != OFISHIM_ERR_ARGUMENT) throw;
        device = borrow_memory(services_.engine, base, length, {}, false);
        read_only = read_only_ranges(base, length);
    }
    const bool on_host = length != 0 && !device;
    const bool writable = read_only.empty();
    {
        const ProgressGuard guard(services_.engine.transport().mutex());
        attached.add(reinterpret_cast<uint64_t>(base), length, std::move(device),
                     std::move(read_only));
    }
    if (on_host) grant(base, length, writable);
}

void Window::detach(const void *base)
{
    Attachments &attached = attachments();
    services_.local_ranks.own_grants().revoke(own_.region, reinterpret_cast<uint64_t>(base));
    const ProgressGuard guard(services_.engine.transport().mutex());
    if (!attached.remove(reinterpret_cast<uint64_t>(base)))
        fail(OFISHIM_ERR_ARGUMENT, "nothing is attached at %p", base);
}

ofishim_reach Window::reach_of(const Segment &part) const noexcept
{
    if (part.local != nullptr || part.device != nullptr) return OFISHIM_REACH_MAPPED;
    const CrossMemory *memory = part.peer->in_shared_memory
                                    ? services_.local_ranks.cross_memory(part.peer->number)
                                    : nullptr;
    const bool reaches =
        memory != nullptr &&
        (attached_ ? memory->is_allowed()
                   : memory->reaches({part.region, part.base, part.base + part.length, true}));
    return reaches ? OFISHIM_REACH_CROSS_MEMORY : OFISHIM_REACH_NETWORK;
}

Segment Window::part(int rank) const
{
    space_.require_rank(rank);
    return parts_.at(static_cast<size_t>(rank));
}

} // namespace ofishim
