// A non-blocking handle, of which only the first four bytes are ours. They hold a ticket, or one of
// two marks that no ticket equals. ComEx's callers pass them uninitialised, so any value is legal.
#pragma once

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/holds.hpp"

#include <ofishim/rma.h>

#include <cstring>

namespace ofishim::armci {

class Handle {
public:
    // A null `bytes` is the implicit handle, which waiting for everything completes.
    explicit Handle(void *bytes, const char *call = __builtin_FUNCTION())
        : bytes_(bytes), call_(call)
    {
    }

    void clear() const { store(OFISHIM_TICKET_DONE); }
    void make_aggregate() const { store(aggregate); }
    void end_aggregate() const
    {
        if (load() == aggregate) store(several);
    }

    void add(ofishim_ticket ticket) const
    {
        if (bytes_ == nullptr) return;
        const uint32_t held = load();
        if (held == OFISHIM_TICKET_DONE) return store(ticket);
        if (held == aggregate || held == several) return;
        store(is_ticket(held) && is_pending(held) ? several : ticket);
    }

    void wait() const
    {
        serve_peers();
        const uint32_t held = load();
        if (held == OFISHIM_TICKET_DONE) return;
        check(is_ticket(held) ? ofishim_wait(state.context, held) : ofishim_wait_all(state.context),
              call_);
        if (held != aggregate) clear();
    }

    // Several operations cannot be polled as one, so those are waited for.
    [[nodiscard]] bool is_pending() const
    {
        serve_peers();
        const uint32_t held = load();
        if (held != OFISHIM_TICKET_DONE && is_ticket(held) && is_pending(held)) return true;
        wait();
        return false;
    }

private:
    static constexpr uint32_t aggregate = 0xA66E6A7E; // Stays until the caller unsets it.
    static constexpr uint32_t several = 0xA66E6A7F;   // Reused before it was complete.
    static bool is_ticket(uint32_t value) { return value <= INT32_MAX; }

    [[nodiscard]] bool is_pending(ofishim_ticket ticket) const
    {
        const ofishim_status status = ofishim_test(state.context, ticket);
        if (status != OFISHIM_AGAIN) check(status, call_);
        return status == OFISHIM_AGAIN;
    }
    [[nodiscard]] uint32_t load() const
    {
        uint32_t value = several;
        if (bytes_ != nullptr) std::memcpy(&value, bytes_, sizeof value);
        return value;
    }
    void store(uint32_t value) const
    {
        if (bytes_ != nullptr) std::memcpy(bytes_, &value, sizeof value);
    }

    void *bytes_;
    const char *call_;
};

} // namespace ofishim::armci
