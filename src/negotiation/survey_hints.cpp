#include "negotiation/survey_hints.hpp"

#include "base/error.hpp"

#include <rdma/fi_domain.h>

#include <utility>

namespace ofishim {
namespace {

// Those that our endpoints handle, with which each proposal is tried.
constexpr uint64_t handled_modes = FI_CONTEXT | FI_CONTEXT2 | FI_ASYNC_IOV | FI_RX_CQ_DATA;
constexpr int handled_mr_modes =
    FI_MR_LOCAL | FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
// By number, since libfabric 2 deprecates them: FI_LOCAL_MR, and FI_MR_BASIC with FI_MR_SCALABLE.
constexpr uint64_t legacy_mode = uint64_t{1} << 55;
constexpr int legacy_mr_modes = 3;

// Without any of these an endpoint has them all, as the trial needs.
constexpr uint64_t directions =
    FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
// The capabilities that mean something on an endpoint that has only atomics.
constexpr uint64_t for_atomics = FI_HMEM | FI_FENCE | FI_RMA_EVENT | FI_LOCAL_COMM | FI_REMOTE_COMM;

// They ask for no sizes or order, which would rule providers out.
void fill_usual(fi_info &hints)
{
    hints.mode = handled_modes;
    fi_domain_attr &domain = *hints.domain_attr;
    domain.threading = FI_THREAD_DOMAIN;
    domain.data_progress = FI_PROGRESS_MANUAL; // Anything else starts threads that spin.
    domain.resource_mgmt = FI_RM_ENABLED;
    domain.mr_mode = handled_mr_modes;
}

void fit_to_trial(fi_info &hints, bool only_atomics)
{
    hints.caps |= std::exchange(hints.tx_attr->caps, 0) | std::exchange(hints.rx_attr->caps, 0);
    hints.caps &= only_atomics ? for_atomics : ~directions;
    hints.mode &= handled_modes | legacy_mode;
    hints.tx_attr->mode &= hints.mode;
    hints.rx_attr->mode &= hints.mode;
    hints.domain_attr->mr_mode &= handled_mr_modes | legacy_mr_modes | FI_MR_HMEM;
}

} // namespace

InfoList survey_hints(const Library &library, uint64_t caps, const fi_info *own)
{
    InfoList hints = copy_info(library, own);
    if (own == nullptr) {
        fill_usual(*hints);
    } else {
        fit_to_trial(*hints, caps == FI_ATOMIC);
    }
    hints->caps |= caps;
    hints->ep_attr->type = FI_EP_RDM;
    return hints;
}

void check_plain_hints(const fi_info &hints)
{
    if (hints.tx_attr == nullptr || hints.rx_attr == nullptr || hints.ep_attr == nullptr ||
        hints.domain_attr == nullptr || hints.fabric_attr == nullptr) {
        fail(OFISHIM_ERR_ARGUMENT,
             "the hints lack one of their attributes: make them with allocinfo");
    }
    if (hints.ep_attr->type != FI_EP_UNSPEC && hints.ep_attr->type != FI_EP_RDM) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "only FI_EP_RDM endpoints are negotiated; for another type, call getinfo");
    }
}

bool lost_remote_access(const fi_info &hints, const fi_info &answer)
{
    return hints.domain_attr->mr_mode == 0 && (hints.caps & (FI_RMA | FI_ATOMIC)) != 0 &&
           (answer.caps & (FI_REMOTE_READ | FI_REMOTE_WRITE)) == 0;
}

} // namespace ofishim
