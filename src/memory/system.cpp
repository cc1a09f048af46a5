#include "memory/system.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/hash.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <fcntl.h>
#include <fstream>
#include <optional>
#include <string>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ofishim {
namespace {

// A file that this system lacks reads as empty. Running out of descriptors or memory must not look
// like that.
void require_absent(const char *path)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        fail_system(format("read %s", path).c_str());
}

std::ifstream open_if_present(const std::string &path)
{
    std::ifstream file(path);
    if (!file) require_absent(path.c_str());
    file.exceptions(std::ios::badbit);
    return file;
}

// The rest of the first line of a file that starts with `label`.
std::optional<std::string> line_after(const std::string &path, std::string_view label)
{
    std::ifstream file = open_if_present(path);
    for (std::string line; std::getline(file, line);) {
        if (line.starts_with(label)) return line.substr(label.size());
    }
    return std::nullopt;
}

// For one of the kernel's short files of figures. It allocates nothing.
std::optional<uint64_t> number_after(const char *path, std::string_view label = {})
{
    const int opened = open(path, O_RDONLY | O_CLOEXEC);
    if (opened < 0) {
        require_absent(path);
        return std::nullopt;
    }
    const Descriptor file(opened, "read a figure");
    std::array<char, 8192> buffer; // NOLINT(*-member-init)
    std::string_view text(buffer.data(), static_cast<size_t>(std::max<ssize_t>(
                                             read(opened, buffer.data(), buffer.size()), 0)));
    while (!text.empty() && !text.starts_with(label))
        text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(std::min(text.find_first_not_of(' ', label.size()), text.size()));
    uint64_t number = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{})
        return std::nullopt;
    return number;
}

// Where one version of control groups keeps its figures for memory.
struct MemoryController {
    const char *root;
    const char *limit;
    const char *usage;
    std::array<const char *, 2> reclaimable; // Lines of memory.stat, descendants included.
};
constexpr MemoryController version_1{"/sys/fs/cgroup/memory",
                                     "/memory.limit_in_bytes",
                                     "/memory.usage_in_bytes",
                                     {"total_inactive_file ", "total_active_file "}};
constexpr MemoryController version_2{
    "/sys/fs/cgroup", "/memory.max", "/memory.current", {"inactive_file ", "active_file "}};

// Version 1 shows "no limit" as nearly 2^63.
constexpr uint64_t unlimited = uint64_t{1} << 62;

// Of `group` and those above it, the ones that have a limit. A container may see its own group as
// the root, and none of the folders on the way there.
std::vector<FreeMemory::Group> limited_groups(const MemoryController &controller, std::string group)
{
    std::vector<FreeMemory::Group> groups;
    for (;; group.erase(group.rfind('/'))) {
        const std::string folder = controller.root + group;
        const std::string limit = folder + controller.limit;
        if (number_after(limit.c_str()).value_or(unlimited) < unlimited)
            groups.push_back({limit, folder + controller.usage, folder + "/memory.stat",
                              controller.reclaimable});
        if (group.find('/') == std::string::npos) return groups;
    }
}

std::vector<FreeMemory::Group> own_limited_groups()
{
    std::string version_2_group;
    std::ifstream groups = open_if_present("/proc/self/cgroup");
    // Each line is "ID:CONTROLLER,CONTROLLER:PATH". Version 2 names no controllers.
    for (std::string line; std::getline(groups, line);) {
        const size_t first = line.find(':') + 1;
        const size_t path = line.find(':', first) + 1;
        const std::string controllers = ',' + line.substr(first, path - first - 1) + ',';
        if (controllers.find(",memory,") != std::string::npos)
            return limited_groups(version_1, line.substr(path));
        if (controllers == ",,") version_2_group = line.substr(path);
    }
    return limited_groups(version_2, version_2_group);
}

constexpr const char *maps_path = "/proc/self/maps";

// By PROCMAP_QUERY, which looks one mapping up. Empty before Linux 6.11, whose headers lack it too.
std::optional<bool> query_mapped(uint64_t start, uint64_t end, bool writable)
{
    struct Query {
        uint64_t size, flags, address, mapping_start, mapping_end;
        std::array<uint64_t, 8> rest;
    };
    const uint64_t rights = writable ? 3 : 1;
    const int opened = open(maps_path, O_RDONLY | O_CLOEXEC);
    if (opened < 0) return std::nullopt;
    const Descriptor maps(opened, "read the list of mappings");
    while (start < end) {
        Query query{sizeof query, rights, start, 0, 0, {}};
        if (ioctl(maps.get(), _IOWR('f', 17, Query), &query) != 0)
            return errno == ENOENT ? std::optional(false) : std::nullopt;
        start = query.mapping_end;
    }
    return true;
}

// A line of the list of mappings: "START-END rw-p ..."
struct MapsLine {
    explicit MapsLine(const std::string &line)
    {
        const char *last = line.data() + line.size();
        const char *dash = std::from_chars(line.data(), last, from, 16).ptr;
        const std::string_view rest(std::from_chars(std::min(dash + 1, last), last, to, 16).ptr,
                                    last);
        readable = rest.starts_with(" r");
        writable = rest.starts_with(" rw");
    }

    uint64_t from = 0;
    uint64_t to = 0;
    bool readable;
    bool writable;
};

bool scan_mapped(uint64_t start, uint64_t end, bool writable)
{
    std::ifstream maps = open_if_present(maps_path);
    if (!maps) return true;
    for (std::string line; start < end && std::getline(maps, line);) {
        const MapsLine mapping(line);
        if (mapping.to <= start) continue;
        if (mapping.from > start || !(writable ? mapping.writable : mapping.readable)) break;
        start = mapping.to;
    }
    return start >= end;
}

std::string host_name()
{
    std::array<char, 256> name{};
    gethostname(name.data(), name.size() - 1);
    return name.data();
}

std::string network_stack()
{
    struct stat network {};
    (void)stat("/proc/thread-self/ns/net", &network);
    return std::to_string(network.st_ino) +
           line_after("/proc/sys/kernel/random/boot_id", {}).value_or(host_name());
}

uint64_t hash_of(const std::string &text)
{
    return stable_hash(std::as_bytes(std::span(text)));
}

} // namespace

uint64_t host_identity()
{
    return hash_of(host_name() + '\n' + network_stack());
}

uint64_t network_stack_identity()
{
    return hash_of(network_stack());
}

FreeMemory::FreeMemory() : groups_(own_limited_groups()) {}

uint64_t FreeMemory::bytes() const
{
    const auto kibibytes = number_after("/proc/meminfo", "MemAvailable:");
    const uint64_t swap = number_after("/proc/meminfo", "SwapFree:").value_or(0);
    uint64_t least = kibibytes ? (*kibibytes + swap) * 1024 : UINT64_MAX;
    for (const Group &group : groups_) {
        uint64_t room = number_after(group.limit.c_str()).value_or(unlimited);
        for (const char *label : group.reclaimable)
            room += number_after(group.figures.c_str(), label).value_or(0);
        least =
            std::min(least, room - std::min(room, number_after(group.usage.c_str()).value_or(0)));
    }
    return least;
}

uint64_t available_memory()
{
    return FreeMemory().bytes();
}

bool is_address_space_rationed()
{
    constexpr uint64_t never_overcommit = 2;
    rlimit limit{};
    return (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) ||
           number_after("/proc/sys/vm/overcommit_memory") == never_overcommit;
}

bool only_private_pages_are_huge()
{
    // Each file lists the choices, with brackets around the one in force.
    const auto is = [](const char *file, const char *choice) {
        const std::string path = std::string("/sys/kernel/mm/transparent_hugepage/") + file;
        return line_after(path, {}).value_or("").find(choice) != std::string::npos;
    };
    return is("enabled", "[always]") && !is("shmem_enabled", "[always]") &&
           !is("shmem_enabled", "[within_size]") && !is("shmem_enabled", "[force]");
}

uint64_t lockable_memory()
{
    rlimit limit{};
    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    // Only the kernel knows whether our capabilities lift the limit. No page is touched.
    const size_t beyond = limit.rlim_cur + 1;
    if (void *trial =
            mmap(nullptr, beyond, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);
        trial != MAP_FAILED) {
        munmap(trial, beyond);
        return UINT64_MAX;
    }
    const uint64_t pinned = number_after("/proc/self/status", "VmPin:\t").value_or(0) * 1024;
    return limit.rlim_cur - std::min<uint64_t>(pinned, limit.rlim_cur);
}

void require_mapped(const void *base, size_t length, bool writable)
{
    const auto start = reinterpret_cast<uint64_t>(base);
    uint64_t end = 0;
    if (base != nullptr && !__builtin_add_overflow(start, length, &end)) {
        const std::optional<bool> answer = query_mapped(start, end, writable);
        if (answer ? *answer : scan_mapped(start, end, writable)) return;
    }
    fail(OFISHIM_ERR_ARGUMENT, "the %zu bytes at %p are not all mapped for reading%s", length, base,
         writable ? " and writing" : "");
}

std::vector<std::pair<uint64_t, uint64_t>> read_only_ranges(const void *base, size_t length)
{
    const auto start = reinterpret_cast<uint64_t>(base);
    std::vector<std::pair<uint64_t, uint64_t>> ranges;
    std::ifstream maps = open_if_present(maps_path);
    for (std::string line; std::getline(maps, line);) {
        const MapsLine mapping(line);
        if (!mapping.writable && mapping.to > start && mapping.from < start + length)
            ranges.emplace_back(std::max(mapping.from, start),
                                std::min(mapping.to, start + length));
    }
    return ranges;
}

} // namespace ofishim
