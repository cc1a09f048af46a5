// A list of ranks, with the team and the communicator that its members share.
#pragma once

#include "dropin/armci/core/holds.hpp"
#include "dropin/armci/core/mpi_progress.hpp"

#include <ofishim/collective.h>

#include <functional>
#include <memory>
#include <mpi.h>
#include <vector>

namespace ofishim::armci {

enum class Scope { all, domain, masters };

// What groups are made from. It outlives them all.
struct Job {
    explicit Job(MPI_Comm all) : control(all) {}

    MPI_Comm control;                   // All ranks; for creating groups and finalizing.
    ofishim_context *context = nullptr; // Null before it is open and once it is closed.
    mutable MpiProgress mpi_progress;
};

class Group {
public:
    static constexpr int outside = -1;

    // Surrounds a collective call, which no member may leave before all have entered it.
    class Call {
    public:
        explicit Call(const Group &group);
        ~Call();

        // Completes the caller's writes. Like MPI-TS, it does not wait for an outsider that holds.
        void flush(const char *what) const;
        // flush(), and then a barrier.
        void synchronise() const;

    private:
        const Group &group_;
        MpiProgress::Turn turn_;
    };

    // The world ranks `members`, with neither team nor communicator yet.
    Group(std::shared_ptr<const Job> job, std::vector<int> members);
    Group(const Group &) = delete;
    Group &operator=(const Group &) = delete;
    ~Group();

    // Collective over the members alone.
    static std::shared_ptr<Group> create(std::shared_ptr<const Job> job, std::vector<int> members);
    // Takes over a communicator of the job's ranks, or a null one. Collective over its ranks.
    static std::shared_ptr<Group> adopt(std::shared_ptr<const Job> job, MPI_Comm comm);
    // Collective. Only the world group needs it, since it is older than the context.
    void form_team();

    [[nodiscard]] MPI_Comm comm() const { return comm_; }
    [[nodiscard]] MpiProgress &mpi_progress() const { return job_->mpi_progress; }
    [[nodiscard]] int rank() const { return rank_; }
    [[nodiscard]] int size() const { return static_cast<int>(members_.size()); }
    [[nodiscard]] const std::vector<int> &members() const { return members_; }

    [[nodiscard]] int world_rank(int rank) const;
    // The place of a world rank in the group, or `outside`.
    [[nodiscard]] int find(int world_rank) const;
    // The same, for a rank that has to be a member.
    [[nodiscard]] int rank_of(int world_rank) const;

    // The team for a collective, which only a member may start.
    [[nodiscard]] ofishim_team *team() const;
    void gather(const void *mine, void *all, size_t length) const;
    // The member after the caller, round the end: whom to guard while all are blocked in MPI.
    [[nodiscard]] int next_member() const { return world_rank((rank_ + 1) % size()); }
    // Valid as long as this object.
    [[nodiscard]] ofishim_group for_ofishim();

    // Runs a library call whose all-gathers would only show that all have come, which a gather()
    // has just shown. They then send nothing.
    static ofishim_status having_met(const std::function<ofishim_status()> &call);

    // The members within `scope`, where a domain is `domain_size` consecutive world ranks. The
    // first use of a scope is collective over them.
    Group &narrowed(Scope scope, int domain_size);

private:
    void require_member() const;
    void name_calls();

    std::shared_ptr<const Job> job_;
    MPI_Comm comm_ = MPI_COMM_NULL;
    ofishim_team *team_ = nullptr;
    int rank_ = outside;
    std::vector<int> members_;
    mutable CallSeries calls_;
    std::shared_ptr<Group> domain_;
    std::shared_ptr<Group> masters_;
};

} // namespace ofishim::armci
