#include "base/thread.hpp"

#include "base/error.hpp"

#include <cerrno>
#include <csignal>

namespace ofishim {

Thread::Thread(const char *name, std::function<void()> body) : body_(std::move(body))
{
    // Inheriting the mask leaves no moment at which the new thread could take a signal.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto run = [](void *self) -> void * {
        static_cast<Thread *>(self)->body_();
        return nullptr;
    };
    const int error = pthread_create(&thread_, nullptr, run, this);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    if (error != 0) {
        errno = error;
        fail_system("start a thread");
    }
    pthread_setname_np(thread_, name);
}

Thread::~Thread()
{
    if (!joined_) pthread_join(thread_, nullptr);
}

bool Thread::join_within(std::chrono::seconds timeout) noexcept
{
    timespec deadline{};
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += timeout.count();
    joined_ = joined_ || pthread_timedjoin_np(thread_, nullptr, &deadline) == 0;
    return joined_;
}

} // namespace ofishim
