// Opening and closing an endpoint, and learning what it can do.
#include "ofi/endpoint.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <rdma/fi_atomic.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <netinet/in.h>
#include <sys/resource.h>
#include <unistd.h>
#include <utility>

namespace ofishim {
namespace {

// Deeper queues gain nothing, and providers allocate for them.
constexpr size_t max_depth = 256;
// Some providers keep a length in an int.
constexpr size_t max_length = size_t{1} << 30;
constexpr size_t smallest_batch = 2048;
constexpr size_t largest_batch = size_t{128} << 10;
constexpr size_t sink_bytes = 4096;
constexpr int option_max_msg_size = 12; // FI_OPT_MAX_MSG_SIZE, which 1.x headers lack.

int spelled_out(int mr_mode)
{
    constexpr int basic = 1;
    constexpr int scalable = 2;
    if ((mr_mode & basic) != 0) mr_mode |= FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;
    return mr_mode & ~(basic | scalable);
}

size_t depth(size_t offered)
{
    return offered == 0 ? max_depth : std::min(offered, max_depth);
}

bool uses_sockets(const Quirks &quirks)
{
    return quirks.tier == Tier::tcp || quirks.name == "sockets";
}

// Threads that a provider starts inherit this, and so leave signals to the application's.
class SignalsBlocked {
public:
    SignalsBlocked() noexcept
    {
        sigset_t all;
        (void)sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) (void)sigdelset(&all, fault);
        (void)pthread_sigmask(SIG_BLOCK, &all, &before_);
    }
    SignalsBlocked(const SignalsBlocked &) = delete;
    SignalsBlocked &operator=(const SignalsBlocked &) = delete;
    ~SignalsBlocked() { (void)pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

// The kernel gives out the lowest free number, and a provider takes several at once.
bool descriptors_run_short()
{
    constexpr rlim_t margin = 8;
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return false;
    const int lowest_free = open("/", O_PATH | O_CLOEXEC);
    if (lowest_free < 0) return errno == EMFILE;
    close(lowest_free);
    return static_cast<rlim_t>(lowest_free) + margin >= limit.rlim_cur;
}

size_t size_option(fid_ep &endpoint, int option, size_t otherwise)
{
    size_t value = 0;
    size_t length = sizeof value;
    const int code = fi_getopt(&endpoint.fid, FI_OPT_ENDPOINT, option, &value, &length);
    return code == 0 && value != 0 ? value : otherwise;
}

} // namespace

Endpoint::Endpoint(const Library &library, const fi_info &offer, uint64_t caps)
    : library_(library), info_(copy_info(library, &offer)),
      quirks_(quirks_of(offer, library.version)), mr_mode_(spelled_out(offer.domain_attr->mr_mode))
{
    constexpr uint64_t local_mr = uint64_t{1} << 55; // FI_LOCAL_MR, which 2.x deprecates.
    if ((offer.mode & local_mr) != 0) mr_mode_ |= FI_MR_LOCAL;
    traits_.software = quirks_.software;
    traits_.pins_pages = quirks_.pins_pages;
    traits_.registers_local = has_mode(FI_MR_LOCAL);
    traits_.send_depth = depth(offer.tx_attr->size);
    traits_.receive_depth = depth(offer.rx_attr->size);
    const SealNewDescriptors seal;
    try {
        open_objects();
        read_name();
        read_limits(caps);
        if ((caps & FI_ATOMIC) != 0) read_atomic_limits();
        prepare_memory();
    } catch (...) {
        shut_down();
        throw;
    }
}

void Endpoint::open_objects()
{
    const SignalsBlocked blocked;
    const auto open = [&](auto &owner, const char *action, auto &&call) {
        check_opened(open_into(owner, call), action);
    };
    open(fabric_, "open the fabric", [&](fid_fabric **fabric) {
        return library_.calls->fabric(info_->fabric_attr, fabric, nullptr);
    });
    const int code = open_into(domain_, [&](fid_domain **domain) {
        return fi_domain(fabric_.get(), info_.get(), domain, nullptr);
    });
    if (code == -FI_ENOSYS && quirks_.name == "cxi") {
        fail_provider(library_, code, "open the domain",
                      "; cxi needs a VNI, which Slurm gives a job on one node only with `srun "
                      "--network=single_node_vni`, and which a container must inherit in "
                      "SLINGSHOT_VNIS");
    }
    check_opened(code, "open the domain");

    Padded<fi_av_attr> table;
    table.value.type = info_->domain_attr->av_type;
    open(addresses_, "open an address vector",
         [&](fid_av **vector) { return fi_av_open(domain_.get(), &table.value, vector, nullptr); });
    queue_ = std::make_unique<CompletionQueue>(library_, *fabric_, *domain_,
                                               2 * (traits_.send_depth + traits_.receive_depth),
                                               quirks_.waiting);
    open(endpoint_, "open an endpoint", [&](fid_ep **endpoint) {
        return fi_endpoint(domain_.get(), info_.get(), endpoint, nullptr);
    });
    check_opened(fi_ep_bind(endpoint_.get(), &addresses_->fid, 0), "bind the address vector");
    check_opened(fi_ep_bind(endpoint_.get(), &queue_->handle(), FI_TRANSMIT | FI_RECV),
                 "bind the completion queue");
    check_opened(fi_enable(endpoint_.get()), "enable the endpoint");
}

// Queues and registrations on RDMA hardware count against the limit on locked memory.
void Endpoint::check_opened(int code, const char *action) const
{
    if (code >= 0) return;
    // Providers report this as any error they like.
    if (descriptors_run_short()) {
        fail_provider(library_, code, action, "; too many open files: raise `ulimit -n`");
    }
    rlimit limit{};
    const bool limited = quirks_.pins_pages && getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
                         limit.rlim_cur != RLIM_INFINITY &&
                         (code == -FI_ENOMEM || code == -FI_EPERM || code == -FI_EAGAIN);
    fail_provider(library_, code, action,
                  limited ? format("; locked memory is limited to %llu KiB, so raise `ulimit -l`",
                                   static_cast<unsigned long long>(limit.rlim_cur / 1024))
                          : "");
}

void Endpoint::read_name()
{
    size_t length = 256;
    name_.resize(length);
    int code = fi_getname(&endpoint_->fid, name_.data(), &length);
    if (code == -FI_ETOOSMALL && length > name_.size()) {
        name_.resize(length);
        code = fi_getname(&endpoint_->fid, name_.data(), &length);
    }
    check(library_, code, "get the endpoint's address");
    name_.resize(length);
    if (uses_sockets(quirks_)) sealer_.watch(name_);
}

void Endpoint::read_limits(uint64_t caps)
{
    traits_.rma = (caps & FI_RMA) != 0 && quirks_.delivery != Delivery::unsound;
    traits_.tagged = (caps & FI_TAGGED) != 0;
    traits_.max_transfer = std::min(info_->ep_attr->max_msg_size, max_length);
    traits_.max_message = traits_.max_transfer;
    if (name_or_empty(info_->fabric_attr->name) == "efa-direct") {
        // With RMA, its max_msg_size is that of a write.
        traits_.max_message = size_option(*endpoint_, option_max_msg_size, 4096);
    }
    const bool rxm = quirks_.name.ends_with(";ofi_rxm");
    const size_t eager = rxm ? size_option(*endpoint_, FI_OPT_BUFFERED_LIMIT, quirks_.batch_size)
                             : quirks_.batch_size;
    traits_.batch_size =
        std::min(std::clamp(eager, smallest_batch, largest_batch), traits_.max_message);
    traits_.inject_size = std::min(info_->tx_attr->inject_size, traits_.batch_size);

    // FI_ASYNC_IOV wants a list of several pieces to outlive the call.
    const bool one_piece = (info_->mode & FI_ASYNC_IOV) != 0;
    traits_.iov_limit =
        std::clamp<size_t>(info_->tx_attr->iov_limit, 1, one_piece ? 1 : max_pieces);
    const uint64_t tag_format = info_->ep_attr->mem_tag_format;
    if (traits_.tagged) {
        traits_.tag_bits = tag_format == 0 ? 64 : static_cast<unsigned>(std::bit_width(tag_format));
        // The top bit marks a claimed message inside net and tcp.
        traits_.tag_bits = std::min(traits_.tag_bits, 62U);
    }

    if (traits_.rma && quirks_.delivery == Delivery::read_back) {
        traits_.rma = (info_->tx_attr->msg_order & (FI_ORDER_RAW | FI_ORDER_RMA_RAW)) != 0;
        rereads_.resize(traits_.rma ? traits_.send_depth : 0);
        for (Reread &reread : rereads_) {
            reread.endpoint = this;
            reread.next = std::exchange(free_rereads_, &reread);
        }
    }
}

// Through the fi_atomicvalid family, since opx has no fi_query_atomic.
void Endpoint::read_atomic_limits()
{
    const auto limit = [&](auto valid, fi_datatype datatype, fi_op op, const char *what) {
        size_t count = 0;
        if (valid(endpoint_.get(), datatype, op, &count) != 0 || count == 0) {
            const bool real = datatype == FI_FLOAT || datatype == FI_DOUBLE;
            fail(OFISHIM_ERR_UNSUPPORTED, "its atomics lack %s of %s", what,
                 real ? "floating-point numbers" : "integers");
        }
        return count;
    };
    for (const fi_datatype datatype : {FI_INT32, FI_INT64}) {
        limit(fi_fetch_atomicvalid, datatype, FI_SUM, "a fetching sum");
        limit(fi_fetch_atomicvalid, datatype, FI_ATOMIC_WRITE, "a swap");
        limit(fi_compare_atomicvalid, datatype, FI_CSWAP, "a compare-and-swap");
    }
    const bool fetches = quirks_.delivery == Delivery::unsound;
    for (const fi_datatype datatype : {FI_INT32, FI_INT64, FI_FLOAT, FI_DOUBLE}) {
        const size_t count =
            limit(fetches ? fi_fetch_atomicvalid : fi_atomicvalid, datatype, FI_SUM, "a sum");
        const size_t bytes = std::min(traits_.max_transfer, fetches ? sink_bytes : max_length);
        max_sums_[datatype] = std::clamp<size_t>(bytes / sizeof(int64_t), 1, count);
    }
    traits_.atomics = true;
}

// Registers once now, so that a provider that cannot loses while another can still be chosen.
void Endpoint::prepare_memory()
{
    sink_.resize(sink_bytes);
    sink_registration_ = register_memory(sink_.data(), sink_.size(), Access::local);
    if (!traits_.rma && !traits_.atomics) return;

    // A context needs at least this much of `ulimit -l`.
    const size_t bytes = quirks_.pins_pages ? size_t{1} << 20 : sink_bytes;
    const auto trial = std::make_unique_for_overwrite<std::byte[]>(bytes);
    if (register_memory(trial.get(), bytes, Access::remote).key().length != 0) return;
    if (traits_.atomics) fail(OFISHIM_ERR_UNSUPPORTED, "its keys are too long for native atomics");
    traits_.rma = false;
}

void Endpoint::shut_down() noexcept
{
    if (has_mode(FI_MR_ENDPOINT)) {
        for (Owned<fid_mr> &region : regions_) region.reset();
    }
    endpoint_.reset();
    due_rereads_ = nullptr;
    if (queue_) queue_->stop();
}

void Endpoint::narrow_to(const Traits &peer) noexcept
{
    traits_.rma = traits_.rma && peer.rma;
    traits_.max_message = std::min(traits_.max_message, peer.max_message);
    traits_.max_transfer = std::min(traits_.max_transfer, peer.max_transfer);
    traits_.batch_size = std::min(traits_.batch_size, peer.batch_size);
    traits_.inject_size = std::min(traits_.inject_size, traits_.batch_size);
    traits_.tag_bits = std::min(traits_.tag_bits, peer.tag_bits);
}

std::string Endpoint::error_text(int error) const
{
    return provider_error_text(library_, error);
}

fi_addr_t Endpoint::insert(std::span<const std::byte> name)
{
    // The provider is given no length, and reads as much as its own format holds.
    const bool text = info_->addr_format == FI_ADDR_STR;
    if (name.empty() || (!text && name.size() != name_.size())) {
        fail(OFISHIM_ERR_ARGUMENT, "an address of %zu bytes is not one of %s on %s, which have %zu",
             name.size(), info_->fabric_attr->prov_name, info_->fabric_attr->name, name_.size());
    }
    std::vector<std::byte> copy(name.size() + (text ? 256 : 0));
    std::ranges::copy(name, copy.begin());
    if (info_->addr_format == FI_SOCKADDR_IN6 && copy.size() >= sizeof(sockaddr_in6)) {
        // A link-local address carries its owner's number for the link, and needs ours.
        constexpr size_t scope = offsetof(sockaddr_in6, sin6_scope_id);
        std::memcpy(&copy[scope], &name_[scope], sizeof(uint32_t));
    }
    if (uses_sockets(quirks_)) sealer_.watch(name);
    fi_addr_t address = FI_ADDR_NOTAVAIL;
    const int count = fi_av_insert(addresses_.get(), copy.data(), 1, &address, 0, nullptr);
    check(library_, count == 0 ? -FI_EADDRNOTAVAIL : count, "add a peer's address");
    return address;
}

} // namespace ofishim
