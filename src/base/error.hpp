// Failures travel as exceptions inside the library, and as a status and a message outside it.
#pragma once

#include "base/deferred_failure.hpp"

#include <ofishim/status.h>

#include <stdexcept>
#include <string>
#include <type_traits>

namespace ofishim {

class Error : public std::runtime_error {
public:
    Error(ofishim_status status, const std::string &message)
        : std::runtime_error(message), status_(status)
    {
    }
    [[nodiscard]] ofishim_status status() const noexcept { return status_; }

private:
    ofishim_status status_;
};

[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(ofishim_status status,
                                                             const char *pattern, ...);

// Fails with errno's meaning, after `action` ("create a timer") was refused.
[[noreturn, gnu::cold]] void fail_system(const char *action);

struct Caught {
    ofishim_status status;
    const char *message; // Valid until the handler ends.
};

// The exception being handled, of any type. Allocates nothing.
[[gnu::cold]] Caught caught() noexcept;

constexpr int no_rank = -1;

// Keeps the exception being handled for ofishim_last_error(), and returns its status.
[[gnu::cold]] ofishim_status record_failure(const char *function, int rank) noexcept;
const char *last_failure() noexcept;
const char *status_text(ofishim_status status) noexcept;

// The exception firewall of an entry point. `body` returns a status or nothing; `rank` is called
// only after a failure.
template <class Rank, class Body>
[[gnu::always_inline]] inline ofishim_status guarded(const char *function, Rank &&rank,
                                                     Body &&body) noexcept
{
    try {
        if constexpr (std::is_void_v<decltype(body())>) {
            body();
            return OFISHIM_OK;
        } else {
            return body();
        }
    } catch (...) {
        return record_failure(function, rank());
    }
}

template <class Body> ofishim_status guarded(const char *function, Body &&body) noexcept
{
    return guarded(
        function, [] { return no_rank; }, body);
}

} // namespace ofishim
