#include "tool/plain_text.hpp"

#include <array>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace ofishim::tool {

std::string printed(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    char *text = nullptr;
    const int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0) throw std::bad_alloc();
    const std::unique_ptr<char, decltype(&std::free)> owner(text, std::free);
    return text;
}

std::string time_text(double seconds)
{
    if (seconds < 0.0005) return printed("%.0f us", std::max(seconds, 0.0) * 1e6);
    if (seconds < 0.9995) return printed("%.0f ms", seconds * 1e3);
    if (seconds < 99.95) return printed("%.1f s", seconds);
    if (seconds < 1000) return printed("%.0f s", seconds);
    return seconds < 7200 ? printed("%.1f min", seconds / 60) : printed("%.1f h", seconds / 3600);
}

std::string bytes_text(double bytes)
{
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
    const bool whole = bytes >= 100 || bytes == std::floor(bytes);
    return printed("%.*f %s", whole ? 0 : 1, bytes, units[unit]);
}

std::string count_text(uint64_t count)
{
    std::string digits = std::to_string(count);
    for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
    return digits;
}

std::string count_text(uint64_t count, const char *of)
{
    return count_text(count) + ' ' + of + (count == 1 ? "" : "s");
}

std::string printable(std::string_view name)
{
    std::string text;
    for (const char character : name) {
        const auto byte = static_cast<unsigned char>(character);
        // UTF-8 has control characters too, from U+0080 to U+009F.
        const bool wide_control = text.ends_with('\xc2') && byte >= 0x80 && byte <= 0x9f;
        if (wide_control) text.pop_back();
        text += wide_control || byte < ' ' || byte == 0x7f ? '?' : character;
    }
    return text;
}

} // namespace ofishim::tool
