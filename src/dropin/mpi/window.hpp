// A window that the library serves. The program's handle for it is a stand-in, which
// keeps its name, info, attributes and error handler.
#pragma once

#include "dropin/mpi/epochs.hpp"

namespace ofishim::mpi {

struct WindowRequest {
    int flavor;
    void *base;
    MPI_Aint size;
    MPI_Aint unit;
    MPI_Info info;
};

// Where an access goes, in the library's terms.
struct Target {
    ofishim_window *memory;
    int part;
    uint64_t offset;
};

class Window {
public:
    // All three are collective. The first throws Unservable on all ranks or on none.
    Window(const WindowRequest &request, std::shared_ptr<Team> team);
    // Returns once no rank accesses this one's memory, which can still be read.
    void quiesce();
    void free();

    [[nodiscard]] const Team &team() const noexcept { return *team_; }
    [[nodiscard]] Epochs &epochs() noexcept { return epochs_; }
    [[nodiscard]] void *base() const noexcept { return base_; }

    void require_rank(int rank) const
    {
        if (static_cast<size_t>(rank) >= team_->size()) [[unlikely]]
            fail(MPI_ERR_RANK, "there is no rank %d in a window of %zu", rank, team_->size());
    }
    // `rank` has been checked.
    Target target(int rank, MPI_Aint displacement)
    {
        uint64_t offset = 0;
        if (__builtin_mul_overflow(displacement, unit_of(rank), &offset)) [[unlikely]]
            fail(MPI_ERR_DISP, "the displacement %ld is negative or too large", displacement);
        if (places_.empty()) return {memory_, rank, offset};
        return {memory_, in_one_part_ ? 0 : rank,
                places_[static_cast<size_t>(rank)].start + offset};
    }

    struct Part {
        void *base; // Null unless it is mapped here.
        MPI_Aint size;
        MPI_Aint unit;
    };
    // MPI_PROC_NULL stands for the first part that is not empty.
    [[nodiscard]] Part shared_part(int rank) const;
    void attach(void *base, MPI_Aint size);
    void detach(const void *base);
    void fence(int assertions);

    // As C's MPI_Win_get_attr gives a predefined one. False for any other key.
    bool find_attribute(int key, void **value) noexcept;

private:
    // What each rank asks of a new window, which all ranks gather.
    struct PartRequest {
        MPI_Aint size;
        MPI_Aint unit;
        MPI_Aint may_have_gaps;
        MPI_Aint alignment; // 1 if the library's own will do.
        MPI_Aint has_spoilt_spare;
    };
    // A rank's bytes within the library's part.
    struct Place {
        uint64_t start;
        uint64_t length;
    };

    [[nodiscard]] MPI_Aint unit_of(int rank) const noexcept
    {
        return units_.empty() ? unit_ : units_[static_cast<size_t>(rank)];
    }
    [[nodiscard]] bool allocates() const noexcept
    {
        return flavor_ == MPI_WIN_FLAVOR_SHARED || flavor_ == MPI_WIN_FLAVOR_ALLOCATE;
    }
    void free_memory();
    ofishim_status borrow_memory();
    ofishim_status borrow_read_only_memory();
    ofishim_status allocate_memory(const std::vector<PartRequest> &requests);
    ofishim_status allocate_part(uint64_t length);
    ofishim_status allocate_apart(const std::vector<PartRequest> &requests);
    ofishim_status allocate_together(const std::vector<PartRequest> &requests);
    [[nodiscard]] bool is_mapped_everywhere() const;
    [[nodiscard]] ofishim_window_part library_part(int rank) const;
    [[nodiscard]] Place place_of_rank(int rank) const;

    std::shared_ptr<Team> team_;
    Epochs epochs_;
    ofishim_window *memory_ = nullptr;
    void *base_;
    MPI_Aint size_;
    MPI_Aint unit_;
    std::vector<MPI_Aint> units_; // Empty if all are the same.
    std::vector<Place> places_;   // Empty if each rank's bytes are a whole part.
    bool in_one_part_ = false;    // A shared window without gaps is one part of rank 0's.
    int flavor_;
    int short_unit_;
    int model_ = MPI_WIN_UNIFIED;
    Mutex attachments_mutex_;
    // Each has a start and a size. The second are still served until the next fence.
    std::multimap<const std::byte *, MPI_Aint> attached_ GUARDED_BY(attachments_mutex_);
    std::vector<std::pair<const std::byte *, MPI_Aint>> detached_ GUARDED_BY(attachments_mutex_);
};

} // namespace ofishim::mpi
