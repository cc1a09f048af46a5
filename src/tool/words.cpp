#include "tool/words.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <climits>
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

std::string join(const Words &words, std::string_view separator)
{
    std::string text;
    for (const std::string &word : words) {
        if (&word != words.data()) text += separator;
        text += word;
    }
    return text;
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

} // namespace ofishim::tool
