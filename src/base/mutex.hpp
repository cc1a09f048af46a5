// Locks that clang's -Wthread-safety can follow, which libstdc++'s are not.
#pragma once

#include <atomic>
#include <mutex>
#include <shared_mutex>
#include <thread>

#ifdef __clang__
#define OFISHIM_LOCKING(...) __attribute__((__VA_ARGS__))
#else
#define OFISHIM_LOCKING(...)
#endif
#define GUARDED_BY(mutex) OFISHIM_LOCKING(guarded_by(mutex))
#define REQUIRES(...) OFISHIM_LOCKING(requires_capability(__VA_ARGS__))
#define REQUIRES_SHARED(...) OFISHIM_LOCKING(requires_shared_capability(__VA_ARGS__))
#define EXCLUDES(...) OFISHIM_LOCKING(locks_excluded(__VA_ARGS__))
#define ACQUIRE(...) OFISHIM_LOCKING(acquire_capability(__VA_ARGS__))
#define RELEASE(...) OFISHIM_LOCKING(release_capability(__VA_ARGS__))
#define UNCHECKED_LOCKING OFISHIM_LOCKING(no_thread_safety_analysis)
#define CAPABILITY OFISHIM_LOCKING(capability("mutex"))
#define SCOPED_CAPABILITY OFISHIM_LOCKING(scoped_lockable)

namespace ofishim {

class CAPABILITY Mutex : std::mutex {
public:
    void lock() ACQUIRE() { std::mutex::lock(); }
    void unlock() RELEASE() { std::mutex::unlock(); }
};

// For a few instructions that are rarely contended. It takes one atomic, where Mutex takes two.
class CAPABILITY SpinMutex {
public:
    void lock() noexcept ACQUIRE()
    {
        while (held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
    }
    void unlock() noexcept RELEASE() { held_.store(false, std::memory_order_release); }

private:
    std::atomic<bool> held_ = false;
};

class CAPABILITY SharedMutex : std::shared_mutex {
public:
    void lock() ACQUIRE() { std::shared_mutex::lock(); }
    void unlock() RELEASE() { std::shared_mutex::unlock(); }

private:
    friend class SharedLock;
};

template <class Lockable> class SCOPED_CAPABILITY Lock {
public:
    explicit Lock(Lockable &mutex) ACQUIRE(mutex) : mutex_(mutex) { mutex.lock(); }
    Lock(const Lock &) = delete;
    Lock &operator=(const Lock &) = delete;
    ~Lock() RELEASE() { mutex_.unlock(); }

private:
    Lockable &mutex_;
};

class SCOPED_CAPABILITY SharedLock {
public:
    explicit SharedLock(SharedMutex &mutex) OFISHIM_LOCKING(acquire_shared_capability(mutex))
        : mutex_(mutex)
    {
        mutex.lock_shared();
    }
    SharedLock(const SharedLock &) = delete;
    SharedLock &operator=(const SharedLock &) = delete;
    ~SharedLock() RELEASE() { mutex_.unlock_shared(); }

private:
    SharedMutex &mutex_;
};

} // namespace ofishim
