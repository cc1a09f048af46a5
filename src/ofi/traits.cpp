#include "ofi/traits.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ofishim {
namespace {

// Deeper queues gain nothing, and providers allocate for them.
constexpr size_t max_depth = 256;
// Some providers keep a length in an int.
constexpr size_t max_length = size_t{1} << 30;
constexpr size_t smallest_batch = 2048;
constexpr size_t largest_batch = size_t{128} << 10;
// FI_OPT_MAX_MSG_SIZE, FI_OPT_INJECT_RMA_SIZE and FI_OPT_EFA_EMULATED_*, which older headers lack.
constexpr int option_max_msg_size = 12;
constexpr int option_inject_rma_size = 18;
constexpr int option_emulated_read = -(0xefa << 16) + 1;
constexpr int option_emulated_write = -(0xefa << 16) + 2;

size_t size_option(fid_ep &endpoint, int option, size_t otherwise)
{
    size_t value = 0;
    size_t length = sizeof value;
    const int code = fi_getopt(&endpoint.fid, FI_OPT_ENDPOINT, option, &value, &length);
    return code == 0 && value != 0 ? value : otherwise;
}

// Releases before 1.18 do not say, and emulate every write.
bool emulates_rma(fid_ep &endpoint)
{
    return std::ranges::any_of(
        std::array{option_emulated_read, option_emulated_write}, [&](int option) {
            bool emulated = true;
            size_t length = sizeof emulated;
            return fi_getopt(&endpoint.fid, FI_OPT_ENDPOINT, option, &emulated, &length) != 0 ||
                   emulated;
        });
}

} // namespace

void Traits::narrow_to(const Traits &peer) noexcept
{
    rma = rma && peer.rma;
    // efa uses its NIC's reads and writes only if both ends have them.
    software = software || peer.software;
    connects = connects || peer.connects;
    refuses_stale_keys = refuses_stale_keys && peer.refuses_stale_keys;
    keeps_order = keeps_order && peer.keeps_order;
    orders_reads = orders_reads && peer.orders_reads;
    max_message = std::min(max_message, peer.max_message);
    max_transfer = std::min(max_transfer, peer.max_transfer);
    batch_size = std::min(batch_size, peer.batch_size);
    inject_size = std::min(inject_size, batch_size);
    write_inject_size = std::min(write_inject_size, batch_size);
    tag_bits = std::min(tag_bits, peer.tag_bits);
}

size_t queue_depth(size_t size) noexcept
{
    return size == 0 ? max_depth : std::min(size, max_depth);
}

Traits probe_traits(const Domain &domain, fid_ep &endpoint, uint64_t caps)
{
    const fi_info &info = domain.info();
    const Quirks &quirks = domain.quirks();
    const bool emulated = quirks.may_emulate_rma && emulates_rma(endpoint);
    Traits traits{.atomics = (caps & FI_ATOMIC) != 0,
                  .software = quirks.software || emulated,
                  .connects = quirks.connects,
                  .pins_pages = quirks.pins_pages,
                  .registers_local = domain.registers_local(),
                  .refuses_stale_keys = !quirks.stale_key_disconnects && !emulated,
                  .send_depth = queue_depth(info.tx_attr->size),
                  .receive_depth = queue_depth(info.rx_attr->size)};
    traits.rma = (caps & FI_RMA) != 0 && quirks.delivery != Delivery::unconfirmed;
    traits.tagged = (caps & FI_TAGGED) != 0;
    traits.max_transfer = std::min(info.ep_attr->max_msg_size, max_length);
    traits.max_message = traits.max_transfer;
    if (quirks.direct) {
        // With RMA, its max_msg_size is that of a write.
        traits.max_message = size_option(endpoint, option_max_msg_size, 4096);
    }
    const bool rxm = is_over_rxm(quirks.name);
    const size_t eager =
        rxm ? size_option(endpoint, FI_OPT_BUFFERED_LIMIT, quirks.batch_size) : quirks.batch_size;
    traits.batch_size =
        std::min(std::clamp(eager, smallest_batch, largest_batch), traits.max_message);
    traits.inject_size = std::min(info.tx_attr->inject_size, traits.batch_size);
    traits.write_inject_size =
        std::min(quirks.direct ? size_option(endpoint, option_inject_rma_size, 0) : SIZE_MAX,
                 traits.inject_size);

    // FI_ASYNC_IOV wants a list of several pieces to outlive the call.
    const bool one_piece = (info.mode & FI_ASYNC_IOV) != 0;
    traits.iov_limit =
        std::clamp<size_t>(info.tx_attr->iov_limit, 1, one_piece ? 1 : Traits::max_iov_limit);
    const uint64_t tag_format = info.ep_attr->mem_tag_format;
    if (traits.tagged) {
        traits.tag_bits = tag_format == 0 ? 64 : static_cast<unsigned>(std::bit_width(tag_format));
        // The top bit marks a claimed message inside net and tcp.
        traits.tag_bits = std::min(traits.tag_bits, 62U);
    }

    if (traits.rma && quirks.delivery == Delivery::read_back) {
        traits.rma = (info.tx_attr->msg_order & (FI_ORDER_RAW | FI_ORDER_RMA_RAW)) != 0;
    }
    traits.device_memory = traits.rma && (caps & FI_HMEM) != 0;
    traits.orders_reads = (info.tx_attr->msg_order & FI_ORDER_RMA_RAR) != 0;
    constexpr uint64_t after_writes = FI_ORDER_RMA_RAW | FI_ORDER_RMA_WAW;
    traits.keeps_order = (info.tx_attr->msg_order & after_writes) == after_writes &&
                         std::min(info.ep_attr->max_order_raw_size,
                                  info.ep_attr->max_order_waw_size) >= traits.max_transfer;
    return traits;
}

} // namespace ofishim
