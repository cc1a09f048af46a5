#include "base/text.hpp"

#include <cstdio>
#include <system_error>

namespace ofishim {

std::string vformat(const char *pattern, va_list arguments)
{
    va_list measured;
    va_copy(measured, arguments);
    const int length = std::vsnprintf(nullptr, 0, pattern, measured);
    va_end(measured);
    if (length <= 0) return {};
    std::string text(static_cast<size_t>(length), '\0');
    (void)std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
    return text;
}

std::string format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    std::string text = vformat(pattern, arguments);
    va_end(arguments);
    return text;
}

std::string errno_text(int number)
{
    return std::generic_category().message(number);
}

} // namespace ofishim
