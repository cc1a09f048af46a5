#include "base/thread.hpp"

#include "base/error.hpp"

#include <cerrno>
#include <csignal>
#include <link.h>
#include <span>

namespace ofishim {
namespace {

// The default size is `ulimit -s`, which Fortran sites set to gigabytes. We take the usual value,
// since users' callbacks run on our threads, and add the thread-local variables of the whole
// program, which glibc places on each stack.
size_t stack_size()
{
    size_t size = size_t{8} << 20;
    const auto add_thread_locals = [](dl_phdr_info *object, size_t, void *sum) {
        for (const auto &segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
            if (segment.p_type == PT_TLS) *static_cast<size_t *>(sum) += segment.p_memsz;
        }
        return 0;
    };
    dl_iterate_phdr(add_thread_locals, &size);
    return size;
}

} // namespace

Thread::Thread(const char *name, std::function<void()> body) : body_(std::move(body))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size());
    // Inheriting the mask leaves no moment at which the new thread could take a signal.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const auto run = [](void *self) -> void * {
        static_cast<Thread *>(self)->body_();
        return nullptr;
    };
    const int error = pthread_create(&thread_, &attributes, run, this);
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    pthread_attr_destroy(&attributes);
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
