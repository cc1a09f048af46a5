#include "base/group.hpp"

#include <algorithm>
#include <alloca.h>
#include <cstdio>
#include <cstring>
#include <span>

namespace ofishim {
namespace {

// Agreeing must not allocate, or it could fail on one member and leave the others waiting. So its
// buffer is on the stack, and takes this much, or one byte per member in a larger group.
constexpr size_t usual_buffer_bytes = size_t{16} << 10;
constexpr int max_members = 1 << 20;

// An error message is gathered in slices, as long as the buffer allows.
constexpr size_t longest_slice = 64;

} // namespace

Group::Group(const ofishim_group &members) : members_(members)
{
    if (members.size < 1 || members.rank < 0 || members.rank >= members.size) {
        fail(OFISHIM_ERR_ARGUMENT, "rank %d is not in a group of %d", members.rank, members.size);
    }
    if (members.size > max_members) {
        fail(OFISHIM_ERR_ARGUMENT, "the group has %d ranks, and the limit is %d", members.size,
             max_members);
    }
    if (members.size > 1 && members.allgather == nullptr) {
        fail(OFISHIM_ERR_ARGUMENT, "a group of %d needs an all-gather", members.size);
    }
}

void Group::gather_bytes(const void *mine, void *all, size_t length) const
{
    if (size() == 1) {
        std::memcpy(all, mine, length);
        return;
    }
    const int code = runner_ ? runner_(members_, mine, all, length)
                             : members_.allgather(members_.user, mine, all, length);
    if (code != 0) fail(OFISHIM_ERR_ALLGATHER, "the group's all-gather returned %d", code);
}

void Group::record(Outcome &outcome, Caught failure) noexcept
{
    outcome.status = failure.status;
    (void)std::snprintf(outcome.message.data(), outcome.message.size(), "%s", failure.message);
}

void Group::agree(const Outcome &mine) const
{
    const auto members = static_cast<size_t>(size());
    const size_t slice_bytes = std::clamp<size_t>(usual_buffer_bytes / members, 1, longest_slice);
    auto *slices = static_cast<uint8_t *>(alloca(members * slice_bytes));

    const auto my_status = static_cast<uint8_t>(mine.status);
    const std::span statuses(slices, members);
    gather_bytes(&my_status, statuses.data(), 1);
    const auto failed = std::find_if(statuses.begin(), statuses.end(),
                                     [](uint8_t status) { return status != OFISHIM_OK; });
    if (failed == statuses.end()) return;

    const auto failed_rank = static_cast<size_t>(failed - statuses.begin());
    Outcome theirs{static_cast<ofishim_status>(*failed), {}};
    for (size_t at = 0; at + slice_bytes < theirs.message.size(); at += slice_bytes) {
        gather_bytes(&mine.message[at], slices, slice_bytes);
        std::memcpy(&theirs.message[at], &slices[failed_rank * slice_bytes], slice_bytes);
        if (theirs.message[at + slice_bytes - 1] == '\0') break;
    }
    if (mine.status != OFISHIM_OK) throw Error(mine.status, mine.message.data());
    fail(theirs.status, "rank %zu failed: %s", failed_rank, theirs.message.data());
}

} // namespace ofishim
