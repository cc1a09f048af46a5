#include "negotiation/hint_replay.hpp"

#include "base/text.hpp"
#include "negotiation/provider_names.hpp"
#include "ofi/quirks.hpp"

#include <rdma/fi_domain.h>

#include <cinttypes>
#include <cstring>
#include <optional>
#include <utility>

namespace ofishim {
namespace {

// FI_ORDER_DATA, which fi_tostr does not name, and whose use is a warning from libfabric 2.0 on.
constexpr uint64_t order_data = uint64_t{1} << 16U;

std::vector<uint64_t> bits_of(uint64_t bits)
{
    std::vector<uint64_t> list;
    for (uint64_t bit = 1; bit != 0; bit <<= 1U)
        if ((bits & bit) != 0) list.push_back(bit);
    return list;
}

class Replay {
public:
    explicit Replay(const Query &asked)
        : asked_(asked), probe_(copy_hints(*asked.calls, nullptr)), query_{.calls = asked.calls,
                                                                           .version = asked.version,
                                                                           .hints = probe_.get()}
    {
        // In a mode, zero is the strictest value.
        probe_->mode = ~uint64_t{0};
        if (asked.version >= FI_VERSION(1, 5)) probe_->domain_attr->mr_mode = ~3;
    }

    HintEffects run(const fi_info *existing) &&
    {
        for (const fi_info *info = existing; info != nullptr; info = info->next) {
            if (is_helper_provider(provider_of(*info))) continue;
            excluded_by_.emplace(provider_of(*info), "");
        }
        step(format("API version %u.%u", FI_MAJOR(asked_.version), FI_MINOR(asked_.version)));
        if (asked_.hints != nullptr) add_hints(*asked_.hints);
        add_address();
        query_ = asked_;
        retry("another hint, such as an address or a rare attribute");
        return {std::move(hints_added_), std::move(excluded_by_)};
    }

private:
    // A provider is excluded by the step after the last one that it survived.
    void retry(const std::string &hint)
    {
        const InfoList found = query_.ask();
        for (auto &[provider, cause] : excluded_by_) {
            const fi_info *info = found.get();
            while (info != nullptr && provider_of(*info) != provider) info = info->next;
            if (info != nullptr) {
                cause.clear();
            } else if (cause.empty()) {
                cause = hint;
            }
        }
    }

    void step(const std::string &hint)
    {
        hints_added_.push_back(hint);
        retry(hint);
    }

    // Empty if libfabric has no name for it.
    template <class Value>
    std::string name_of(const Value &value, std::optional<fi_type> type) const
    {
        std::array<char, 512> text{};
        const auto tostr = asked_.calls->tostr_r;
        if (type && tostr != nullptr) tostr(text.data(), text.size(), &value, *type);
        const std::string name = text.data();
        return name == "Unknown" ? "" : name;
    }

    // One bit at a time, since libfabric leaves out those that it has no name for.
    template <class Bits> std::string names_of(Bits bits, fi_type type) const
    {
        std::string names;
        for (const uint64_t bit : bits_of(static_cast<std::make_unsigned_t<Bits>>(bits))) {
            std::string name = name_of(static_cast<Bits>(bit), type);
            if (name.empty() && type == FI_TYPE_MSG_ORDER && bit == order_data)
                name = "FI_ORDER_DATA";
            names += (names.empty() ? "" : "|") + (name.empty() ? format("%#" PRIx64, bit) : name);
        }
        return names.empty() ? "0" : names;
    }

    template <class Value>
    void add(const char *name, Value &probed, const Value &wanted, std::optional<fi_type> type = {})
    {
        if (std::memcmp(&probed, &wanted, sizeof wanted) == 0) return;
        std::memcpy(&probed, &wanted, sizeof wanted);
        uint64_t number = 0;
        std::memcpy(&number, &wanted, sizeof wanted);
        const std::string text = name_of(wanted, type);
        step(format("%s=%s", name, (text.empty() ? std::to_string(number) : text).c_str()));
    }

    // Each bit asks for more, so each is tried by itself. Among capabilities the low bits are the
    // primary ones, which the others qualify.
    void add_demands(const char *name, uint64_t &probed, uint64_t wanted, fi_type type)
    {
        if (wanted == 0) return;
        hints_added_.push_back(format("%s=%s", name, names_of(wanted, type).c_str()));
        for (const uint64_t bit : bits_of(wanted)) {
            probed |= bit;
            retry(format("%s=%s", name, names_of(bit, type).c_str()));
        }
    }

    // The bits say what the caller can cope with, so it is a missing one that rules a provider out.
    template <class Bits> void add_mode(const char *name, Bits &probed, Bits wanted, fi_type type)
    {
        if (std::exchange(probed, wanted) == wanted) return;
        step(format("%s=%s", name, names_of(wanted, type).c_str()));
    }

    void add_name(const char *name, char *&probed, const char *wanted)
    {
        if (wanted == nullptr) return;
        set_name(probed, wanted);
        step(format("%s=\"%.100s\"", name, wanted));
    }

    void add_hints(const fi_info &hints)
    {
// The member's name is also its text.
#define ADD(member, ...) add(#member, probe_->member, hints.member __VA_OPT__(, ) __VA_ARGS__)
#define ADD_DEMANDS(member, type) add_demands(#member, probe_->member, hints.member, type)
#define ADD_MODE(member, type) add_mode(#member, probe_->member, hints.member, type)
#define ADD_NAME(member) add_name(#member, probe_->member, hints.member)
        if (hints.fabric_attr != nullptr) {
            ADD_NAME(fabric_attr->prov_name);
            ADD_NAME(fabric_attr->name);
        }
        if (hints.ep_attr != nullptr) {
            ADD(ep_attr->type, FI_TYPE_EP_TYPE);
            ADD(ep_attr->protocol, FI_TYPE_PROTOCOL);
            ADD(ep_attr->max_msg_size);
            ADD(ep_attr->mem_tag_format);
            ADD(ep_attr->tx_ctx_cnt);
            ADD(ep_attr->rx_ctx_cnt);
        }
        ADD_DEMANDS(caps, FI_TYPE_CAPS);
        ADD(addr_format, FI_TYPE_ADDR_FORMAT);
        ADD_MODE(mode, FI_TYPE_MODE);
        if (hints.domain_attr != nullptr) {
            ADD_NAME(domain_attr->name);
            ADD_MODE(domain_attr->mr_mode, FI_TYPE_MR_MODE);
            ADD(domain_attr->threading, FI_TYPE_THREADING);
            ADD(domain_attr->control_progress, FI_TYPE_PROGRESS);
            ADD(domain_attr->data_progress, FI_TYPE_PROGRESS);
            ADD(domain_attr->resource_mgmt);
            ADD(domain_attr->av_type, FI_TYPE_AV_TYPE);
            ADD(domain_attr->mr_key_size);
            ADD(domain_attr->cq_data_size);
            ADD_DEMANDS(domain_attr->caps, FI_TYPE_CAPS);
        }
        if (hints.tx_attr != nullptr) {
            ADD_DEMANDS(tx_attr->caps, FI_TYPE_CAPS);
            ADD_DEMANDS(tx_attr->op_flags, FI_TYPE_OP_FLAGS);
            ADD_DEMANDS(tx_attr->msg_order, FI_TYPE_MSG_ORDER);
            ADD(tx_attr->comp_order);
            ADD(tx_attr->inject_size);
            ADD(tx_attr->size);
            ADD(tx_attr->iov_limit);
            ADD(tx_attr->rma_iov_limit);
        }
        if (hints.rx_attr != nullptr) {
            ADD_DEMANDS(rx_attr->caps, FI_TYPE_CAPS);
            ADD_DEMANDS(rx_attr->op_flags, FI_TYPE_OP_FLAGS);
            ADD_DEMANDS(rx_attr->msg_order, FI_TYPE_MSG_ORDER);
            ADD(rx_attr->comp_order);
            ADD(rx_attr->size);
            ADD(rx_attr->iov_limit);
        }
#undef ADD
#undef ADD_DEMANDS
#undef ADD_MODE
#undef ADD_NAME
    }

    void add_address()
    {
        if (asked_.node == nullptr && asked_.service == nullptr) return;
        query_.node = asked_.node;
        query_.service = asked_.service;
        query_.flags = asked_.flags;
        step(format("node=\"%.100s\" service=\"%.100s\"", asked_.node != nullptr ? asked_.node : "",
                    asked_.service != nullptr ? asked_.service : ""));
    }

    const Query &asked_;
    InfoList probe_;
    Query query_;
    std::vector<std::string> hints_added_;
    std::map<std::string, std::string> excluded_by_; // Empty while the provider survives.
};

} // namespace

HintEffects replay_hints(const Query &query, const fi_info *existing)
{
    return Replay(query).run(existing);
}

} // namespace ofishim
