#include "dropin/mpi/window.hpp"

#include "dropin/mpi/info.hpp"

#include <strings.h>

namespace ofishim::mpi {
namespace {

// Any number is honoured. As with other hints, a value that makes no sense is ignored.
MPI_Aint alignment_in(MPI_Info info)
{
    constexpr long long library_gives = 64;
    constexpr long long largest = 1LL << 40;
    const long long asked =
        std::strtoll(hint(info, "mpi_minimum_memory_alignment").c_str(), nullptr, 10);
    return asked <= 0 || asked > largest || library_gives % asked == 0
               ? 1
               : std::lcm(asked, library_gives);
}

uint64_t bytes_to_align(uint64_t address, MPI_Aint alignment)
{
    const auto unit = static_cast<uint64_t>(alignment);
    return (unit - address % unit) % unit;
}

} // namespace

Window::Window(const WindowRequest &request, std::shared_ptr<Team> team)
    : team_(std::move(team)), epochs_(*team_), base_(request.base), size_(request.size),
      unit_(request.unit), flavor_(request.flavor), short_unit_(static_cast<int>(request.unit))
{
    const bool shared = flavor_ == MPI_WIN_FLAVOR_SHARED;
    const bool may_have_gaps =
        !shared || strcasecmp(hint(request.info, "alloc_shared_noncontig").c_str(), "true") == 0;
    const PartRequest own{size_, unit_, may_have_gaps ? 1 : 0,
                          allocates() && size_ != 0 ? alignment_in(request.info) : 1,
                          team_->has_spoilt_spare() ? 1 : 0};
    std::vector<PartRequest> requests(team_->size());
    check(ofishim_team_allgather(team_->handle(), &own, requests.data(), sizeof own));
    if (std::ranges::any_of(requests,
                            [&](const PartRequest &part) { return part.unit != unit_; })) {
        for (const PartRequest &part : requests) units_.push_back(part.unit);
    }
    const ofishim_status status = allocates() ? allocate_memory(requests) : borrow_memory();
    if (status != OFISHIM_OK) {
        const std::string cause = status == OFISHIM_ERR_UNSUPPORTED
                                      ? "its ranks cannot all map each other's memory"
                                      : ofishim_last_error();
        // A lost rank would hang the MPI's own function too, and has broken the team.
        if (status == OFISHIM_ERR_ALLGATHER) throw Failure(MPI_ERR_OTHER, cause.c_str());
        free_memory();
        throw Unservable{cause};
    }
    const bool may_refuse = flavor_ == MPI_WIN_FLAVOR_DYNAMIC || (!allocates() && !places_.empty());
    const bool spoilt = std::ranges::any_of(requests, &PartRequest::has_spoilt_spare);
    epochs_.begin({memory_, in_one_part_, may_refuse}, team_->lend_synchronisers(spoilt));
}

ofishim_status Window::borrow_memory()
{
    const ofishim_group members = ofishim_team_group(team_->handle());
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC)
        return ofishim_window_create_dynamic(team_->context(), &members, &memory_);
    const ofishim_status status = ofishim_window_create(
        team_->context(), &members, base_, static_cast<size_t>(size_), nullptr, &memory_);
    return status == OFISHIM_ERR_ARGUMENT ? borrow_read_only_memory() : status;
}

// Only a dynamic window of the library's takes pages that are not writable.
ofishim_status Window::borrow_read_only_memory()
{
    const ofishim_group members = ofishim_team_group(team_->handle());
    const ofishim_status status =
        ofishim_window_create_dynamic(team_->context(), &members, &memory_);
    if (status != OFISHIM_OK) return status;
    const Place own{reinterpret_cast<uintptr_t>(base_), static_cast<uint64_t>(size_)};
    const bool refused = ofishim_window_attach(memory_, base_, own.length) != OFISHIM_OK;
    places_.resize(team_->size());
    check(ofishim_team_allgather(team_->handle(), &own, places_.data(), sizeof own));
    if (team_->holds_anywhere(refused)) {
        free_memory();
        throw Unservable{"its memory is not all mapped for reading"};
    }
    return OFISHIM_OK;
}

ofishim_status Window::allocate_memory(const std::vector<PartRequest> &requests)
{
    in_one_part_ = !std::ranges::all_of(requests, &PartRequest::may_have_gaps);
    const ofishim_status status =
        in_one_part_ ? allocate_together(requests) : allocate_apart(requests);
    if (status != OFISHIM_OK) return status;
    if (flavor_ == MPI_WIN_FLAVOR_SHARED && !is_mapped_everywhere()) return OFISHIM_ERR_UNSUPPORTED;
    base_ = shared_part(team_->rank()).base;
    return OFISHIM_OK;
}

// Programs count on MPI's memory holding zeros, on its costing nothing until they touch it, and on
// its then lying near the rank that did. For a small window of one rank's speed matters more, and
// clearing a freed window's pages is several times faster than touching new ones.
ofishim_status Window::allocate_part(uint64_t length)
{
    constexpr uint64_t large = uint64_t{32} << 20;
    const bool on_demand = flavor_ == MPI_WIN_FLAVOR_SHARED || length > large;
    const ofishim_memory_options options{sizeof options, OFISHIM_MEMORY_HOST, 0,
                                         on_demand ? OFISHIM_MEMORY_ON_DEMAND
                                                   : OFISHIM_MEMORY_RECYCLED};
    const ofishim_group members = ofishim_team_group(team_->handle());
    return ofishim_window_allocate(team_->context(), &members, length, &options, &memory_);
}

ofishim_status Window::allocate_apart(const std::vector<PartRequest> &requests)
{
    const MPI_Aint slack = requests[static_cast<size_t>(team_->rank())].alignment - 1;
    const ofishim_status status =
        allocate_part(static_cast<uint64_t>(size_) + static_cast<uint64_t>(slack));
    if (status != OFISHIM_OK ||
        std::ranges::max(requests, {}, &PartRequest::alignment).alignment == 1)
        return status;
    for (const PartRequest &part : requests) {
        const uint64_t address = library_part(static_cast<int>(places_.size())).address;
        places_.push_back(
            {bytes_to_align(address, part.alignment), static_cast<uint64_t>(part.size)});
    }
    return OFISHIM_OK;
}

// Without gaps only the first rank that has any bytes can be aligned, where it has them mapped.
ofishim_status Window::allocate_together(const std::vector<PartRequest> &requests)
{
    uint64_t total = 0;
    for (const PartRequest &part : requests) {
        places_.push_back({total, static_cast<uint64_t>(part.size)});
        total += places_.back().length;
    }
    const auto first = std::ranges::find_if(requests, &PartRequest::size);
    const MPI_Aint alignment = first != requests.end() ? first->alignment : 1;
    const ofishim_status status =
        allocate_part(team_->rank() == 0 ? total + static_cast<uint64_t>(alignment - 1) : 0);
    if (status != OFISHIM_OK || alignment == 1) return status;
    uint64_t padding =
        bytes_to_align(reinterpret_cast<uintptr_t>(library_part(0).local), alignment);
    check(ofishim_team_broadcast(team_->handle(), &padding, sizeof padding,
                                 static_cast<int>(first - requests.begin())));
    for (Place &place : places_) place.start += padding;
    return OFISHIM_OK;
}

// Collective.
bool Window::is_mapped_everywhere() const
{
    bool unmapped = false;
    for (int rank = 0; rank < static_cast<int>(team_->size()); ++rank) {
        const ofishim_window_part part = library_part(rank);
        if (part.length != 0 && part.local == nullptr) unmapped = true;
    }
    return !team_->holds_anywhere(unmapped);
}

// Freeing the library's window is a barrier too, and leaves the program's own memory alone.
void Window::quiesce()
{
    allocates() ? check(ofishim_team_barrier(team_->handle())) : free_memory();
}

void Window::free()
{
    free_memory();
    team_->take_back(epochs_.end());
    close_unused_contexts(team_->group(), false);
}

void Window::free_memory()
{
    epochs_.forget_memory();
    check(ofishim_window_free(std::exchange(memory_, nullptr)));
}

ofishim_window_part Window::library_part(int rank) const
{
    ofishim_window_part part{};
    part.struct_size = sizeof part;
    check(ofishim_window_get_part(memory_, rank, &part));
    return part;
}

Window::Place Window::place_of_rank(int rank) const
{
    return places_.empty() ? Place{0, library_part(rank).length}
                           : places_[static_cast<size_t>(rank)];
}

Window::Part Window::shared_part(int rank) const
{
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "the window is dynamic");
    if (rank == MPI_PROC_NULL) {
        for (int next = 0; next < static_cast<int>(team_->size()); ++next) {
            if (place_of_rank(next).length != 0) return shared_part(next);
        }
        return {nullptr, 0, unit_};
    }
    require_rank(rank);
    if (flavor_ == MPI_WIN_FLAVOR_CREATE && !places_.empty() && rank == team_->rank())
        return {base_, size_, unit_};
    const ofishim_window_part part = library_part(in_one_part_ ? 0 : rank);
    if (part.local == nullptr) return {nullptr, 0, unit_of(rank)};
    const Place place = place_of_rank(rank);
    return {static_cast<std::byte *>(part.local) + place.start, static_cast<MPI_Aint>(place.length),
            unit_of(rank)};
}

void Window::attach(void *base, MPI_Aint size)
{
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC)
        return fail_unless_open_mpi(MPI_ERR_RMA_FLAVOR, "the window is not dynamic");
    if (size < 0) fail(MPI_ERR_SIZE, "the size %ld is negative", size);
    const Lock lock(attachments_mutex_);
    const auto *start = static_cast<const std::byte *>(base);
    // What was detached there may have been memory of another kind.
    std::erase_if(detached_, [&](const auto &old) {
        const bool overlaps =
            old.first == start || (old.first < start + size && start < old.first + old.second);
        if (overlaps) (void)ofishim_window_detach(memory_, old.first);
        return overlaps;
    });
    if (ofishim_window_attach(memory_, base, static_cast<size_t>(size)) != OFISHIM_OK)
        throw Failure(MPI_ERR_RMA_ATTACH, ofishim_last_error());
    attached_.emplace(start, size);
}

// Both families let a program detach what is not attached. They also go on serving what it
// detaches, and PETSc counts on that: it detaches first, and only then waits for its peers.
void Window::detach(const void *base)
{
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC)
        return fail_unless_open_mpi(MPI_ERR_RMA_FLAVOR, "the window is not dynamic");
    constexpr size_t most_detached = 16;
    const Lock lock(attachments_mutex_);
    const auto found = attached_.find(static_cast<const std::byte *>(base));
    if (found == attached_.end()) return;
    detached_.emplace_back(*found);
    attached_.erase(found);
    if (detached_.size() <= most_detached) return;
    (void)ofishim_window_detach(memory_, detached_.front().first);
    detached_.erase(detached_.begin());
}

void Window::fence(int assertions)
{
    epochs_.fence(assertions);
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) return;
    const Lock lock(attachments_mutex_);
    for (const auto &[base, size] : std::exchange(detached_, {}))
        (void)ofishim_window_detach(memory_, base);
}

bool Window::find_attribute(int key, void **value) noexcept
{
    switch (key) {
    case MPI_WIN_BASE: *value = base_; return true;
    case MPI_WIN_SIZE: *value = &size_; return true;
    case MPI_WIN_DISP_UNIT: *value = &short_unit_; return true;
    case MPI_WIN_CREATE_FLAVOR: *value = &flavor_; return true;
    case MPI_WIN_MODEL: *value = &model_; return true;
    default: return false;
    }
}

} // namespace ofishim::mpi
