#include "tool/program/start.hpp"

#include <array>
#include <fstream>
#include <unistd.h>

namespace ofishim::tool {
namespace {

std::string first_line(const std::string &path)
{
    std::array<char, 256> line{}; // As much as the kernel reads.
    std::ifstream(path).getline(line.data(), line.size());
    return line.data();
}

// For a missing interpreter or loader, the kernel's error says that the program itself is missing.
std::string absent(const char *role, const std::string &path)
{
    if (access(path.c_str(), F_OK) == 0) return "";
    return std::string("its ") + role + " " + shell_quote(path) + " is not on this host";
}

} // namespace

std::string obstacle_to_script(const std::string &path, Words &warnings)
{
    const std::string line = first_line(path);
    Words words = line.starts_with("#!") ? split(line.substr(2), " \t") : Words{};
    std::erase(words, "");
    if (line.ends_with('\r')) {
        const std::string text =
            "has Windows line ends (a carriage return, \\r, ends its first line); remove them "
            "with: sed -i 's/\\r$//' " +
            shell_quote(path);
        // Some interpreters pass over one that follows an option.
        if (words.size() == 1 || (words.size() == 2 && base_name(words[0]) == "env"))
            return "it " + text;
        warnings.push_back(text);
    }
    return words.empty() ? "" : absent("interpreter", words[0]);
}

std::string obstacle_to_program(const ElfFile &file)
{
    const bytes loader = file.image().interpreter;
    if (loader.length == 0) return "";
    return absent("dynamic loader",
                  std::string(loader.start, strnlen(loader.start, loader.length)));
}

} // namespace ofishim::tool
