#include "loader/dynamic_cache.hpp"

#include <array>
#include <cstdint>
#include <cstring>
#include <fstream>

namespace ofishim {
namespace {

// glibc's format. Strings are offsets from the start of the header.
struct Header {
    std::array<char, 20> magic;
    uint32_t count;
    std::array<uint32_t, 6> unused;
};
struct Entry {
    uint32_t flags;
    uint32_t name;
    uint32_t path;
    uint32_t unused;
    uint64_t features;
};

// Before glibc 2.37, folders named tls and x86_64 set these.
constexpr uint64_t universal_features = uint64_t{1} << 63 | 2;

// Empty if the system has no cache.
std::string read_cache()
{
    std::ifstream file("/etc/ld.so.cache", std::ios::ate);
    if (!file) return {};
    std::string bytes(static_cast<size_t>(file.tellg()), '\0');
    file.seekg(0).read(bytes.data(), std::ssize(bytes));
    // Before glibc 2.32, a table in an older format comes first.
    return bytes.erase(0, bytes.find("glibc-ld.so.cache1.1"));
}

} // namespace

std::vector<std::string> cached_paths_of(std::string_view soname)
{
    const std::string cache = read_cache();
    const auto read = [&](auto &value, size_t offset) {
        if (offset + sizeof value > cache.size()) return false;
        std::memcpy(&value, &cache[offset], sizeof value);
        return true;
    };
    const auto text = [&](size_t offset) { return offset < cache.size() ? &cache[offset] : ""; };

    std::vector<std::string> paths;
    Header header{};
    read(header, 0);
    Entry entry{};
    for (size_t at = 0; at < header.count && read(entry, sizeof header + at * sizeof entry); ++at) {
        if ((entry.features & ~universal_features) == 0 && text(entry.name) == soname) {
            paths.emplace_back(text(entry.path));
        }
    }
    return paths;
}

} // namespace ofishim
