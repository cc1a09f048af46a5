#include "base/group.hpp"

#include <algorithm>
#include <alloca.h>
#include <cstdio>
#include <cstring>

namespace ofishim {
namespace {

// Agreeing must not allocate, or it could fail on one member and leave the others waiting. So its
// buffers are on the stack, and each takes this much, or one byte per member in a larger group.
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

void Group::agree(const Outcome &mine, Parcel parcel) const
{
    const auto members = static_cast<size_t>(size());
    const size_t carried = members * (1 + parcel.length) <= usual_buffer_bytes ? parcel.length : 0;
    const size_t entry = 1 + carried; // The status, and then the parcel.
    auto *own = static_cast<uint8_t *>(alloca((members + 1) * entry));
    uint8_t *entries = own + entry;
    std::memset(own, 0, entry);
    own[0] = static_cast<uint8_t>(mine.status);
    if (parcel.mine != nullptr) std::memcpy(own + 1, parcel.mine, carried);
    gather_bytes(own, entries, entry);
    for (size_t member = 0; member < members; ++member) {
        const uint8_t *theirs = entries + member * entry;
        if (*theirs != OFISHIM_OK) fail_together(mine, member, *theirs);
        if (parcel.all != nullptr)
            std::memcpy(static_cast<uint8_t *>(parcel.all) + member * carried, theirs + 1, carried);
    }
    if (carried == parcel.length || parcel.mine == nullptr || parcel.all == nullptr) return;
    gather_bytes(parcel.mine, parcel.all, parcel.length);
}

void Group::fail_together(const Outcome &mine, size_t failed_rank, uint8_t status) const
{
    const auto members = static_cast<size_t>(size());
    const size_t slice_bytes = std::clamp<size_t>(usual_buffer_bytes / members, 1, longest_slice);
    auto *slices = static_cast<uint8_t *>(alloca(members * slice_bytes));
    Outcome theirs{static_cast<ofishim_status>(status), {}};
    for (size_t at = 0; at + slice_bytes < theirs.message.size(); at += slice_bytes) {
        gather_bytes(&mine.message[at], slices, slice_bytes);
        std::memcpy(&theirs.message[at], &slices[failed_rank * slice_bytes], slice_bytes);
        if (theirs.message[at + slice_bytes - 1] == '\0') break;
    }
    if (mine.status != OFISHIM_OK) throw Error(mine.status, mine.message.data());
    fail(theirs.status, "rank %zu failed: %s", failed_rank, theirs.message.data());
}

} // namespace ofishim
