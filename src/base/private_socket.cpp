#include "base/private_socket.hpp"

#include <array>
#include <endian.h>
#include <linux/filter.h>

namespace ofishim {

Descriptor open_private_socket(const SocketName &name, uint64_t password, int flags)
{
    Descriptor opened(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | flags, 0), "open a local socket");
    // A filter loads big-endian words, and returns how many bytes to keep.
    const uint64_t loaded = be64toh(password);
    std::array<sock_filter, 6> steps{{
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, 0},
        {BPF_JMP | BPF_JEQ | BPF_K, 0, 3, static_cast<uint32_t>(loaded >> 32U)},
        {BPF_LD | BPF_W | BPF_ABS, 0, 0, sizeof(uint32_t)},
        {BPF_JMP | BPF_JEQ | BPF_K, 0, 1, static_cast<uint32_t>(loaded)},
        {BPF_RET | BPF_K, 0, 0, UINT32_MAX},
        {BPF_RET | BPF_K, 0, 0, 0},
    }};
    const sock_fprog filter{steps.size(), steps.data()};
    // A sandbox that has no filters must still run jobs, so readers check what they act on.
    setsockopt(opened.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter);
    if (bind(opened.get(), name.get(), name.size) != 0) fail_system("listen on a local socket");
    return opened;
}

} // namespace ofishim
