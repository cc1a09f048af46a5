// What the ranks of a communicator agree on at its first window. It is kept as an attribute.
#pragma once

#include "dropin/mpi/team.hpp"

#include <map>

namespace ofishim::mpi {

// With its driver loaded, a window may be for device memory, which the MPI may not take.
bool has_cuda() noexcept;

// All of the ranks make the same calls on it, and those that are not noexcept are collective.
class Agreement {
public:
    static Agreement &of(MPI_Comm comm);
    explicit Agreement(MPI_Comm comm);

    // It opens a context if the ranks share none. A communicator's windows have one team, unless
    // threads might use it at once.
    std::shared_ptr<Team> team();
    // The largest of the ranks' numbers. It opens no context.
    int32_t largest(int32_t own);

    [[nodiscard]] bool may_use_gpus() const noexcept { return may_use_gpus_; }

    [[nodiscard]] bool spans_hosts() const noexcept { return spans_hosts_; }
    [[nodiscard]] bool spans_jobs() const noexcept { return spans_jobs_; }

    // Whether the MPI gets the windows that it serves faster. Between hosts there are none, unless
    // it gives us no turn in its waits: each request must then wake our thread on a busy core.
    enum class Deferral : uint8_t { off, untried, on };
    [[nodiscard]] Deferral deferral(int flavor) const noexcept
    {
        const auto found = deferrals_.find(flavor);
        return found != deferrals_.end() ? found->second : first_deferral_;
    }
    // The MPI's first attempt at a flavor decides, by a vote.
    void settle_deferral(int flavor, bool is_made_here)
    {
        deferrals_[flavor] = largest(is_made_here ? 1 : 0) != 0 ? Deferral::on : Deferral::off;
    }
    void note_deferred_window() noexcept { last_window_ = Maker::mpi; }

private:
    enum class Maker : uint8_t { none, ofishim, mpi };

    void agree();
    [[nodiscard]] bool defers_between_hosts() const;
    // Its context has been closed, which all of the communicator's ranks did together.
    [[nodiscard]] bool has_lapsed() const noexcept { return use_ && use_->context == nullptr; }

    MPI_Comm comm_;
    uint64_t next_name_ = 0;
    bool threaded_ = false;
    bool may_use_gpus_ = false;
    bool spans_hosts_ = false;
    // MPICH spins even with more ranks than cores, so each of its rounds then takes a time slice.
    bool naps_in_votes_ = false;
    // Ranks of different MPI_COMM_WORLDs may disconnect and end at different times, so their
    // context must close with their last window.
    bool spans_jobs_ = false;
    Maker last_window_ = Maker::none;
    Deferral first_deferral_ = Deferral::off;
    std::map<int, Deferral> deferrals_; // By flavor, since an MPI may make only some.
    std::shared_ptr<ContextUse> use_;   // Of a context that serves subsets.
    std::vector<int> peers_;
    std::string refusal_; // Why no context opened.
    std::weak_ptr<Team> current_;
    std::shared_ptr<Team> next_; // It has voted, and has yet to get a window.
    std::shared_ptr<Team> kept_; // For the next window.
};

} // namespace ofishim::mpi
