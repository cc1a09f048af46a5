#include "dropin/mpi/own_handle.hpp"

#include "dropin/mpi/callbacks.hpp"
#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/info.hpp"
#include "preload/launcher.h"

#include <cstdio>
#include <cstring>
#include <memory>

namespace ofishim::mpi {
namespace {

// Far above Open MPI's indices. MPICH keeps the numbers that follow its MPI_WIN_NULL for no window.
constexpr int first_number = 0x20000001;
constexpr int last_number = 0x23ffffff;

struct Handles {
    Mutex mutex;
    int next_number GUARDED_BY(mutex) = first_number;
    std::map<int, std::unique_ptr<OwnHandle>> by_number GUARDED_BY(mutex);
    std::map<MPI_Win, OwnHandle *> by_handle GUARDED_BY(mutex);
};

// Null in nearly all programs. Never destroyed, since exit handlers may use MPI.
std::atomic<Handles *> handles;

} // namespace

OwnHandle &OwnHandle::make(MPI_Info info)
{
    static auto &all = *(handles = new Handles);
    std::unique_ptr<OwnHandle> made(new OwnHandle);
    OwnHandle &own = *made;
    own.add_hints(info);
    retain_handler(MPI_ERRORS_ARE_FATAL);
    const Lock lock(all.mutex);
    do {
        own.number_ = all.next_number;
        all.next_number = own.number_ == last_number ? first_number : own.number_ + 1;
    } while (all.by_number.contains(own.number_));
    all.by_number[own.number_] = std::move(made);
    all.by_handle[own.handle()] = &own;
    return own;
}

void OwnHandle::free()
{
    const auto any_key = [&]() -> std::optional<int> {
        const Lock lock(mutex_);
        if (attributes_.empty()) return {};
        return attributes_.begin()->first;
    };
    while (const std::optional<int> key = any_key()) delete_attribute(*key);
    {
        const Lock lock(mutex_);
        Errhandler_free(&handler_);
    }
    Handles &all = *handles;
    const Lock lock(all.mutex);
    all.by_handle.erase(handle());
    all.by_number.erase(number());
}

OwnHandle *OwnHandle::find(MPI_Win handle) noexcept
{
    Handles *all = handles;
    if (all == nullptr) return nullptr;
    const Lock lock(all->mutex);
    const auto found = all->by_handle.find(handle);
    return found != all->by_handle.end() ? found->second : nullptr;
}

OwnHandle *OwnHandle::with_number(int number) noexcept
{
    Handles *all = handles;
    if (all == nullptr) return nullptr;
    const Lock lock(all->mutex);
    const auto found = all->by_number.find(number);
    return found != all->by_number.end() ? found->second.get() : nullptr;
}

MPI_Win OwnHandle::handle() noexcept
{
#if defined MPICH_VERSION
    return number_;
#else
    return reinterpret_cast<MPI_Win>(for_mpi_.data());
#endif
}

void OwnHandle::set_name(const char *name)
{
    const Lock lock(mutex_);
    name_.assign(name, strnlen(name, MPI_MAX_OBJECT_NAME - 1));
}

int OwnHandle::copy_name(char *name) const
{
    const Lock lock(mutex_);
    std::memcpy(name, name_.c_str(), name_.size() + 1);
    return static_cast<int>(name_.size());
}

void OwnHandle::add_hints(MPI_Info info)
{
    int count = 0;
    if (info != MPI_INFO_NULL) check_mpi(PMPI_Info_get_nkeys(info, &count));
    const Lock lock(mutex_);
    for (int index = 0; index < count; ++index) {
        std::array<char, MPI_MAX_INFO_KEY + 1> key{};
        check_mpi(PMPI_Info_get_nthkey(info, index, key.data()));
        hints_[key.data()] = hint(info, key.data());
    }
}

void OwnHandle::copy_hints(MPI_Info *info) const
{
    check_mpi(PMPI_Info_create(info));
    const Lock lock(mutex_);
    for (const auto &[key, value] : hints_)
        check_mpi(PMPI_Info_set(*info, key.c_str(), value.c_str()));
}

void OwnHandle::set_attribute(int key, void *value)
{
    if (!deleter_of(key)) fail(MPI_ERR_KEYVAL, "%d is no key of MPI_Win_create_keyval", key);
    retain_key(key);
    delete_attribute(key);
    const Lock lock(mutex_);
    attributes_[key] = value;
}

bool OwnHandle::find_attribute(int key, void **value) const
{
    if (key == MPI_KEYVAL_INVALID) fail(MPI_ERR_KEYVAL, "the key is MPI_KEYVAL_INVALID");
    const Lock lock(mutex_);
    const auto found = attributes_.find(key);
    if (found != attributes_.end()) *value = found->second;
    return found != attributes_.end();
}

// The callback may use the window, so no lock is held meanwhile.
void OwnHandle::delete_attribute(int key)
{
    void *value = nullptr;
    if (!find_attribute(key, &value)) return;
    if (const std::optional<Deleter> deleter = deleter_of(key);
        deleter && deleter->function != nullptr)
        check_mpi(deleter->function(handle(), key, value, deleter->state));
    const Lock lock(mutex_);
    if (attributes_.erase(key) != 0) Win_free_keyval(&key);
}

void OwnHandle::set_handler(MPI_Errhandler handler)
{
    if (handler != MPI_ERRORS_RETURN && !is_fatal(handler) && !function_of(handler))
        fail(MPI_ERR_ARG, "the MPI could make no handle for this window, so its error handler must "
                          "be predefined or come from C's MPI_Win_create_errhandler");
    retain_handler(handler);
    const Lock lock(mutex_);
    Errhandler_free(&handler_);
    handler_ = handler;
}

MPI_Errhandler OwnHandle::share_handler() const
{
    const Lock lock(mutex_);
    retain_handler(handler_);
    return handler_;
}

void OwnHandle::call_handler(int code)
{
    MPI_Errhandler handler = share_handler();
    if (is_fatal(handler)) {
        std::array<char, MPI_MAX_ERROR_STRING> text{};
        int length = 0;
        PMPI_Error_string(code, text.data(), &length);
        (void)std::fprintf(stderr, "ofishim: an error on a window ends the job: %s\n", text.data());
        let_launcher_read(STDERR_FILENO);
        PMPI_Abort(MPI_COMM_WORLD, code);
    }
    MPI_Win window = handle();
    if (const auto function = function_of(handler)) (*function)(&window, &code);
    Errhandler_free(&handler);
}

} // namespace ofishim::mpi
