#include "runtime/bootstrap.hpp"

#include "base/random.hpp"
#include "memory/system.hpp"
#include "transport/wire.hpp"

#include <netinet/in.h>
#include <unordered_map>

namespace ofishim {
namespace {

const char *disagreement(const Hello &one, const Hello &other)
{
    if (one.wire_version != other.wire_version) return "the release of ofishim";
    if (one.native_atomics != other.native_atomics) return "OFISHIM_ATOMICS";
    if (one.open_membership != other.open_membership) return "the option open_membership";
    return nullptr;
}

// A public address names the family where the provider may say only "some socket address".
uint32_t format_of(const Endpoint &endpoint)
{
    const uint32_t format = endpoint.info().addr_format;
    if (format != FI_SOCKADDR) return format;
    const auto family = load<sa_family_t>(endpoint.name().data());
    if (family == AF_INET) return FI_SOCKADDR_IN;
    return family == AF_INET6 ? uint32_t{FI_SOCKADDR_IN6} : format;
}

} // namespace

Hello hello_for(const Settings &settings)
{
    return {random_token(),
            host_identity(),
            wire::version,
            settings.native_atomics,
            settings.open_membership,
            settings.stats && settings.stats_path.empty(),
            static_cast<uint32_t>(network_stack_identity())};
}

JobLayout::JobLayout(const std::vector<Hello> &hellos, int rank)
{
    const Hello &own = hellos[static_cast<size_t>(rank)];
    std::unordered_map<uint64_t, int> numbers;
    for (const Hello &hello : hellos) {
        const auto other = static_cast<int>(hosts.size());
        if (const char *subject = disagreement(hellos[0], hello)) {
            fail(OFISHIM_ERR_SETTING,
                 "ranks 0 and %d differ in %s, which must be the same on all; "
                 "check that the launcher passes it to every host",
                 other, subject);
        }
        hosts.push_back(
            numbers.try_emplace(hello.host, static_cast<int>(numbers.size())).first->second);
        if (hello.host == own.host && other != rank) ++neighbour_count;
        if (hello.host == own.host && other < rank) ++placement.host_rank;
        if (hello.stack == own.stack && other < rank) placement.first_on_stack = false;
        wants_summary = wants_summary || hello.wants_summary;
    }
    host_count = static_cast<int>(numbers.size());
    placement.one_host = host_count == 1;
}

AddressBook::AddressBook(const Group &group, const Agreement &agreement, LocalRanks::Card card,
                         std::vector<Contact> room)
    : format_(format_of(*agreement.endpoint)), contacts_(std::move(room))
{
    const auto name = agreement.endpoint->name();
    const auto atomics_name = agreement.atomics_endpoint ? agreement.atomics_endpoint->name()
                                                         : std::span<const std::byte>();
    group.gather(Contact{card, static_cast<uint32_t>(name.size()),
                         static_cast<uint32_t>(atomics_name.size())},
                 contacts_);
    for (const Contact &contact : contacts_) {
        slot_bytes_ =
            std::max(slot_bytes_, size_t{contact.name_bytes} + contact.atomics_name_bytes);
    }
    std::vector<std::byte> mine;
    group.together([&] {
        names_.resize(slot_bytes_ * contacts_.size());
        mine.resize(slot_bytes_);
    });
    std::copy(atomics_name.begin(), atomics_name.end(),
              std::copy(name.begin(), name.end(), mine.begin()));
    group.gather_bytes(mine.data(), names_.data(), slot_bytes_);
}

Address AddressBook::address(size_t rank, uint64_t token) const
{
    const std::byte *name = names_.data() + rank * slot_bytes_;
    const std::byte *atomics_name = name + contacts_[rank].name_bytes;
    return {format_,
            token,
            {name, atomics_name},
            {atomics_name, atomics_name + contacts_[rank].atomics_name_bytes}};
}

} // namespace ofishim
