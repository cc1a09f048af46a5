#include "tool/text.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
#include <cmath>
#include <cstdlib>

namespace ofishim::tool {

Words split(std::string_view text, std::string_view separators)
{
    Words words;
    for (size_t start = 0; !text.empty() && start <= text.size();) {
        const size_t end = std::min(text.find_first_of(separators, start), text.size());
        words.emplace_back(text.substr(start, end - start));
        start = end + 1;
    }
    return words;
}

std::string shell_quote(const std::string &word)
{
    const auto plain = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
               std::string_view("+,-./:=@_").find(letter) != std::string_view::npos;
    };
    if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
    return "'" + join(split(word, "'"), "'\\''") + "'";
}

std::string base_name(const std::string &path)
{
    return path.substr(path.rfind('/') + 1);
}

std::string folder_of(const std::string &path)
{
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, std::max<size_t>(slash, 1));
}

std::string real_path(const std::string &path)
{
    std::array<char, PATH_MAX> resolved{};
    return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

std::string environment(const char *name)
{
    const char *value = std::getenv(name);
    return value != nullptr ? value : "";
}

std::string time_text(double seconds)
{
    if (seconds < 0.0005) return format("%.0f us", std::max(seconds, 0.0) * 1e6);
    if (seconds < 0.9995) return format("%.0f ms", seconds * 1e3);
    if (seconds < 99.95) return format("%.1f s", seconds);
    if (seconds < 1000) return format("%.0f s", seconds);
    return seconds < 7200 ? format("%.1f min", seconds / 60) : format("%.1f h", seconds / 3600);
}

std::string bytes_text(double bytes)
{
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
    const bool whole = bytes >= 100 || bytes == std::floor(bytes);
    return format("%.*f %s", whole ? 0 : 1, bytes, units[unit]);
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
