// What the kernel says about this process and its host.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace ofishim {

// Equal for processes that have the same host name, boot and network namespace.
uint64_t host_identity();
// Likewise, whatever their host names: such processes have the same interfaces.
uint64_t network_stack_identity();

// Bytes that could be had without the kernel killing a process, by the host's memory and this
// process's control groups. UINT64_MAX if it cannot be known.
uint64_t available_memory();

// The same, for one who asks often and must not allocate.
class FreeMemory {
public:
    // The files of a control group that has a limit.
    struct Group {
        std::string limit;
        std::string usage;
        std::string figures;
        std::array<const char *, 2> reclaimable; // Lines of the last.
    };

    FreeMemory();
    [[nodiscard]] uint64_t bytes() const;

private:
    std::vector<Group> groups_;
};

// Whether addresses count against a limit before they have pages: `ulimit -v`, or strict
// overcommit.
bool is_address_space_rationed();

// Whether the kernel gives malloc's memory huge pages unasked, but not shared memory.
bool only_private_pages_are_huge();

// Bytes that this process may still pin under `ulimit -l`. UINT64_MAX if that does not bind it.
uint64_t lockable_memory();

// Fails unless the range is mapped for reading and writing, so that no peer can make us fault.
void require_mapped(const void *base, size_t length, bool writable);

// The pieces of a range that are mapped but not writable, each as its start and its end.
std::vector<std::pair<uint64_t, uint64_t>> read_only_ranges(const void *base, size_t length);

} // namespace ofishim
