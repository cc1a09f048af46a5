// The process's table of descriptors, which we share with the application and the provider.
#pragma once

#include "base/log.hpp"

#include <cstddef>

namespace ofishim {

// A process may start with standard input, output or error closed. The kernel would then give that
// number to our shared memory or a provider's socket, and the next message printed would corrupt
// it. While any of these objects lives, such numbers hold placeholders that behave as if closed:
// reads and writes fail, exec drops them, and dup2() replaces them.
class StandardDescriptorGuard {
public:
    StandardDescriptorGuard() noexcept;
    StandardDescriptorGuard(const StandardDescriptorGuard &) = delete;
    StandardDescriptorGuard &operator=(const StandardDescriptorGuard &) = delete;
    ~StandardDescriptorGuard();
};

// Raises the soft limit, as far as the hard one allows, until `count` descriptors take at most half
// of it. It goes no further, since select() cannot watch high numbers.
void make_room_for_descriptors(size_t count) noexcept;

// A provider that cannot accept a connection for lack of a descriptor reports nothing, and the peer
// only sees a timeout. So this is called periodically, and warns once if none is free.
class DescriptorLimitCheck {
public:
    void run(const Log &log, size_t peer_count) noexcept;

private:
    bool warned_ = false;
};

} // namespace ofishim
