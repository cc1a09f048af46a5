// A queue's wait descriptor. As on a NIC, it rings only once fi_trywait has armed it.
#pragma once

#include "base/descriptor.hpp"
#include "fake/contract.hpp"

#include <rdma/fi_eq.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace fake {

class Bell {
public:
    explicit Bell(fi_wait_obj kind)
    {
        if (kind == FI_WAIT_NONE) return;
        events_ = {epoll_create1(EPOLL_CLOEXEC), "open epoll"};
        counter_ = {eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC), "open an eventfd"};
        follow(counter_.get());
    }

    // It also sounds while `descriptor` is readable.
    void follow(int descriptor)
    {
        epoll_event event{EPOLLIN, {}};
        if (exists()) (void)epoll_ctl(events_.get(), EPOLL_CTL_ADD, descriptor, &event);
    }

    void arm()
    {
        require(exists(), "fi_trywait was called on a queue without a wait object");
        eventfd_t rings = 0;
        (void)eventfd_read(counter_.get(), &rings);
        armed_ = true;
    }

    void ring()
    {
        if (std::exchange(armed_, false)) (void)eventfd_write(counter_.get(), 1);
    }

    // Answers fi_control.
    int control(int command, void *argument) const
    {
        if (command != FI_GETWAIT) return -FI_ENOSYS;
        if (!exists()) return -FI_ENODATA;
        *static_cast<int *>(argument) = events_.get();
        return 0;
    }

private:
    [[nodiscard]] bool exists() const { return events_.get() >= 0; }

    ofishim::Descriptor events_;
    ofishim::Descriptor counter_;
    bool armed_ = false;
};

} // namespace fake
