// What the ranks of a job tell each other while a context opens.
#pragma once

#include "base/group.hpp"
#include "base/settings.hpp"
#include "memory/local_ranks.hpp"
#include "negotiation/negotiation.hpp"
#include "ofi/address.hpp"

namespace ofishim {

// Told before negotiation.
struct Hello {
    uint64_t token;
    uint64_t host; // host_identity().
    uint8_t wire_version;
    bool native_atomics;
    bool open_membership;
    bool wants_summary;
    uint32_t stack; // network_stack_identity().
};

Hello hello_for(const Settings &settings);

// The job, as its Hellos show it.
struct JobLayout {
    // Fails if the ranks disagree on what they must share.
    JobLayout(const std::vector<Hello> &hellos, int rank);

    std::vector<int> hosts; // Each rank's, numbered in order of appearance.
    int host_count = 0;
    int neighbour_count = 0; // Other ranks on this host.
    Placement placement;
    bool wants_summary = false;
};

// Told after it.
struct Contact {
    LocalRanks::Card card;
    uint32_t name_bytes;
    uint32_t atomics_name_bytes;
};

// Collective: every rank's Contact and provider names.
class AddressBook {
public:
    AddressBook(const Group &group, const Agreement &agreement, LocalRanks::Card card,
                std::vector<Contact> room);

    [[nodiscard]] Address address(size_t rank, uint64_t token) const;
    [[nodiscard]] LocalRanks::Card card(size_t rank) const noexcept { return contacts_[rank].card; }

private:
    uint32_t format_;
    std::vector<Contact> contacts_;
    size_t slot_bytes_ = 0;
    std::vector<std::byte> names_;
};

} // namespace ofishim
