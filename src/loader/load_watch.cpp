#include "loader/load_watch.hpp"

#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string_view>
#include <sys/syscall.h>
#include <unistd.h>

namespace ofishim {
namespace {

using Count = unsigned long long;

// No real count is either of these.
constexpr Count never_changes = 0;
constexpr Count never_cleared = ~Count{0};

// glibc gives its count only through dl_iterate_phdr, which takes a lock that all threads share.
// The count lies one or two locks after that lock, which is the one that the callback's thread
// holds. Null if it is not found there.
const Count *find_counter() noexcept
{
    struct Search {
        const std::byte *state = nullptr;
        size_t size = 0;
        const Count *found = nullptr;
    } search;
    void *state = dlsym(RTLD_DEFAULT, "_rtld_global");
    Dl_info place{};
    void *symbol = nullptr;
    if (state == nullptr || dladdr1(state, &place, &symbol, RTLD_DL_SYMENT) == 0 ||
        symbol == nullptr)
        return nullptr;
    search.state = static_cast<const std::byte *>(state);
    search.size = static_cast<const ElfW(Sym) *>(symbol)->st_size;

    const auto under_lock = [](dl_phdr_info *info, size_t /*size*/, void *data) {
        auto &[bytes, size, found] = *static_cast<Search *>(data);
        constexpr size_t lock_size = sizeof(pthread_mutex_t);
        const long self = syscall(SYS_gettid);
        for (size_t at = 0; at + 2 * lock_size + sizeof(Count) <= size; at += sizeof(Count)) {
            const auto &lock = reinterpret_cast<const pthread_mutex_t *>(bytes + at)->__data;
            if (lock.__owner != self || lock.__kind != PTHREAD_MUTEX_RECURSIVE) continue;
            for (const size_t locks : {size_t{1}, size_t{2}}) {
                const auto *count = reinterpret_cast<const Count *>(bytes + at + locks * lock_size);
                if (*count == info->dlpi_adds) found = count;
            }
        }
        return 1;
    };
    dl_iterate_phdr(under_lock, &search);
    return search.found;
}

} // namespace

LoadWatch::LoadWatch(const char *prefix) noexcept
    : prefix_(prefix), counter_(&never_changes),
      cleared_(prefix == nullptr ? never_changes : never_cleared)
{
    // Without the counter it always suspects, which is slower and as right.
    static const Count *const counter = find_counter();
    if (prefix != nullptr && counter != nullptr) counter_ = counter;
}

bool LoadWatch::is_loaded() noexcept
{
    if (prefix_ == nullptr) return false;
    struct Search {
        const char *prefix;
        Count cleared;
        Count loads = 0;
    } search{prefix_, cleared_.load(std::memory_order_relaxed)};
    enum { go_on, unchanged, matches };
    const auto visit = [](dl_phdr_info *info, size_t /*size*/, void *data) -> int {
        auto &[prefix, cleared, loads] = *static_cast<Search *>(data);
        loads = info->dlpi_adds;
        if (loads == cleared) return unchanged;
        const std::string_view path = info->dlpi_name;
        return path.substr(path.rfind('/') + 1).starts_with(prefix) ? matches : go_on;
    };
    if (dl_iterate_phdr(visit, &search) == matches) return true;
    cleared_.store(search.loads, std::memory_order_relaxed);
    return false;
}

} // namespace ofishim
