// Building messages. This is a header alone, so that the tool can share it.
#pragma once

#include <cstdarg>
#include <cstdio>
#include <string>
#include <system_error>
#include <vector>

namespace ofishim {

[[gnu::format(printf, 1, 0)]] inline std::string vformat(const char *pattern, va_list arguments)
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

[[gnu::format(printf, 1, 2)]] inline std::string format(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    std::string text = vformat(pattern, arguments);
    va_end(arguments);
    return text;
}

// strerror, safe in threads.
inline std::string errno_text(int number)
{
    return std::generic_category().message(number);
}

template <class Words = std::vector<std::string>>
std::string join(const Words &words, std::string_view separator = ", ")
{
    std::string text;
    size_t count = 0;
    for (const auto &word : words) text.append(count++ == 0 ? "" : separator).append(word);
    return text;
}

} // namespace ofishim
