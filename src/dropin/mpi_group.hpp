// An MPI group that is freed with its owner.
#pragma once

#include <algorithm>
#include <mpi.h>
#include <numeric>
#include <vector>

namespace ofishim {

// `check_mpi` is the drop-in's way to fail with an error code of MPI's.
template <void check_mpi(int)> class MpiGroup {
public:
    explicit MpiGroup(MPI_Comm comm) { check_mpi(PMPI_Comm_group(comm, &handle_)); }
    MpiGroup(const MpiGroup &parent, const std::vector<int> &ranks)
    {
        check_mpi(PMPI_Group_incl(parent.handle_, static_cast<int>(ranks.size()), ranks.data(),
                                  &handle_));
    }
    MpiGroup(const MpiGroup &) = delete;
    MpiGroup &operator=(const MpiGroup &) = delete;
    ~MpiGroup()
    {
        int finalized = 0;
        PMPI_Finalized(&finalized);
        if (finalized == 0) PMPI_Group_free(&handle_);
    }

    [[nodiscard]] MPI_Group handle() const noexcept { return handle_; }

    // The ranks from 0 to its size less one.
    [[nodiscard]] std::vector<int> ranks() const { return ranks_of(handle_); }

    // The ranks here of the members of `other`, or false if one of them is not here.
    bool find(MPI_Group other, std::vector<int> &ranks) const
    {
        const std::vector<int> theirs = ranks_of(other);
        const auto size = static_cast<int>(theirs.size());
        ranks.resize(theirs.size());
        if (size != 0)
            check_mpi(
                PMPI_Group_translate_ranks(other, size, theirs.data(), handle_, ranks.data()));
        return std::ranges::count(ranks, MPI_UNDEFINED) == 0;
    }

private:
    static std::vector<int> ranks_of(MPI_Group group)
    {
        int size = 0;
        check_mpi(PMPI_Group_size(group, &size));
        std::vector<int> ranks(static_cast<size_t>(size));
        std::iota(ranks.begin(), ranks.end(), 0);
        return ranks;
    }

    MPI_Group handle_ = MPI_GROUP_NULL;
};

} // namespace ofishim
