#include "api/handles.hpp"
#include "collective/team.hpp"
#include "device/host_copy.hpp"

using namespace ofishim;

namespace {

// A team, and the context that owns it.
struct TeamHandle {
    TeamHandle(Context &owner, const ofishim_team_options &options)
        : context(owner), team(owner.team_services(), {options.peers, options.peer_count},
                               options.tag, {options.while_waiting, options.user})
    {
    }

    Context &context;
    collective::Team team;
};

TeamHandle *handle_of(ofishim_team *team) noexcept
{
    return reinterpret_cast<TeamHandle *>(team);
}

template <class Body>
ofishim_status on_team(const char *function, ofishim_team *team, Body &&body) noexcept
{
    return guarded(
        function,
        [team] { return team == nullptr ? no_rank : handle_of(team)->context.log().rank; },
        [&] { body(required(handle_of(team), "team")->team); });
}

device::HostView on_host(ofishim_team *team, const void *buffer, size_t length)
{
    return {handle_of(team)->context.devices(), buffer, length};
}

template <class Flush> void sync(collective::Team &team, const Flusher &flusher, Flush &&flush)
{
    // The others must not be left waiting because our own flush failed.
    std::optional<DeferredFailure> flushed;
    const auto try_flush = [&] { flushed.emplace(flush); };
    if (Peer *first = team.first_partner();
        first != nullptr && flusher.has_only_batches_to(*first)) {
        team.barrier(std::cref(try_flush));
    } else {
        try_flush();
        team.barrier();
    }
    flushed->raise();
}

int allgather_on_team(void *team, const void *mine, void *all, size_t length)
{
    return static_cast<int>(
        ofishim_team_allgather(static_cast<ofishim_team *>(team), mine, all, length));
}

// For the library's own use of the group, which can then give the cause.
int allgather_or_throw(void *team, const void *mine, void *all, size_t length)
{
    try {
        static_cast<TeamHandle *>(team)->team.allgather(mine, all, length);
        return 0;
    } catch (...) {
        fail(OFISHIM_ERR_ALLGATHER, "%s", caught().message);
    }
}

} // namespace

ofishim_group ofishim::keeping_causes(ofishim_group group) noexcept
{
    if (group.allgather == allgather_on_team) group.allgather = allgather_or_throw;
    return group;
}

ofishim_status ofishim_team_create(ofishim_context *context, const ofishim_team_options *options,
                                   ofishim_team **team) noexcept
{
    clear_result(team);
    return on(__func__, context, [&](Context &self) {
        required(team, "team");
        const ofishim_team_options known = read_struct(options, "options");
        if (known.peer_count != 0) required(known.peers, "options->peers");
        if (known.peers != nullptr && known.peer_count == 0)
            fail(OFISHIM_ERR_ARGUMENT, "the list of the team's members is empty");
        TeamHandle &made = self.handles().make<TeamHandle>(self, known);
        const DeferredFailure connected([&] { made.team.connect(); });
        if (connected.failed()) self.handles().destroy(&made);
        connected.raise();
        *team = reinterpret_cast<ofishim_team *>(&made);
    });
}

void ofishim_team_free(ofishim_team *team) noexcept
{
    if (team != nullptr) handle_of(team)->context.handles().destroy(handle_of(team));
}

ofishim_group ofishim_team_group(ofishim_team *team) noexcept
{
    if (team == nullptr) return {sizeof(ofishim_group), 0, 0, nullptr, nullptr};
    const collective::Members &members = handle_of(team)->team.members();
    return {sizeof(ofishim_group), members.rank(), members.size(), allgather_on_team, team};
}

ofishim_status ofishim_team_barrier(ofishim_team *team) noexcept
{
    return on_team(__func__, team, [](collective::Team &self) { self.barrier(); });
}

ofishim_status ofishim_team_sync(ofishim_team *team) noexcept
{
    return on_team(__func__, team, [&](collective::Team &self) {
        Flusher &flusher = handle_of(team)->context.engine().flusher();
        sync(self, flusher, [&] { flusher.flush_all(); });
    });
}

ofishim_status ofishim_team_sync_window(ofishim_team *team, ofishim_window *window) noexcept
{
    return on_team(__func__, team, [&](collective::Team &self) {
        sync(self, handle_of(team)->context.engine().flusher(),
             [&] { required(unwrap(window), "window")->flush(); });
    });
}

ofishim_status ofishim_team_broadcast(ofishim_team *team, void *buffer, size_t length,
                                      int root) noexcept
{
    return on_team(__func__, team, [&](collective::Team &self) {
        const device::HostView view = on_host(team, buffer, length);
        self.broadcast(view.data(), length, root);
        if (root != self.members().rank()) view.write_back();
    });
}

ofishim_status ofishim_team_reduce(ofishim_team *team, const void *source, void *result,
                                   size_t count, ofishim_type type, ofishim_op op) noexcept
{
    return on_team(__func__, team, [&](collective::Team &self) {
        const size_t length = number_in(type) < type_count ? count * size_of(type) : 0;
        const device::HostView view = on_host(team, result, length);
        self.reduce(on_host(team, source, length).data(), view.data(), count, number_in(type),
                    number_in(op));
        view.write_back();
    });
}

ofishim_status ofishim_team_allgather(ofishim_team *team, const void *mine, void *all,
                                      size_t length) noexcept
{
    return on_team(__func__, team, [&](collective::Team &self) {
        const device::HostView view =
            on_host(team, all, length * static_cast<size_t>(self.members().size()));
        self.allgather(on_host(team, mine, length).data(), view.data(), length);
        view.write_back();
    });
}
