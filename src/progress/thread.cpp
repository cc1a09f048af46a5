#include "progress/thread.hpp"

#include <cstdlib>
#include <sched.h>
#include <set>
#include <sys/resource.h>
#include <sys/syscall.h>

namespace ofishim {
namespace {

// Never destroyed, since contexts may be closed from other exit handlers.
struct Registry {
    Mutex mutex;
    std::set<ProgressThread *> threads GUARDED_BY(mutex);
    std::atomic<pid_t> process = 0; // The last to add one; a forked child has none of them running.
};

Registry &registry()
{
    static auto *const instance = new Registry;
    return *instance;
}

// Linux 6.12 and later let a thread with a short time slice preempt one that computes as soon as it
// wakes; its share of the core stays the same. Earlier kernels ignore this.
void ask_for_prompt_wake_ups()
{
    if (sched_getscheduler(0) != SCHED_OTHER) return;
    struct {
        uint32_t size;
        uint32_t policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns;
        uint64_t deadline;
        uint64_t period;
    } attributes{sizeof attributes, SCHED_OTHER, 0, getpriority(PRIO_PROCESS, 0), 0, 100'000, 0, 0};
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

} // namespace

ProgressThread::ProgressThread(ProgressEngine &progress, bool permanent) : progress_(progress)
{
    Registry &all = registry();
    const Lock lock(all.mutex);
    // libfabric is loaded by now, so this runs before its destructor tears the providers down.
    if (all.process.exchange(process_) == 0) (void)std::atexit(stop_all_at_exit);
    const Lock own_lock(mutex_);
    const auto entry = all.threads.insert(this).first;
    try {
        if (permanent) start();
    } catch (...) {
        all.threads.erase(entry);
        throw;
    }
    holds_ = permanent ? 1 : 0;
}

ProgressThread::~ProgressThread()
{
    {
        Registry &all = registry();
        const Lock lock(all.mutex);
        all.threads.erase(this);
    }
    const Lock lock(mutex_);
    stop();
}

void ProgressThread::start()
{
    thread_.emplace("ofishim", [this] {
        ask_for_prompt_wake_ups();
        progress_.run();
    });
}

void ProgressThread::stop() noexcept
{
    if (thread_) progress_.stop();
    thread_.reset();
}

void ProgressThread::begin() noexcept
{
    const Lock lock(mutex_);
    ++holds_;
    try {
        if (!thread_) start();
    } catch (const std::exception &) {
        // The all-gather can still succeed; a peer that needs us meanwhile will time out.
    }
}

void ProgressThread::end() noexcept
{
    const Lock lock(mutex_);
    if (--holds_ == 0) stop();
}

void ProgressThread::stop_all_at_exit() noexcept
{
    Registry &all = registry();
    if (all.process != getpid()) return;
    const Lock all_lock(all.mutex);
    for (ProgressThread *progress : all.threads) {
        if (progress->process_ != getpid()) continue;
        const Lock lock(progress->mutex_);
        if (!progress->thread_) continue;
        progress->progress_.stop();
        // exit() may have interrupted a call that holds the progress lock.
        if (progress->thread_->join_within(std::chrono::seconds(1))) progress->thread_.reset();
    }
}

} // namespace ofishim
