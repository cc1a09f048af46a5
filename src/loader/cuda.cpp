#include "loader/cuda.hpp"

#include "base/error.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

namespace ofishim::cuda {
namespace {

constexpr const char *soname = "libcuda.so.1";

struct Binding {
    Table table;
    const char *missing = nullptr;
};

template <class Call> bool bind(Call &call, void *driver, const char *symbol) noexcept
{
    call = reinterpret_cast<Call>(dlsym(driver, symbol));
    return call != nullptr;
}

// A process has only one library of that name.
const Binding &binding_of(void *driver) noexcept
{
    static const Binding binding = [driver] {
        Binding made;
#define OFISHIM_REQUIRE(member, symbol, ...)                                                       \
    if (!bind(made.table.member, driver, #symbol)) made.missing = #symbol;
#define OFISHIM_OFFER(member, symbol, ...) bind(made.table.member, driver, #symbol);
        OFISHIM_CUDA_CALLS(OFISHIM_REQUIRE)
        OFISHIM_CUDA_OPTIONAL_CALLS(OFISHIM_OFFER)
#undef OFISHIM_REQUIRE
#undef OFISHIM_OFFER
        return made;
    }();
    return binding;
}

} // namespace

const link_map *load_marker(const char *name) noexcept
{
    if (getauxval(AT_BASE) == 0) return nullptr; // A static program would get a second libc.
    void *handle = dlopen(name, RTLD_LAZY);
    link_map *file = nullptr;
    return handle != nullptr && dlinfo(handle, RTLD_DI_LINKMAP, &file) == 0 ? file : nullptr;
}

const Table *table_if_loaded() noexcept
{
    void *driver = dlopen(soname, RTLD_LAZY | RTLD_NOLOAD);
    if (driver == nullptr) return nullptr;
    const Binding &binding = binding_of(driver);
    return binding.missing == nullptr ? &binding.table : nullptr;
}

const Table &load_table()
{
    void *driver = dlopen(soname, RTLD_LAZY);
    if (driver == nullptr)
        fail(OFISHIM_ERR_UNSUPPORTED, "the CUDA driver cannot be loaded: %s", dlerror());
    const Binding &binding = binding_of(driver);
    if (binding.missing != nullptr) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "the CUDA driver lacks %s: it must support CUDA 11.1 or later", binding.missing);
    }
    return binding.table;
}

} // namespace ofishim::cuda
