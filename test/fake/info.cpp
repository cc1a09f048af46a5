#include "fake/info.hpp"

#include "fake/contract.hpp"
#include "fake/profile.hpp"

#include <algorithm>
#include <arpa/inet.h>
#include <cstdlib>
#include <ifaddrs.h>
#include <net/if.h>
#include <strings.h>
#include <utility>

namespace fake {
namespace {

constexpr uint64_t message_directions = FI_SEND | FI_RECV;
constexpr uint64_t memory_directions = FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
constexpr uint64_t reach = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr uint64_t primary_caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
constexpr int legacy_modes = 3;
constexpr int target_modes = FI_MR_RAW | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY;

void *duplicate(const void *bytes, size_t length)
{
    void *copy = std::calloc(1, length + 1); // The extra byte ends a string.
    if (copy == nullptr) throw std::bad_alloc();
    if (bytes != nullptr) std::memcpy(copy, bytes, length);
    return copy;
}

char *duplicate(std::string_view text)
{
    return static_cast<char *>(duplicate(text.data(), text.size()));
}

template <class Attributes> Attributes *duplicate_attributes(const Attributes *original)
{
    return static_cast<Attributes *>(duplicate(original, sizeof(Attributes)));
}

struct Nic {
    std::string name;
    sockaddr_storage address{};
};

std::vector<Nic> host_interfaces()
{
    ifaddrs *list = nullptr;
    if (getifaddrs(&list) != 0) return {};
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(list, freeifaddrs);
    std::vector<Nic> nics;
    for (const ifaddrs *entry = list; entry != nullptr; entry = entry->ifa_next) {
        if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET) continue;
        if ((entry->ifa_flags & IFF_UP) == 0) continue;
        nics.push_back({entry->ifa_name});
        std::memcpy(&nics.back().address, entry->ifa_addr, sizeof(sockaddr_in));
    }
    return nics;
}

std::vector<Nic> nics_of(const Profile &profile)
{
    if (profile.domain.empty()) return host_interfaces();
    std::vector<std::string> names = listed_in("TEST_FAKE_DOMAINS");
    if (names.empty()) names.emplace_back(profile.domain);
    std::vector<Nic> nics;
    for (const std::string &name : names) {
        // 192.0.2.1 and up are only labels: the data travels over Unix sockets.
        const auto host = name == "lo" ? INADDR_LOOPBACK : 0xc0000201 + uint32_t(nics.size());
        const sockaddr_in address{AF_INET, 0, {htonl(host)}, {}};
        nics.push_back({name});
        std::memcpy(&nics.back().address, &address, sizeof address);
    }
    return nics;
}

// Whether `wanted` is `provider`, or one of its layers.
bool names_provider(const std::string &wanted, std::string_view provider)
{
    const auto is = [&](std::string_view name) {
        return strcasecmp(wanted.c_str(), std::string(name).c_str()) == 0;
    };
    return is(provider) || is(core_name(provider)) || is(provider.substr(provider.find(';') + 1));
}

bool hidden_by_filter(const Profile &profile)
{
    std::vector<std::string> names = listed_in("FI_PROVIDER");
    if (names.empty()) return false;
    const bool excludes = names[0].starts_with('^');
    if (excludes) names[0].erase(0, 1);
    return excludes == std::ranges::any_of(names, [&](const std::string &name) {
               return names_provider(name, profile.provider);
           });
}

// Only what was asked for is granted, so that using anything else is caught.
uint64_t granted_caps(uint64_t offered, uint64_t wanted)
{
    uint64_t caps =
        (wanted & primary_caps) != 0 ? wanted & (primary_caps | FI_HMEM) : offered & ~FI_HMEM;
    const auto directions = [&](uint64_t all) { return (wanted & all) != 0 ? wanted & all : all; };
    if ((caps & (FI_MSG | FI_TAGGED)) != 0) caps |= directions(message_directions);
    if ((caps & (FI_RMA | FI_ATOMIC)) != 0) caps |= directions(memory_directions);
    return caps | ((wanted & reach) != 0 ? wanted & reach : reach);
}

int demanded_mr_mode(const Profile &profile, uint64_t caps)
{
    const bool is_target = (caps & (FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0;
    const int mode = profile.mr_mode | ((caps & FI_HMEM) != 0 ? FI_MR_HMEM : 0);
    return is_target || (mode & FI_MR_LOCAL) != 0 ? mode : mode & ~target_modes;
}

bool satisfies(const Profile &profile, const Nic &nic, const fi_info &hints)
{
    const fi_domain_attr &domain = *hints.domain_attr;
    const fi_fabric_attr &fabric = *hints.fabric_attr;
    const uint64_t all_caps = profile.caps | message_directions | memory_directions | reach;
    const int mr_mode =
        demanded_mr_mode(profile, granted_caps(profile.caps, hints.caps)) & ~legacy_modes;
    const bool socket_format = profile.name_size == 0 && hints.addr_format <= FI_SOCKADDR_IN6;
    return (hints.caps & ~all_caps) == 0 && (profile.mode & ~hints.mode) == 0 &&
           (mr_mode & ~domain.mr_mode) == 0 &&
           (hints.addr_format == FI_FORMAT_UNSPEC || socket_format ||
            hints.addr_format == profile.address_format) &&
           (hints.ep_attr->type == FI_EP_UNSPEC || hints.ep_attr->type == profile.type) &&
           hints.ep_attr->max_msg_size <= profile.max_transfer &&
           ((hints.tx_attr->msg_order | hints.rx_attr->msg_order) & ~profile.order) == 0 &&
           (hints.tx_attr->comp_order | hints.rx_attr->comp_order) == 0 &&
           hints.tx_attr->inject_size <= profile.inject_size &&
           std::max(hints.tx_attr->iov_limit, hints.rx_attr->iov_limit) <= profile.iov_limit &&
           std::max(hints.tx_attr->size, hints.rx_attr->size) <= profile.depth &&
           (domain.threading == FI_THREAD_UNSPEC || domain.threading == FI_THREAD_SAFE ||
            domain.threading == FI_THREAD_DOMAIN || domain.threading == FI_THREAD_COMPLETION) &&
           (domain.data_progress != FI_PROGRESS_AUTO || profile.automatic_progress) &&
           domain.cq_data_size == 0 && (domain.name == nullptr || nic.name == domain.name) &&
           (fabric.name == nullptr || profile.fabric == fabric.name) &&
           (fabric.prov_name == nullptr || names_provider(fabric.prov_name, profile.provider));
}

size_t hint_or(size_t hint, size_t limit)
{
    return hint != 0 ? hint : limit;
}

void describe_addresses(fi_info &offer, const Profile &profile, const Nic &nic,
                        const fi_info &hints)
{
    offer.addr_format = profile.address_format;
    if (profile.name_size != 0) return;
    if (hints.src_addr != nullptr) {
        replace_address(offer.src_addr, offer.src_addrlen, hints.src_addr, hints.src_addrlen);
    } else {
        replace_address(offer.src_addr, offer.src_addrlen, &nic.address, sizeof(sockaddr_in));
    }
    replace_address(offer.dest_addr, offer.dest_addrlen, hints.dest_addr, hints.dest_addrlen);
    if (offer.src_addrlen == sizeof(sockaddr_in6)) offer.addr_format = FI_SOCKADDR_IN6;
}

void describe_queues(fi_info &offer, const Profile &profile, const fi_info &hints)
{
    const uint64_t order = profile.order_on_request ? hints.tx_attr->msg_order : profile.order;
    const auto describe = [&](auto &queue, const auto &hint) {
        queue.caps = offer.caps;
        queue.mode = offer.mode;
        queue.op_flags = hint.op_flags;
        queue.msg_order = order;
        queue.size = hint_or(hint.size, profile.depth);
        queue.iov_limit = hint_or(hint.iov_limit, profile.iov_limit);
    };
    describe(*offer.tx_attr, *hints.tx_attr);
    describe(*offer.rx_attr, *hints.rx_attr);
    offer.tx_attr->inject_size = hint_or(hints.tx_attr->inject_size, profile.inject_size);
    offer.tx_attr->rma_iov_limit = 1;

    fi_ep_attr &endpoint = *offer.ep_attr;
    endpoint.type = profile.type;
    endpoint.max_msg_size = (offer.caps & FI_RMA) != 0 ? profile.max_transfer : profile.max_message;
    if ((order & (FI_ORDER_RAW | FI_ORDER_RMA_RAW)) != 0)
        endpoint.max_order_raw_size = profile.order_size;
    if ((order & FI_ORDER_WAR) != 0) endpoint.max_order_war_size = profile.order_size;
    if ((order & (FI_ORDER_WAW | FI_ORDER_RMA_WAW)) != 0)
        endpoint.max_order_waw_size = profile.order_size;
    if ((offer.caps & FI_TAGGED) != 0)
        endpoint.mem_tag_format = 0xaaaaaaaaaaaaaaaa >> (64 - profile.tag_bits);
    endpoint.tx_ctx_cnt = endpoint.rx_ctx_cnt = 1;
}

void describe_domain(fi_info &offer, const Profile &profile, const Nic &nic, const fi_info &hints)
{
    const fi_domain_attr &wanted = *hints.domain_attr;
    fi_domain_attr &domain = *offer.domain_attr;
    domain.name = duplicate(nic.name);
    domain.threading = wanted.threading != FI_THREAD_UNSPEC ? wanted.threading : FI_THREAD_SAFE;
    domain.data_progress = profile.automatic_progress ? FI_PROGRESS_AUTO : FI_PROGRESS_MANUAL;
    if (wanted.data_progress != FI_PROGRESS_UNSPEC) domain.data_progress = wanted.data_progress;
    domain.control_progress = domain.data_progress;
    domain.resource_mgmt = FI_RM_ENABLED;
    domain.av_type = wanted.av_type;
    const int optional = profile.optional_mr_mode & wanted.mr_mode;
    domain.mr_mode = demanded_mr_mode(profile, offer.caps) | optional;
    domain.mr_key_size = (optional & FI_MR_PROV_KEY) != 0 ? sizeof(uint64_t) : profile.key_size;
    domain.cq_cnt = domain.ep_cnt = domain.tx_ctx_cnt = domain.rx_ctx_cnt = 1024;
    domain.max_ep_tx_ctx = domain.max_ep_rx_ctx = domain.mr_iov_limit = 1;
    domain.caps = reach;
}

Info describe(const Profile &profile, const Nic &nic, const fi_info &hints)
{
    Info offer = copy_info(nullptr);
    offer->caps = granted_caps(profile.caps, hints.caps);
    offer->mode = profile.mode;
    describe_addresses(*offer, profile, nic, hints);
    describe_queues(*offer, profile, hints);
    describe_domain(*offer, profile, nic, hints);
    offer->fabric_attr->name = duplicate(profile.fabric);
    return offer;
}

// The kinds of endpoint that the chosen providers have.
std::vector<Profile> visible_profiles()
{
    std::vector<Profile> visible;
    for (Profile profile : chosen_profiles()) {
        if (hidden_by_filter(profile)) continue;
        if (profile.split_atomics && (profile.caps & FI_ATOMIC) != 0) {
            visible.push_back(profile);
            visible.back().caps &= ~FI_ATOMIC;
            profile.caps = FI_ATOMIC;
        }
        visible.push_back(profile);
    }
    return visible;
}

} // namespace

void InfoDeleter::operator()(fi_info *list) const noexcept
{
    while (list != nullptr) {
        if (list->domain_attr != nullptr) std::free(list->domain_attr->name);
        if (list->fabric_attr != nullptr) {
            std::free(list->fabric_attr->name);
            std::free(list->fabric_attr->prov_name);
        }
        for (void *part : std::initializer_list<void *>{list->src_addr, list->dest_addr,
                                                        list->tx_attr, list->rx_attr, list->ep_attr,
                                                        list->domain_attr, list->fabric_attr})
            std::free(part);
        std::free(std::exchange(list, list->next));
    }
}

void replace_address(void *&address, size_t &length, const void *bytes, size_t new_length)
{
    std::free(std::exchange(address, bytes != nullptr ? duplicate(bytes, new_length) : nullptr));
    length = new_length;
}

Info copy_info(const fi_info *original)
{
    const fi_info from = original != nullptr ? *original : fi_info{};
    Info copy(duplicate_attributes<fi_info>(nullptr));
    copy->caps = from.caps;
    copy->mode = from.mode;
    copy->addr_format = from.addr_format;
    copy->handle = from.handle;
    replace_address(copy->src_addr, copy->src_addrlen, from.src_addr, from.src_addrlen);
    replace_address(copy->dest_addr, copy->dest_addrlen, from.dest_addr, from.dest_addrlen);
    copy->tx_attr = duplicate_attributes(from.tx_attr);
    copy->rx_attr = duplicate_attributes(from.rx_attr);
    copy->ep_attr = duplicate_attributes(from.ep_attr);
    // A name is cleared before it is copied, so that a failure frees none of the original's.
    copy->domain_attr = duplicate_attributes(from.domain_attr);
    if (const char *name = std::exchange(copy->domain_attr->name, nullptr))
        copy->domain_attr->name = duplicate(name);
    copy->fabric_attr = duplicate_attributes(from.fabric_attr);
    const char *provider = std::exchange(copy->fabric_attr->prov_name, nullptr);
    if (const char *name = std::exchange(copy->fabric_attr->name, nullptr))
        copy->fabric_attr->name = duplicate(name);
    if (provider != nullptr) copy->fabric_attr->prov_name = duplicate(provider);
    return copy;
}

Info find_offers(uint32_t version, uint64_t flags, const fi_info *hints)
{
    const Info wanted = copy_info(hints);
    if (hints == nullptr) {
        wanted->mode = UINT64_MAX;
        wanted->domain_attr->mr_mode = ~legacy_modes;
    }
    Info first;
    fi_info *last = nullptr;
    const auto append = [&](Info offer, std::string_view provider) {
        offer->fabric_attr->prov_name = duplicate(provider);
        offer->fabric_attr->prov_version = FI_VERSION(118, 0);
        offer->fabric_attr->api_version = version;
        fi_info *added = offer.release();
        if (last == nullptr) first.reset(added);
        if (last != nullptr) last->next = added;
        last = added;
    };
    if ((flags & FI_PROV_ATTR_ONLY) != 0) {
        for (const Profile &profile : chosen_profiles())
            append(copy_info(nullptr), core_name(profile.provider));
        return first;
    }
    for (const Profile &profile : visible_profiles()) {
        for (const Nic &nic : nics_of(profile)) {
            if (satisfies(profile, nic, *wanted))
                append(describe(profile, nic, *wanted), profile.provider);
        }
    }
    return first;
}

} // namespace fake
