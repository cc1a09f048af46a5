#include "negotiation/negotiation.hpp"

#include "base/descriptor.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"
#include "negotiation/connectivity.hpp"
#include "negotiation/diagnostics.hpp"
#include "negotiation/proposal.hpp"
#include "negotiation/survey.hpp"
#include "negotiation/tcp_settings.hpp"
#include "negotiation/topology.hpp"
#include "negotiation/wire_format.hpp"

#include <algorithm>
#include <cinttypes>
#include <exception>
#include <map>
#include <set>
#include <sys/eventfd.h>
#include <utility>

namespace ofishim {
namespace {

// What a rank tells the others before each proposal is tried. Only rank 0's proposal counts.
struct Round {
    Proposal proposal;
    uint32_t library_version = 0;
    int host = 0;
    uint64_t numa_nodes = 0;
};

// What a rank tells the others once its endpoints are open.
struct RankReport {
    Traits traits;
    uint64_t caps = 0;
    uint64_t address = 0; // A hash of its IP address, if that must be unique among hosts.
    WireFormat wire{};
    WireFormat atomics_wire{};
    int host = 0;
    uint32_t nic = 0;       // A hash of its domain and fabric.
    uint32_t nic_count = 0; // How many of its NICs fit the proposal.
    uint32_t name_bytes = 0;
    bool first_on_stack = false;
    bool channels = false;
    bool warns = false;
};

// Whatever can throw runs inside together(), so that all ranks make the same collective calls.
class Negotiation {
public:
    Negotiation(const Library &library, const Settings &settings, Placement placement,
                const Group &group, const Log &log, const PlainCaller *plain) noexcept
        : library_(library), settings_(settings), placement_(placement), group_(group), log_(log),
          plain_(plain)
    {
    }

    Agreement run()
    {
        group_.together([&] { prepare(); });
        for (size_t round = 0;; ++round) {
            const Proposal own = round < proposals_.size() ? proposals_[round] : Proposal{};
            group_.gather(Round{own, library_.version, placement_.host, numa_nodes_}, rounds_);
            const Proposal proposal = rounds_.front().proposal;
            if (proposal.first.provider == 0) break;
            if (attempt(proposal, std::nullopt)) return std::move(agreement_);
            // If messages were lost, the network may still work on one of the hosts' other NICs.
            if (!check_failed_) continue;
            const size_t nics = std::ranges::max(reports_, {}, &RankReport::nic_count).nic_count;
            for (size_t nic = 0; nics > 1 && nic < nics; ++nic) {
                if (attempt(proposal, nic)) return std::move(agreement_);
            }
        }
        group_.together([&] {
            record_rejection();
            fail_without_provider(library_, survey_, settings_);
        });
        fail(OFISHIM_ERR_INTERNAL, "negotiation ended without a result");
    }

private:
    [[nodiscard]] JobShape job() const { return {placement_.one_host, group_.size()}; }

    void prepare()
    {
        rounds_ = group_.room<Round>();
        reports_ = group_.room<RankReport>();
        // Without a free descriptor, providers would list only loopback and not say why.
        (void)Descriptor(eventfd(0, EFD_CLOEXEC), "list the network interfaces");
        survey_ = survey_providers(library_, settings_, job(), placement_.scale, plain_);
        measure_distances();
        proposals_ = make_proposals(survey_.offers, settings_, plain_ != nullptr);
        if (proposals_.empty()) fail_without_provider(library_, survey_, settings_);
    }

    void measure_distances()
    {
        const auto is_placed = [](const Offer &offer) {
            return !offer.interface.pci_address.empty();
        };
        if (std::ranges::none_of(survey_.offers, is_placed)) return;
        cpu_set_t own_cores{};
        sched_getaffinity(0, sizeof own_cores, &own_cores);
        const Topology topology("/sys", own_cores);
        numa_nodes_ = topology.nodes();
        for (Offer &offer : survey_.offers)
            offer.distance = topology.distance_to(offer.interface.pci_address);
    }

    // This rank's place among those of its host that have the same NICs near them.
    [[nodiscard]] int turn() const
    {
        return static_cast<int>(std::count_if(
            rounds_.begin(), rounds_.begin() + group_.rank(), [&](const Round &other) {
                return other.host == placement_.host && other.numa_nodes == numa_nodes_;
            }));
    }

    // A provider that runs short later fails a healthy peer, or hangs.
    void reserve_pins(const Offer &offer)
    {
        if (placement_.lockable == unlimited_pins || plain_ != nullptr) return;
        const PinNeed need = pin_need(library_, offer.provider, placement_.scale);
        agreement_.pin_reserve += need.later;
        if (need.at_open + need.later <= placement_.lockable) return;
        fail(OFISHIM_ERR_MEMORY,
             "it needs %" PRIu64 " KiB of locked memory for this job, but locked memory is limited "
             "to %" PRIu64 " KiB; raise `ulimit -l` where the ranks start, best to unlimited",
             (need.at_open + need.later) / 1024, placement_.lockable / 1024);
    }

    // With `nic`, every rank takes that one of its NICs that fit, instead of its share of them.
    bool attempt(const Proposal &proposal, std::optional<size_t> nic)
    {
        try {
            const DeferredFailure recorded([&] { record_rejection(); });
            check_failed_ = false;
            group_.together([&] {
                recorded.raise();
                open(proposal, nic);
            });
            group_.gather(report_, reports_);
            std::unique_ptr<ConnectivityCheck> check;
            group_.together([&] {
                reconcile();
                check = prepare_check();
            });
            if (check) run_check(*check);
        } catch (...) {
            if (caught().status == OFISHIM_ERR_ALLGATHER) throw;
            rejection_ = std::current_exception();
            agreement_ = {};
            return false;
        }
        // One warning for the job, from the first rank that has one.
        const auto first_to_warn = std::ranges::find(reports_, true, &RankReport::warns);
        if (first_to_warn - reports_.begin() == group_.rank()) {
            log_(OFISHIM_LOG_WARN, "%s", warning_.c_str());
        }
        return true;
    }

    // Keeps why the last attempt failed. That allocates, so a failure must end in a together().
    void record_rejection()
    {
        if (!rejection_) return;
        try {
            std::rethrow_exception(std::exchange(rejection_, nullptr));
        } catch (...) {
            const char *reason = caught().message;
            if (check_failed_) {
                chosen_->failed_check = true;
                chosen_->reason.clear();
                survey_.failed_checks.push_back(format("%s (%s): %s", chosen_->provider.c_str(),
                                                       chosen_->interface.domain.c_str(), reason));
            }
            for (Offer &offer : survey_.offers) {
                const bool concerned =
                    chosen_ != nullptr ? &offer == chosen_ : digest(offer.provider) == provider_;
                if (!concerned || !offer.reason.empty()) continue;
                offer.reason = reason;
                log_(OFISHIM_LOG_DEBUG, "%s on %s lost: %s", offer.provider.c_str(),
                     offer.interface.domain.c_str(), reason);
            }
        }
    }

    Offer &choose(const EndpointSpec &spec, Role role, bool routed, std::optional<size_t> nic)
    {
        const std::vector<Offer *> nics = matching_offers(survey_.offers, spec, role, routed);
        if (role != Role::atomics) report_.nic_count = static_cast<uint32_t>(nics.size());
        if (!nics.empty()) {
            return nic ? *nics[*nic % nics.size()]
                       : *match_offer(survey_.offers, spec, role, routed, turn());
        }
        const char *reason = "this rank does not have the provider that rank 0 proposes";
        for (const Offer &offer : survey_.offers) {
            if (digest(offer.provider) != spec.provider) continue;
            const std::string &failure = offer.as(role).failure;
            reason = !offer.usable      ? offer.reason.c_str()
                     : !failure.empty() ? failure.c_str()
                     : offer.as(role).info == nullptr
                         ? "this rank's provider lacks a capability that rank 0's has"
                         : "this rank has no interface on the network that rank 0 proposes";
            break;
        }
        fail(OFISHIM_ERR_NO_PROVIDER, "%s", reason);
    }

    // None for a plain caller, whose own endpoints will open without them.
    [[nodiscard]] Variables variables_for(const Offer &offer) const
    {
        if (plain_ != nullptr) return {};
        const uint32_t newest =
            std::ranges::max(rounds_, {}, &Round::library_version).library_version;
        Variables variables = newest_wire_format(offer.provider, library_.version, newest);
        variables.merge(endpoint_defaults(library_, offer.provider, placement_.scale));
        return variables;
    }

    std::unique_ptr<Endpoint> open_endpoint(Offer &offer, Role role, WireFormat &wire)
    {
        const ScopedVariables in_force([&] { return variables_for(offer); });
        wire = wire_format_of(offer.provider, library_);
        Variant &variant = offer.as(role);
        try {
            reserve_pins(offer);
            return std::make_unique<Endpoint>(library_, *variant.info, variant.caps);
        } catch (const Error &error) {
            variant.failure = error.what() + port_range_note(offer);
            throw Error(error.status(), variant.failure);
        }
    }

    // Empty if all ranks have the same release of libfabric.
    [[nodiscard]] std::string release_note() const
    {
        const uint32_t first = rounds_.front().library_version;
        const auto other = std::ranges::find_if(
            rounds_, [&](const Round &each) { return each.library_version != first; });
        if (other == rounds_.end()) return {};
        return format("rank 0 has libfabric %u.%u and rank %td has %u.%u", FI_MAJOR(first),
                      FI_MINOR(first), other - rounds_.begin(), FI_MAJOR(other->library_version),
                      FI_MINOR(other->library_version));
    }

    void open(const Proposal &proposal, std::optional<size_t> nic)
    {
        chosen_ = atomics_ = nullptr;
        report_ = {};
        provider_ = proposal.first.provider;
        survey_.release_note = release_note();
        chosen_ = &choose(proposal.first, proposal.role, proposal.routed, nic);
        agreement_.endpoint = open_endpoint(*chosen_, proposal.role, report_.wire);
        if (proposal.atomics.provider != 0) {
            atomics_ = &choose(proposal.atomics, Role::atomics, true, nic);
            agreement_.atomics_endpoint =
                open_endpoint(*atomics_, Role::atomics, report_.atomics_wire);
        }
        if (plain_ != nullptr) {
            agreement_.info = copy_info(plain_->library, chosen_->as(proposal.role).info);
            if (atomics_ != nullptr)
                agreement_.atomics_info =
                    copy_info(plain_->library, atomics_->as(Role::atomics).info);
        }
        warning_ = fallback_warning(survey_, settings_, job(), *chosen_);
        report_.traits = agreement_.endpoint->traits();
        report_.caps = chosen_->as(proposal.role).caps;
        report_.address = address_to_check();
        report_.host = placement_.host;
        report_.nic = digest(chosen_->interface.domain + ' ' + chosen_->interface.fabric);
        report_.name_bytes = static_cast<uint32_t>(agreement_.endpoint->name().size());
        report_.first_on_stack = placement_.first_on_stack;
        report_.channels = settings_.open_membership && has_channels(library_, *chosen_);
        report_.warns = !warning_.empty();
    }

    [[nodiscard]] uint64_t address_to_check() const
    {
        const IpAddress &address = chosen_->interface.address;
        const bool checked = chosen_->quirks.tier != Tier::hardware && !settings_.interfaces.asks();
        if (!checked || address.bytes == IpAddress{}.bytes) return 0;
        return stable_hash(std::as_bytes(std::span(address.bytes))) | 1U;
    }

    // An address that several hosts have is loopback or a private bridge, whatever its name. Later
    // proposals pass over it.
    void require_own_address()
    {
        const auto claims_it = [&](const RankReport &theirs) {
            return theirs.first_on_stack && theirs.address == report_.address;
        };
        if (report_.address == 0 || std::ranges::count_if(reports_, claims_it) < 2) return;
        const std::string reason =
            "several hosts have the same address on " + chosen_->interface.domain;
        for (Offer &offer : survey_.offers) {
            if (offer.quirks.tier == Tier::hardware ||
                offer.interface.address != chosen_->interface.address)
                continue;
            for (Variant &variant : offer.variants) variant.failure = reason;
        }
        fail(OFISHIM_ERR_NO_PROVIDER, "%s", reason.c_str());
    }

    void require_one_wire_format(WireFormat RankReport::*wire) const
    {
        for (size_t rank = 1; rank < reports_.size(); ++rank) {
            const std::string conflict =
                wire_conflict(reports_[0].*wire, 0, reports_[rank].*wire, rank);
            if (!conflict.empty()) fail(OFISHIM_ERR_NO_PROVIDER, "%s", conflict.c_str());
        }
    }

    // Ranks may run different releases of libfabric, or tune it differently.
    void reconcile()
    {
        Endpoint &endpoint = *agreement_.endpoint;
        agreement_.caps = report_.caps;
        for (const RankReport &theirs : reports_) {
            agreement_.caps &= theirs.caps;
            endpoint.narrow_to(theirs.traits);
            if (theirs.traits.tagged != endpoint.traits().tagged) {
                fail(OFISHIM_ERR_NO_PROVIDER, "it has tagged messages on only some ranks");
            }
        }
        require_own_address();
        require_one_wire_format(&RankReport::wire);
        require_one_wire_format(&RankReport::atomics_wire);
        if (plain_ == nullptr && settings_.rma == OFISHIM_NEED_NATIVE && !endpoint.traits().rma) {
            fail(OFISHIM_ERR_NO_PROVIDER, "its native RMA cannot be used on every rank");
        }
        agreement_.channels = std::ranges::all_of(reports_, &RankReport::channels);
        if (settings_.channels != OFISHIM_NEED_OPTIONAL && !agreement_.channels) {
            fail(OFISHIM_ERR_NO_PROVIDER, "it has no connected endpoints for channels");
        }
        agreement_.candidates = list_candidates(survey_, *chosen_, atomics_);
    }

    // The ranks of a host that share a NIC and a release are represented by the first of them. Null
    // if that leaves one rank.
    std::unique_ptr<ConnectivityCheck> prepare_check()
    {
        std::set<std::tuple<int, uint32_t, uint32_t>> seen;
        std::vector<int> ring;
        // All providers over TCP fail alike on a dead network, unless the releases differ.
        const bool any_tcp = chosen_->quirks.over_tcp && survey_.release_note.empty();
        std::vector<uint32_t> path{any_tcp ? 0 : provider_};
        for (int rank = 0; rank < group_.size(); ++rank) {
            const RankReport &theirs = reports_[static_cast<size_t>(rank)];
            if (!seen.emplace(theirs.host, theirs.nic, theirs.wire.library_version).second)
                continue;
            ring.push_back(rank);
            path.push_back(theirs.nic);
        }
        if (ring.size() < 2) return nullptr;
        timeout_on_path_ = &timeouts_[std::move(path)];
        const size_t name_bytes =
            std::ranges::max(reports_, {}, &RankReport::name_bytes).name_bytes;
        return std::make_unique<ConnectivityCheck>(*agreement_.endpoint, group_, std::move(ring),
                                                   name_bytes);
    }

    void run_check(ConnectivityCheck &check)
    {
        try {
            if (*timeout_on_path_) std::rethrow_exception(*timeout_on_path_);
            check.run(connectivity_limit(settings_.timeout));
        } catch (...) {
            check_failed_ = true;
            if (check.timed_out()) *timeout_on_path_ = std::current_exception();
            throw;
        }
    }

    const Library &library_;
    const Settings &settings_;
    Placement placement_;
    const Group &group_;
    const Log &log_;
    const PlainCaller *plain_;

    Survey survey_;
    uint64_t numa_nodes_ = 0;
    std::vector<Proposal> proposals_; // Only rank 0's count.
    std::vector<Round> rounds_;
    std::vector<RankReport> reports_;
    // By provider and the NICs of the ring, so that the job waits for each dead path only once.
    std::map<std::vector<uint32_t>, std::exception_ptr> timeouts_;

    // The current attempt.
    uint32_t provider_ = 0;
    Offer *chosen_ = nullptr;
    Offer *atomics_ = nullptr;
    Agreement agreement_;
    RankReport report_;
    std::string warning_;
    std::exception_ptr rejection_;
    std::exception_ptr *timeout_on_path_ = nullptr;
    bool check_failed_ = false; // The same on every rank.
};

} // namespace

Agreement negotiate(const Library &library, const Settings &settings, Placement placement,
                    const Group &group, const Log &log, const PlainCaller *plain)
{
    return Negotiation(library, settings, placement, group, log, plain).run();
}

} // namespace ofishim
