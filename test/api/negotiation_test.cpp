// ofishim_negotiate, through its C++ owner. How providers are ranked and agreed on is shared with
// ofishim_open, and tested in selection_test.c.
#include <ofishim/negotiation.hpp>

#include "support/choice.h"

#include <filesystem>

namespace {

using ofishim::Negotiation;

struct Request {
    explicit Request(const rank *self, const char *profiles)
    {
        use_fake(profiles);
        for (const char *name : {"OFISHIM_PROVIDER", "OFISHIM_ATOMICS"}) unsetenv(name);
        options.group = &self->group;
    }
    Request(const Request &) = delete;
    Request &operator=(const Request &) = delete;
    ~Request()
    {
        if (hints_ != nullptr) fi_->freeinfo(hints_);
    }

    // At first they take every mode.
    fi_info &hints(uint32_t headers = OFISHIM_FI_HEADER_VERSION)
    {
        if (hints_ != nullptr) return *hints_;
        assert_ok(ofishim_load(headers, nullptr, &fi_));
        options.hints = hints_ = fi_->allocinfo();
        hints_->mode = ~uint64_t{0};
        hints_->domain_attr->mr_mode = ~3;
        return *hints_;
    }

    void assert_fails(ofishim_status status, const char *words,
                      uint32_t headers = OFISHIM_FI_HEADER_VERSION) const
    {
        auto *made = reinterpret_cast<ofishim_negotiation *>(1);
        assert_error(ofishim_negotiate(headers, &options, &made), status, words);
        assert_null(made);
    }

    ofishim_negotiation_options options = ofishim::sized<ofishim_negotiation_options>();

private:
    const ofishim_fi_table *fi_ = nullptr;
    fi_info *hints_ = nullptr;
};

const char *provider_of(const Negotiation &negotiation)
{
    return negotiation.result().info->fabric_attr->prov_name;
}

const char *reason_against(const Negotiation &negotiation, std::string_view provider)
{
    for (const ofishim_candidate &each : negotiation.candidates())
        if (each.provider == provider && each.reason != nullptr) return each.reason;
    return "it did not lose";
}

ptrdiff_t thread_count()
{
    return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

void it_leaves_nothing_open_and_sets_no_default(rank *self)
{
    Request request(self, "tcp,verbs");
    request.options.provider = "verbs";
    const ptrdiff_t threads = thread_count();
    const Negotiation negotiation(request.options);
    assert_int_equal(thread_count(), threads);
    assert_int_equal(fake_count("objects"), 0);
    assert_string_equal(fake_variable("FI_MR_CACHE_MONITOR"), "");
    assert_string_equal(fake_variable("FI_OFI_RXM_USE_SRX"), "");

    const ofishim_negotiated result = negotiation.result();
    assert_string_equal(provider_of(negotiation), "verbs;ofi_rxm");
    assert_null(result.info->next);
    assert_null(result.atomics_info);
    for (const ofishim_support support : {result.rma, result.tagged, result.atomics})
        assert_int_equal(support, OFISHIM_SUPPORT_NATIVE);
    assert_int_equal(result.delivery_complete, OFISHIM_SUPPORT_ABSENT);
    assert_holds(reason_against(negotiation, "tcp"), "`provider` leaves it out");
}

void all_move_on_when_one_rank_fails(rank *self)
{
    const Request request(self, "cxi,psm3");
    if (self->rank == 1) setenv("TEST_FAKE_BROKEN", "cxi", 1);
    const Negotiation negotiation(request.options);
    assert_string_equal(provider_of(negotiation), "psm3");
    assert_int_equal(negotiation.result().delivery_complete, OFISHIM_SUPPORT_NATIVE);
    assert_holds(reason_against(negotiation, "cxi"), "Input/output error");
}

void only_required_atomics_get_a_second_endpoint(rank *self)
{
    Request request(self, "cxi");
    setenv("TEST_FAKE_OPTIONS", "split-atomics", 1);
    const Negotiation without(request.options);
    assert_int_equal(without.result().atomics, OFISHIM_SUPPORT_ABSENT);
    assert_int_equal(without.result().rma, OFISHIM_SUPPORT_NATIVE);
    assert_null(without.result().atomics_info);

    request.options.atomics = OFISHIM_NEED_REQUIRED;
    const Negotiation with(request.options);
    assert_int_equal(with.result().atomics, OFISHIM_SUPPORT_NATIVE);
    assert_int_equal(with.result().info->caps & (FI_RMA | FI_ATOMIC), FI_RMA);
    assert_int_equal(with.result().atomics_info->caps & (FI_RMA | FI_ATOMIC), FI_ATOMIC);
}

void what_one_rank_lacks_is_absent_and_is_not_emulated(rank *self)
{
    Request request(self, "cxi");
    if (self->rank == 1) setenv("TEST_FAKE_OPTIONS", "no-rma", 1);
    assert_int_equal(Negotiation(request.options).result().rma, OFISHIM_SUPPORT_ABSENT);
    request.options.rma = OFISHIM_NEED_REQUIRED;
    request.assert_fails(OFISHIM_ERR_NO_PROVIDER, "it has no native RMA");
}

void the_hints_choose_and_are_blamed(rank *self)
{
    Request request(self, "cxi,psm3");
    fi_info &hints = request.hints();
    hints.caps = FI_MSG | FI_SEND;
    hints.domain_attr->mr_mode &= ~FI_MR_ENDPOINT;
    hints.domain_attr->threading = FI_THREAD_SAFE;
    request.options.api_version = FI_VERSION(1, 12);
    const Negotiation negotiation(request.options);
    const fi_info &info = *negotiation.result().info;
    assert_string_equal(provider_of(negotiation), "psm3");
    assert_int_equal(info.caps & (FI_MSG | FI_TAGGED | FI_RECV), FI_MSG | FI_TAGGED | FI_RECV);
    assert_int_equal(info.domain_attr->threading, FI_THREAD_SAFE);
    assert_int_equal(info.fabric_attr->api_version, FI_VERSION(1, 12));
    assert_holds(reason_against(negotiation, "cxi"), "ruled out by domain_attr->mr_mode");
    assert_int_equal(hints.caps, FI_MSG | FI_SEND);

    hints.tx_attr->inject_size = size_t{1} << 20;
    request.assert_fails(OFISHIM_ERR_NO_PROVIDER, "ruled out by tx_attr->inject_size=1048576");
}

void newer_headers_get_structs_of_their_size(rank *self)
{
    constexpr uint32_t headers = FI_VERSION(2, 6);
    constexpr size_t last_byte = 223; // Of their domain_attr.
    Request request(self, "cxi");
    fi_info &hints = request.hints(headers);
    const Negotiation negotiation(request.options, headers);
    const ofishim_negotiated result = negotiation.result();
    assert_int_equal(reinterpret_cast<const char *>(result.info->domain_attr)[last_byte], 0);
    assert_int_equal(result.info->fabric_attr->api_version, result.fi->version());

    reinterpret_cast<char *>(hints.domain_attr)[last_byte] = 1;
    request.assert_fails(OFISHIM_ERR_NO_PROVIDER, "newer than this library", headers);
}

void one_ranks_bad_argument_fails_all(rank *self)
{
    Request request(self, "cxi");
    const bool errs = self->rank == 1;
    request.assert_fails(OFISHIM_ERR_ARGUMENT, "no libfabric version",
                         errs ? 1 : OFISHIM_FI_HEADER_VERSION);
    if (errs) request.options.api_version = 17;
    request.assert_fails(OFISHIM_ERR_ARGUMENT, "the API version is 0.17");
    request.options.api_version = 0;

    if (errs) request.options.library = "/absent/libfabric.so.1";
    request.assert_fails(OFISHIM_ERR_LIBRARY, "/absent");
    request.options.library = nullptr;

    if (errs) request.options.atomics = OFISHIM_NEED_REQUIRED;
    request.assert_fails(OFISHIM_ERR_SETTING, "the option atomics");
    request.options.atomics = OFISHIM_NEED_OPTIONAL;

    const fi_info bare{};
    if (errs) request.options.hints = &bare;
    request.assert_fails(OFISHIM_ERR_ARGUMENT, "make them with allocinfo");
    if (errs) request.hints().ep_attr->type = FI_EP_MSG;
    request.assert_fails(OFISHIM_ERR_UNSUPPORTED, "only FI_EP_RDM");
}

void a_lone_caller_needs_no_options(rank *self)
{
    const Request request(self, "cxi");
    ofishim_negotiation *made = nullptr;
    assert_ok(ofishim_negotiate(OFISHIM_FI_HEADER_VERSION, nullptr, &made));
    auto result = ofishim::sized<ofishim_negotiated>();
    auto candidate = ofishim::sized<ofishim_candidate>();
    assert_ok(ofishim_negotiation_get(made, &result));
    assert_error(ofishim_negotiation_get_candidate(made, result.candidate_count, &candidate),
                 OFISHIM_ERR_ARGUMENT, "there is no candidate");
    result.struct_size = sizeof(void *);
    assert_error(ofishim_negotiation_get(made, &result), OFISHIM_ERR_ARGUMENT, "struct_size");
    assert_error(ofishim_negotiation_get(nullptr, &result), OFISHIM_ERR_ARGUMENT, "is null");
    assert_error(ofishim_negotiate(OFISHIM_FI_HEADER_VERSION, nullptr, nullptr),
                 OFISHIM_ERR_ARGUMENT, "is null");
    ofishim_negotiation_free(made);
    ofishim_negotiation_free(nullptr);
}

} // namespace

int main()
{
    static const rank_case cases[] = {
        CASE(it_leaves_nothing_open_and_sets_no_default),
        CASE(all_move_on_when_one_rank_fails),
        CASE(only_required_atomics_get_a_second_endpoint),
        CASE(what_one_rank_lacks_is_absent_and_is_not_emulated),
        CASE(the_hints_choose_and_are_blamed),
        CASE(newer_headers_get_structs_of_their_size),
        CASE(one_ranks_bad_argument_fails_all),
        CASE(a_lone_caller_needs_no_options),
    };
    suite all{};
    all.ranks = 2;
    all.placements = ONE_HOST;
    all.cases = cases;
    all.case_count = std::size(cases);
    all.no_context = all.fresh = true;
    return run_suites(&all, 1);
}
