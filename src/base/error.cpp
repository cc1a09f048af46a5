#include "base/error.hpp"

#include "base/text.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <new>

namespace ofishim {
namespace {

// Fixed, so that running out of memory can still be reported.
thread_local std::array<char, 4096> last_message{};

} // namespace

void fail(ofishim_status status, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const std::string message = vformat(pattern, arguments);
    va_end(arguments);
    throw Error(status, message);
}

void fail_system(const char *action)
{
    const int number = errno;
    fail(number == ENOMEM ? OFISHIM_ERR_MEMORY : OFISHIM_ERR_SYSTEM, "cannot %s: %s%s", action,
         errno_text(number).c_str(), number == EMFILE ? "; raise `ulimit -n`" : "");
}

Caught caught() noexcept
{
    try {
        throw;
    } catch (const Error &error) {
        return {error.status(), error.what()};
    } catch (const std::bad_alloc &) {
        return {OFISHIM_ERR_MEMORY, "out of memory"};
    } catch (const std::exception &error) {
        return {OFISHIM_ERR_INTERNAL, error.what()};
    } catch (...) {
        return {OFISHIM_ERR_INTERNAL, "a callback threw an unknown exception"};
    }
}

ofishim_status record_failure(const char *function, int rank) noexcept
{
    const Caught failure = caught();
    if (rank < 0) {
        (void)std::snprintf(last_message.data(), last_message.size(), "%s: %s", function,
                            failure.message);
    } else {
        (void)std::snprintf(last_message.data(), last_message.size(), "%s on rank %d: %s", function,
                            rank, failure.message);
    }
    return failure.status;
}

const char *last_failure() noexcept
{
    return last_message.data();
}

const char *status_text(ofishim_status status) noexcept
{
    switch (status) {
    case OFISHIM_OK: return "success";
    case OFISHIM_AGAIN: return "try again";
    case OFISHIM_ERR_ARGUMENT: return "invalid argument";
    case OFISHIM_ERR_SETTING: return "invalid setting";
    case OFISHIM_ERR_LIBRARY: return "libfabric could not be loaded";
    case OFISHIM_ERR_NO_PROVIDER: return "no usable provider";
    case OFISHIM_ERR_UNSUPPORTED: return "not supported";
    case OFISHIM_ERR_MEMORY: return "out of memory";
    case OFISHIM_ERR_RANGE: return "outside every region";
    case OFISHIM_ERR_PEER: return "peer failed";
    case OFISHIM_ERR_TIMEOUT: return "timed out";
    case OFISHIM_ERR_TRUNCATED: return "buffer too small";
    case OFISHIM_ERR_CANCELED: return "canceled";
    case OFISHIM_ERR_REFUSED: return "connection refused";
    case OFISHIM_ERR_CLOSED: return "channel closed";
    case OFISHIM_ERR_PROVIDER: return "provider error";
    case OFISHIM_ERR_ALLGATHER: return "all-gather failed";
    case OFISHIM_ERR_SYSTEM: return "system call failed";
    case OFISHIM_ERR_INTERNAL: return "internal error";
    case OFISHIM_ERR_DEVICE: return "device error";
    case OFISHIM_ERR_LOCK_LOST: return "lock lost";
    }
    return "unknown status";
}

} // namespace ofishim
