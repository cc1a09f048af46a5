// The dynamic linker's cache. It is all in this header because the tool, which links only to the
// public ABI, must search exactly as the loader does.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ofishim {

class LinkerCache {
public:
    // Empty if the system has none.
    LinkerCache()
    {
        const auto close = [](FILE *file) { (void)std::fclose(file); };
        const std::unique_ptr<FILE, decltype(close)> file(std::fopen("/etc/ld.so.cache", "re"),
                                                          close);
        for (int byte = 0; file && (byte = getc_unlocked(file.get())) != EOF;)
            bytes_.push_back(static_cast<char>(byte));
        // Before glibc 2.32, a table in an older format comes first.
        bytes_.erase(0, bytes_.find("glibc-ld.so.cache1.1"));
    }

    // The files that it lists for `soname`, for any architecture, in the linker's order of
    // preference. Builds that need particular processor features are left out.
    [[nodiscard]] std::vector<std::string> paths_of(std::string_view soname) const
    {
        std::vector<std::string> paths;
        const size_t count = read<uint32_t>(count_offset);
        for (size_t index = 0; index < count; ++index) {
            const auto entry = read<Entry>(entries_offset + index * sizeof(Entry));
            if (entry.name == 0) break;
            if ((entry.features & ~universal_features) == 0 && text_at(entry.name) == soname)
                paths.emplace_back(text_at(entry.path));
        }
        return paths;
    }

private:
    static constexpr size_t count_offset = 20;
    static constexpr size_t entries_offset = 48;
    // Before glibc 2.37, folders named tls and x86_64 set these.
    static constexpr uint64_t universal_features = uint64_t{1} << 63 | 2;
    struct Entry {
        uint32_t flags;
        uint32_t name; // Offsets of strings.
        uint32_t path;
        uint32_t unused;
        uint64_t features;
    };

    // Zeros beyond the end.
    template <class T> [[nodiscard]] T read(size_t offset) const
    {
        T value{};
        if (offset + sizeof value <= bytes_.size())
            std::memcpy(&value, bytes_.data() + offset, sizeof value);
        return value;
    }
    [[nodiscard]] std::string_view text_at(size_t offset) const
    {
        return offset < bytes_.size() ? bytes_.c_str() + offset : "";
    }

    std::string bytes_;
};

} // namespace ofishim
