#include "api/arguments.hpp"
#include "base/log.hpp"

#define OFISHIM_TEXT(number) #number
#define OFISHIM_DOTTED(major, minor, patch)                                                        \
    OFISHIM_TEXT(major) "." OFISHIM_TEXT(minor) "." OFISHIM_TEXT(patch)

using namespace ofishim;

const char *ofishim_strerror(ofishim_status status) noexcept
{
    return number_in(status) > OFISHIM_ERR_LOCK_LOST ? "unknown status" : status_text(status);
}

const char *ofishim_last_error() noexcept
{
    return last_failure();
}

const char *ofishim_version() noexcept
{
    return OFISHIM_DOTTED(OFISHIM_VERSION_MAJOR, OFISHIM_VERSION_MINOR, OFISHIM_VERSION_PATCH);
}

void ofishim_set_log_hook(ofishim_log_hook hook, void *user) noexcept
{
    set_log_hook(hook, user);
}
