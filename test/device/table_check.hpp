// It compiles only if our table of the CUDA driver agrees with NVIDIA's header.
#include "loader/cuda.hpp"

#include <cuda.h>

#include <string_view>
#include <type_traits>

namespace ofishim::cuda {

// Our name for a type of the header's.
template <class T> struct Ours : std::type_identity<T> {
};
template <class T> using OursT = typename Ours<T>::type;
template <class T>
concept IntEnum = std::is_enum_v<T> && sizeof(T) == sizeof(int);
template <IntEnum T> struct Ours<T> : std::type_identity<int> {
};
template <> struct Ours<CUipcMemHandle> : std::type_identity<IpcHandle> {
};
template <class T> struct Ours<T *> : std::type_identity<OursT<T> *> {
};
template <class Returned, class... Parameters>
struct Ours<Returned(Parameters...)> : std::type_identity<OursT<Returned>(OursT<Parameters>...)> {
};

static_assert(sizeof(IpcHandle) == sizeof(CUipcMemHandle) &&
              alignof(IpcHandle) == alignof(CUipcMemHandle));

// The header renames each call that has a newer version, so a name that it changes is out of date.
#define AS_TEXT(name) #name
#define CHECK_CALL(member, symbol, ...)                                                            \
    static_assert(std::string_view(#symbol) == AS_TEXT(symbol));                                   \
    static_assert(std::is_same_v<Ours<decltype(&::symbol)>::type, decltype(Table::member)>,        \
                  #symbol);
OFISHIM_CUDA_CALLS(CHECK_CALL)
OFISHIM_CUDA_OPTIONAL_CALLS(CHECK_CALL)

#define CHECK_CONSTANT(name, theirs, value) static_assert(name == theirs);
OFISHIM_CUDA_CONSTANTS(CHECK_CONSTANT)

} // namespace ofishim::cuda
