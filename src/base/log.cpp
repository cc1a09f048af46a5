#include "base/log.hpp"

#include "base/mutex.hpp"
#include "base/text.hpp"

#include <cstdio>
#include <unistd.h>

namespace ofishim {
namespace {

Mutex hook_mutex;
ofishim_log_hook current_hook GUARDED_BY(hook_mutex) = nullptr;
void *current_user GUARDED_BY(hook_mutex) = nullptr;

const char *label(ofishim_log_level level)
{
    switch (level) {
    case OFISHIM_LOG_ERROR: return "error: ";
    case OFISHIM_LOG_WARN: return "warning: ";
    default: return "";
    }
}

} // namespace

void set_log_hook(ofishim_log_hook hook, void *user) noexcept
{
    const Lock lock(hook_mutex);
    current_hook = hook;
    current_user = user;
}

void emit(ofishim_log_level level, const char *message) noexcept
{
    const Lock lock(hook_mutex);
    try {
        if (current_hook != nullptr) return current_hook(current_user, level, message);
    } catch (...) {
        // The hook threw, so the message goes to standard error.
    }
    (void)std::fprintf(stderr, "ofishim: %s%s\n", label(level), message);
}

void Log::operator()(ofishim_log_level at, const char *pattern, ...) const noexcept
{
    if (!wants(at)) return;
    va_list arguments;
    va_start(arguments, pattern);
    try {
        const std::string prefix = rank == no_rank    ? ""
                                   : rank == no_group ? format("process %d: ", getpid())
                                                      : format("rank %d: ", rank);
        emit(at, (prefix + vformat(pattern, arguments)).c_str());
    } catch (...) {
        emit(at, "a message was lost: out of memory");
    }
    va_end(arguments);
}

} // namespace ofishim
