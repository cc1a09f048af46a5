// Blocks signals in the calling thread while a provider opens its objects.
#pragma once

#include <csignal>
#include <initializer_list>

namespace ofishim {

// Threads that a provider starts inherit the mask, so signals go to the application's threads.
class SignalsBlocked {
public:
    SignalsBlocked() noexcept
    {
        sigset_t all;
        (void)sigfillset(&all);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) (void)sigdelset(&all, fault);
        (void)pthread_sigmask(SIG_BLOCK, &all, &before_);
    }
    SignalsBlocked(const SignalsBlocked &) = delete;
    SignalsBlocked &operator=(const SignalsBlocked &) = delete;
    ~SignalsBlocked() { (void)pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

private:
    sigset_t before_{};
};

} // namespace ofishim
