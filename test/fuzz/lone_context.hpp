// A context that sends records to itself. It uses no provider, so nothing can leave the process.
#pragma once

#include "api/handles.hpp"
#include "fuzz/target.hpp"

namespace ofishim::fuzz {

inline void succeeds(ofishim_status status)
{
    require(status == OFISHIM_OK, ofishim_last_error());
}

class LoneContext {
public:
    LoneContext()
    {
        ofishim_options options{};
        options.struct_size = sizeof options;
        options.progress = OFISHIM_PROGRESS_MANUAL;
        options.open_membership = OFISHIM_SWITCH_OFF;
        succeeds(ofishim_open(&options, &context_));
    }
    LoneContext(const LoneContext &) = delete;
    LoneContext &operator=(const LoneContext &) = delete;
    ~LoneContext() { ofishim_abandon(context_); }

    [[nodiscard]] ofishim_context *get() const noexcept { return context_; }

    // Whether it takes all the records of `input`. What they provoke is then played out too.
    [[nodiscard]] bool deliver(wire::Family family, std::string_view input) const
    {
        Transport &transport = unwrap(context_)->transport();
        Peer &self = transport.peers().self();
        ProgressLock lock(transport.progress());
        struct Head {
            wire::Record record;
        };
        for (input = input.substr(0, 16384); input.size() >= sizeof(Head) && !self.failed();) {
            Head head = value_from<Head>(input);
            const size_t length = std::clamp<size_t>(head.record.length, sizeof head, input.size());
            head.record.length = static_cast<uint32_t>(length);
            head.record.family = family;
            std::byte *rest =
                transport.sender().batch(lock, self, {wire::padded(length)}).add(head);
            input.copy(reinterpret_cast<char *>(rest), length - sizeof head, sizeof head);
            input.remove_prefix(std::min(wire::padded(length), input.size()));
            transport.sender().send(lock, self);
            lock.poll();
        }
        const bool accepted = !self.failed() && transport.counters().records_refused == 0;
        for (int round = 0; round < 8; ++round) lock.poll();
        return accepted;
    }

private:
    ofishim_context *context_ = nullptr;
};

} // namespace ofishim::fuzz
