#include "negotiation/negotiation.hpp"

#include "base/hash.hpp"
#include "negotiation/diagnostics.hpp"
#include "negotiation/proposal.hpp"
#include "negotiation/survey.hpp"

#include <algorithm>
#include <exception>
#include <utility>

namespace ofishim {
namespace {

// What a rank tells the others once its endpoints are open.
struct RankReport {
    Traits traits;
    uint64_t address = 0; // A hash of its IP address, if that must be unique among hosts.
    bool first_on_stack = false;
    bool channels = false;
    bool warns = false;
};

// Whatever can throw runs inside together(), so that all ranks make the same collective calls.
class Negotiation {
public:
    Negotiation(const Library &library, const Settings &settings, Placement placement,
                const Group &group, const Log &log) noexcept
        : library_(library), settings_(settings), placement_(placement), group_(group), log_(log)
    {
    }

    Agreement run()
    {
        group_.together([&] { prepare(); });
        for (size_t round = 0;; ++round) {
            group_.gather(round < proposals_.size() ? proposals_[round] : Proposal{}, proposed_);
            const Proposal proposal = proposed_.front();
            if (proposal.first.provider == 0) break;
            if (attempt(proposal)) return std::move(agreement_);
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
        proposed_ = group_.room<Proposal>();
        reports_ = group_.room<RankReport>();
        survey_ = survey_providers(library_, settings_, job());
        proposals_ = make_proposals(survey_.offers, settings_);
        if (proposals_.empty()) fail_without_provider(library_, survey_, settings_);
    }

    bool attempt(const Proposal &proposal)
    {
        try {
            group_.together([&] {
                record_rejection();
                open(proposal);
            });
            group_.gather(report_, reports_);
            group_.together([&] { reconcile(); });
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

    // Keeps why the last attempt failed. That allocates, so it waits for the next together().
    void record_rejection()
    {
        if (!rejection_) return;
        try {
            std::rethrow_exception(std::exchange(rejection_, nullptr));
        } catch (...) {
            const char *reason = caught().message;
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

    Offer &choose(const EndpointSpec &spec, Role role, bool routed)
    {
        if (Offer *offer = match_offer(survey_.offers, spec, role, routed, placement_.host_rank)) {
            return *offer;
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

    std::unique_ptr<Endpoint> open_endpoint(Offer &offer, Role role)
    {
        Variant &variant = offer.as(role);
        try {
            return std::make_unique<Endpoint>(library_, *variant.info, variant.caps);
        } catch (const Error &error) {
            variant.failure = error.what();
            throw;
        }
    }

    void open(const Proposal &proposal)
    {
        chosen_ = atomics_ = nullptr;
        provider_ = proposal.first.provider;
        chosen_ = &choose(proposal.first, proposal.role, proposal.routed);
        agreement_.endpoint = open_endpoint(*chosen_, proposal.role);
        if (proposal.atomics.provider != 0) {
            atomics_ = &choose(proposal.atomics, Role::atomics, true);
            agreement_.atomics_endpoint = open_endpoint(*atomics_, Role::atomics);
        }
        warning_ = fallback_warning(survey_, settings_, job(), *chosen_);
        report_ = {.traits = agreement_.endpoint->traits(),
                   .address = address_to_check(),
                   .first_on_stack = placement_.first_on_stack,
                   .channels = settings_.open_membership && has_channels(library_, *chosen_),
                   .warns = !warning_.empty()};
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

    // Ranks may run different releases of libfabric, or tune it differently.
    void reconcile()
    {
        Endpoint &endpoint = *agreement_.endpoint;
        for (const RankReport &theirs : reports_) {
            endpoint.narrow_to(theirs.traits);
            if (theirs.traits.tagged != endpoint.traits().tagged) {
                fail(OFISHIM_ERR_NO_PROVIDER, "it has tagged messages on only some ranks");
            }
        }
        require_own_address();
        if (settings_.rma == OFISHIM_NEED_NATIVE && !endpoint.traits().rma) {
            fail(OFISHIM_ERR_NO_PROVIDER, "its native RMA cannot be used on every rank");
        }
        agreement_.channels = std::ranges::all_of(reports_, &RankReport::channels);
        if (settings_.channels != OFISHIM_NEED_OPTIONAL && !agreement_.channels) {
            fail(OFISHIM_ERR_NO_PROVIDER, "it has no connected endpoints for channels");
        }
        agreement_.candidates = list_candidates(survey_, *chosen_, atomics_);
    }

    const Library &library_;
    const Settings &settings_;
    Placement placement_;
    const Group &group_;
    const Log &log_;

    Survey survey_;
    std::vector<Proposal> proposals_; // Only rank 0's count.
    std::vector<Proposal> proposed_;
    std::vector<RankReport> reports_;

    // The current attempt.
    uint32_t provider_ = 0;
    Offer *chosen_ = nullptr;
    Offer *atomics_ = nullptr;
    Agreement agreement_;
    RankReport report_;
    std::string warning_;
    std::exception_ptr rejection_;
};

} // namespace

Agreement negotiate(const Library &library, const Settings &settings, Placement placement,
                    const Group &group, const Log &log)
{
    return Negotiation(library, settings, placement, group, log).run();
}

} // namespace ofishim
