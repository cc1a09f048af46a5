#include "dropin/mpi/window.hpp"

#include <array>
#include <strings.h>

namespace ofishim::mpi {
namespace {

// Programs count on MPI's memory costing nothing until they touch it, and on its then lying near
// the rank that did. For a small window of one rank's, speed matters more.
ofishim_memory_options options_for(int flavor, uint64_t length)
{
    constexpr uint64_t large = uint64_t{32} << 20;
    const bool on_demand = flavor == MPI_WIN_FLAVOR_SHARED || length > large;
    return {sizeof(ofishim_memory_options), OFISHIM_MEMORY_HOST, 0,
            on_demand ? OFISHIM_MEMORY_ON_DEMAND : OFISHIM_MEMORY_UNINITIALIZED};
}

bool is_true(MPI_Info info, const char *key)
{
    std::array<char, 8> value{};
    int found = 0;
    if (info != MPI_INFO_NULL) PMPI_Info_get(info, key, value.size() - 1, value.data(), &found);
    return found != 0 && strcasecmp(value.data(), "true") == 0;
}

} // namespace

Window::Window(const WindowRequest &request, MPI_Comm comm)
    : team_(Team::of(comm)), epochs_(*team_, team_->next_name()), base_(request.base),
      size_(request.size), unit_(request.unit), flavor_(request.flavor),
      short_unit_(static_cast<int>(request.unit))
{
    const bool shared = flavor_ == MPI_WIN_FLAVOR_SHARED;
    const Card own{size_, unit_, shared && is_true(request.info, "alloc_shared_noncontig") ? 1 : 0};
    std::vector<Card> cards(team_->size());
    check(ofishim_team_allgather(team_->handle(), &own, cards.data(), sizeof own));
    if (std::ranges::any_of(cards, [&](const Card &card) { return card.unit != unit_; })) {
        for (const Card &card : cards) units_.push_back(card.unit);
    }
    const ofishim_status status = shared ? make_shared_memory(cards) : make_memory();
    if (status == OFISHIM_OK) {
        epochs_.set_memory(memory_, !starts_.empty());
        return;
    }
    const std::string cause = status == OFISHIM_ERR_UNSUPPORTED
                                  ? "its ranks cannot all map each other's memory"
                                  : ofishim_last_error();
    epochs_.free_locks();
    free_memory();
    throw Unservable{cause};
}

ofishim_status Window::make_memory()
{
    const ofishim_group members = ofishim_team_group(team_->handle());
    ofishim_context *context = team_->context();
    const auto length = static_cast<size_t>(size_);
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC)
        return ofishim_window_create_dynamic(context, &members, &memory_);
    if (flavor_ == MPI_WIN_FLAVOR_CREATE)
        return ofishim_window_create(context, &members, base_, length, nullptr, &memory_);
    const ofishim_memory_options options = options_for(flavor_, length);
    const ofishim_status status =
        ofishim_window_allocate(context, &members, length, &options, &memory_);
    base_ = ofishim_window_base(memory_);
    return status;
}

ofishim_status Window::make_shared_memory(const std::vector<Card> &cards)
{
    ofishim_status status = OFISHIM_OK;
    if (std::ranges::all_of(cards, &Card::may_have_gaps)) {
        status = make_memory();
    } else {
        starts_.push_back(0);
        for (const Card &card : cards)
            starts_.push_back(starts_.back() + static_cast<uint64_t>(card.size));
        const ofishim_group members = ofishim_team_group(team_->handle());
        const ofishim_memory_options options = options_for(flavor_, starts_.back());
        status =
            ofishim_window_allocate(team_->context(), &members,
                                    team_->rank() == 0 ? starts_.back() : 0, &options, &memory_);
    }
    if (status != OFISHIM_OK) return status;

    int32_t unmapped = 0;
    for (int rank = 0; rank < static_cast<int>(team_->size()); ++rank) {
        const ofishim_window_part part = library_part(rank);
        if (part.length != 0 && part.local == nullptr) unmapped = 1;
    }
    check(ofishim_team_reduce(team_->handle(), &unmapped, &unmapped, 1, OFISHIM_INT32,
                              OFISHIM_OP_MAX));
    if (unmapped != 0) return OFISHIM_ERR_UNSUPPORTED;
    base_ = shared_part(team_->rank()).base;
    return OFISHIM_OK;
}

void Window::free_memory()
{
    check(ofishim_window_free(std::exchange(memory_, nullptr)));
}

ofishim_window_part Window::library_part(int rank) const
{
    ofishim_window_part part{};
    part.struct_size = sizeof part;
    check(ofishim_window_get_part(memory_, rank, &part));
    return part;
}

Window::Part Window::shared_part(int rank) const
{
    if (flavor_ == MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "the window is dynamic");
    if (rank == MPI_PROC_NULL) {
        for (int next = 0; next < static_cast<int>(team_->size()); ++next) {
            if (const Part part = shared_part(next); part.size != 0) return part;
        }
        return {nullptr, 0, unit_};
    }
    require_rank(rank);
    const ofishim_window_part part = library_part(starts_.empty() ? rank : 0);
    if (part.local == nullptr) return {nullptr, 0, unit_of(rank)};
    if (starts_.empty()) return {part.local, static_cast<MPI_Aint>(part.length), unit_of(rank)};
    const uint64_t start = starts_[static_cast<size_t>(rank)];
    const uint64_t end = starts_[static_cast<size_t>(rank) + 1];
    return {static_cast<std::byte *>(part.local) + start, static_cast<MPI_Aint>(end - start),
            unit_of(rank)};
}

void Window::attach(void *base, MPI_Aint size)
{
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "the window is not dynamic");
    if (size < 0) fail(MPI_ERR_SIZE, "the size %ld is negative", size);
    if (ofishim_window_attach(memory_, base, static_cast<size_t>(size)) != OFISHIM_OK)
        throw Failure(MPI_ERR_RMA_ATTACH, ofishim_last_error());
}

void Window::detach(const void *base)
{
    if (flavor_ != MPI_WIN_FLAVOR_DYNAMIC) fail(MPI_ERR_RMA_FLAVOR, "the window is not dynamic");
    if (ofishim_window_detach(memory_, base) != OFISHIM_OK)
        throw Failure(MPI_ERR_RMA_ATTACH, ofishim_last_error());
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
