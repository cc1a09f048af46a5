#include "base/group.hpp"

#include "base/scope.hpp"

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <span>

namespace ofishim {
namespace {

// An error message is gathered in slices of this size, so that its cost per member stays small.
constexpr size_t slice_bytes = 64;
using Slice = std::array<char, slice_bytes>;

// Up to this many members, agreeing allocates nothing, and so cannot itself fail on one of them.
constexpr size_t small_group = 256;

} // namespace

Group::Group(const ofishim_group &members) : members_(members)
{
    if (members.size < 1 || members.rank < 0 || members.rank >= members.size) {
        fail(OFISHIM_ERR_ARGUMENT, "rank %d is not in a group of %d", members.rank, members.size);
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
    if (background_ != nullptr) background_->begin();
    const ScopeExit end_background([this] {
        if (background_ != nullptr) background_->end();
    });
    if (const int code = members_.allgather(members_.user, mine, all, length); code != 0) {
        fail(OFISHIM_ERR_ALLGATHER, "the group's all-gather returned %d", code);
    }
}

void Group::record(Outcome &outcome, Caught failure) noexcept
{
    outcome.status = failure.status;
    (void)std::snprintf(outcome.message.data(), outcome.message.size(), "%s", failure.message);
}

void Group::agree(const Outcome &mine) const
{
    const auto members = static_cast<size_t>(size());
    std::array<Slice, small_group> on_stack;
    std::vector<Slice> on_heap(members > small_group ? members : 0);
    Slice *slices = on_heap.empty() ? on_stack.data() : on_heap.data();

    const auto my_status = static_cast<uint8_t>(mine.status);
    const std::span statuses(reinterpret_cast<uint8_t *>(slices), members);
    gather_bytes(&my_status, statuses.data(), 1);
    const auto failed = std::find_if(statuses.begin(), statuses.end(),
                                     [](uint8_t status) { return status != OFISHIM_OK; });
    if (failed == statuses.end()) return;

    const auto failed_rank = static_cast<size_t>(failed - statuses.begin());
    Outcome theirs{static_cast<ofishim_status>(*failed), {}};
    for (size_t at = 0; at + slice_bytes < theirs.message.size(); at += slice_bytes) {
        gather_bytes(&mine.message[at], slices, slice_bytes);
        std::memcpy(&theirs.message[at], &slices[failed_rank], slice_bytes);
        if (slices[failed_rank].back() == '\0') break;
    }
    if (mine.status != OFISHIM_OK) throw Error(mine.status, mine.message.data());
    fail(theirs.status, "rank %zu failed: %s", failed_rank, theirs.message.data());
}

} // namespace ofishim
