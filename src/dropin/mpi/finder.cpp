// The module's one export, through which the preloaded library finds the rest.
#include "dropin/mpi/calls.hpp"

#include <atomic>
#include <mutex>
#include <string_view>

namespace ofishim::mpi {
namespace {

#define OFFERS(X) SERVED_CALLS(X) X(fortran_attribute, 6)

// Where the preloaded library's stubs jump.
struct {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name.
#define DECLARE_ENTRY(call, count) std::atomic<void *> call;
    OFFERS(DECLARE_ENTRY)
} entries;

void bind(void *(*find_original)(const char *name))
{
    find_in_mpi = find_original;
#define BIND(call, count)                                                                          \
    original.call = reinterpret_cast<decltype(original.call)>(find_original("PMPI_" #call));
    SERVED_CALLS(BIND)
#define ENTER(call, count) entries.call = reinterpret_cast<void *>(&(call));
    OFFERS(ENTER)
    intercept_accesses(false);
}

} // namespace

void intercept_accesses(bool on) noexcept
{
#define DIRECT(call, count)                                                                        \
    entries.call.store(reinterpret_cast<void *>(on ? &(call) : original.call),                     \
                       std::memory_order_release);
    MPI_WINDOW_ACCESSES(DIRECT)
}

} // namespace ofishim::mpi

extern "C" [[gnu::visibility("default")]] std::atomic<void *> *
ofishim_mpi_find(const char *name, void *(*find_original)(const char *name))
{
    using namespace ofishim::mpi;
    static std::once_flag bound;
    std::call_once(bound, bind, find_original);
    const std::string_view wanted = name;
#define OFFER(call, count)                                                                         \
    if (wanted == #call) return &entries.call;
    OFFERS(OFFER)
    return nullptr;
}
