// What ofishim_open and ofishim_negotiate do alike at the ABI.
#pragma once

#include "api/arguments.hpp"
#include "negotiation/negotiation.hpp"

namespace ofishim {

// guarded(), for a collective call whose `options` name its group. `body` takes that group.
template <class Options, class Body>
ofishim_status on_group_of(const char *function, const Options *options, Body &&body) noexcept
{
    Group group;
    return guarded(
        function, [&] { return group.size() == 1 ? no_rank : group.rank(); },
        [&] {
            // Once the group is known, every other fault can be told to all of it.
            if (const ofishim_group *given = read_known(options, "options").group)
                group = Group(read_struct(given, "group"));
            body(group);
        });
}

inline void write_candidate(const std::vector<Candidate> &candidates, size_t index,
                            ofishim_candidate *candidate)
{
    if (index >= candidates.size()) {
        fail(OFISHIM_ERR_ARGUMENT, "there is no candidate %zu: there are %zu", index,
             candidates.size());
    }
    const Candidate &found = candidates[index];
    write_struct(candidate,
                 {0, found.provider.c_str(), found.fabric.c_str(), found.domain.c_str(),
                  found.reason.empty() ? nullptr : found.reason.c_str()},
                 "candidate");
}

} // namespace ofishim
