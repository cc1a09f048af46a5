// Building messages.
#pragma once

#include <cstdarg>
#include <string>

namespace ofishim {

[[gnu::format(printf, 1, 2)]] std::string format(const char *pattern, ...);
[[gnu::format(printf, 1, 0)]] std::string vformat(const char *pattern, va_list arguments);

// strerror, safe in threads.
std::string errno_text(int number);

} // namespace ofishim
