// The records that the members of a team send each other.
#pragma once

#include "collective/call.hpp"
#include "transport/wire.hpp"

#include <array>
#include <compare>

namespace ofishim::collective {

// A team is made under its key alone, which every member works out for itself. It then has the
// number that its first member chose, so that nothing need be remembered of teams that are gone.
struct TeamId {
    static constexpr uint64_t forming = 0;

    uint64_t key;    // A hash of the members and the tag.
    uint64_t serial; // Or `forming`.

    auto operator<=>(const TeamId &) const = default;
};

enum class RecordKind : uint8_t { data, roll_call, presence, failure };

struct Head {
    wire::Record record;
    TeamId team;
};

// Followed by whole elements. A transfer is one record or more.
struct DataRecord {
    Head head;
    Call call;
};

// A team's calls are numbered from 1.
constexpr uint64_t never = UINT64_MAX;

// A roll call, or the answer to it.
struct RollRecord {
    Head head;
    uint64_t round;   // The asker's count of its roll calls.
    uint64_t entered; // The answerer's latest call: 0 before it has the team, and `never` after.
};

struct Failure {
    uint64_t call = never; // This one and all later ones fail.
    uint64_t status = OFISHIM_OK;
    std::array<char, 512> text{};
};

struct FailureRecord {
    Head head;
    Failure failure;
};

template <class Record> constexpr Head head_of(RecordKind kind, TeamId team, size_t payload = 0)
{
    return {{static_cast<uint32_t>(sizeof(Record) + payload), wire::Family::collective,
             static_cast<uint8_t>(kind), 0},
            team};
}

} // namespace ofishim::collective
