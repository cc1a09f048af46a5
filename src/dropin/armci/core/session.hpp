// What exists between ARMCI_Init and ARMCI_Finalize.
#pragma once

#include "dropin/armci/core/allocations.hpp"
#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/group_table.hpp"
#include "dropin/armci/core/holds.hpp"
#include "dropin/armci/core/mailbox.hpp"
#include "dropin/armci/core/mutexes.hpp"
#include "dropin/armci/core/notifier.hpp"
#include "dropin/armci/core/progress_ranks.hpp"
#include "dropin/armci/core/state.hpp"
#include "dropin/armci/core/waiting.hpp"

#include <array>
#include <optional>

namespace ofishim::armci {

// Whose behaviour the program expects, where the two originals differ.
enum class Dialect { comex, armci_mpi };

class Session {
public:
    // Starts MPI unless it runs already.
    static void start_mpi(int *argc, char ***argv, int thread_level = MPI_THREAD_SINGLE);
    // Collective over `comm`. While ARMCI runs, it keeps the communicator that it was given first.
    // A progress rank sleeps here until the others finalize, and then gets null.
    static Session *start(Dialect dialect, MPI_Comm comm);
    // Does nothing unless ARMCI runs.
    static void stop();

    [[nodiscard]] int rank() const { return world().rank(); }
    [[nodiscard]] int size() const { return world().size(); }
    [[nodiscard]] int domain_size() const { return domain_size_; }

    [[nodiscard]] Group &world() const { return groups_.world(); }
    [[nodiscard]] std::shared_ptr<Group> group(int id) const { return groups_.at(id); }
    // The group of a collective call that names none.
    [[nodiscard]] std::shared_ptr<Group> implied_group() const;
    // These return the new group's id.
    int create_group(const Group &parent, int count, const int *ranks);
    int split_group(const Group &parent, int color, int key);
    void free_group(int id) { groups_.remove(id); }
    [[nodiscard]] int default_group() const { return default_group_; }
    void set_default_group(int id);

    void create_mutexes(int count);
    void destroy_mutexes();
    [[nodiscard]] const Mutexes &mutexes() const;

    Allocations &allocations() { return allocations_; }
    Mailbox &mailbox() { return mailbox_; }
    Notifier &notifier() { return required(notifier_.get(), "the notifier"); }

    // Calls of ARMCI_Init that are still to be matched, in the dialect that counts them.
    int starts = 0;
    bool started_by_ga_comm = false;

private:
    Session(Dialect dialect, MPI_Comm control, ProgressRanks progress_ranks);
    ~Session();

    void open_context();
    [[nodiscard]] int find_domain_size() const;
    bool finalize_barrier(double timeout);
    static int on_mpi_finalize(MPI_Comm self, int key, void *session, void *unused);

    Dialect dialect_;
    ProgressRanks progress_ranks_;
    std::shared_ptr<Job> job_;
    std::unique_ptr<Holds> holds_;
    GroupTable groups_;
    int default_group_ = world_group;
    int domain_size_ = 1;
    Mailbox mailbox_;
    Allocations allocations_;
    std::optional<Mutexes> mutexes_;
    std::unique_ptr<Notifier> notifier_;

    int finalize_key_ = MPI_KEYVAL_INVALID;
    std::array<MPI_Request, 2> finalize_requests_{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int all_arrived_ = 0;
    std::optional<PeerGuard> finalize_guard_;
};

inline Session &session(const char *call = __builtin_FUNCTION())
{
    if (state.session == nullptr) fail_call(call);
    return *state.session;
}

} // namespace ofishim::armci
