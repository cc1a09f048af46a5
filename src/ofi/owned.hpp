// Owners of libfabric's objects, and its return codes as errors.
#pragma once

#include "loader/library.hpp"

#include <ofishim/loader.h>

#include <array>
#include <cstddef>
#include <memory>
#include <string>

namespace ofishim {

struct CloseFid {
    template <class Fid> void operator()(Fid *object) const noexcept
    {
        (void)fi_close(&object->fid);
    }
};

// Declare these parents first, so that they close last.
template <class Fid> using Owned = std::unique_ptr<Fid, CloseFid>;

// A struct for libfabric to read or fill, with zeros for members that newer releases have added.
template <class Struct> struct Padded {
    Struct value{};
    std::array<std::byte, 64> later_members{};
};

struct FreeInfo {
    const ofishim_fi_table *calls = nullptr;
    void operator()(fi_info *list) const noexcept { calls->freeinfo(list); }
};

using InfoList = std::unique_ptr<fi_info, FreeInfo>;

// A copy of the one entry `info`, or empty hints if it is null.
InfoList copy_info(const Library &library, const fi_info *info);

// Empty if nothing matches. `hints` may be null.
InfoList query_info(const Library &library, const fi_info *hints);

// Sets a string in an fi_info, which libfabric will free.
void set_name(char *&member, const std::string &name);

// Takes a code of either sign.
std::string provider_error_text(const Library &library, long code);

// "cannot `action`: what `code` means`advice`", as OFISHIM_ERR_PROVIDER or OFISHIM_ERR_MEMORY.
[[noreturn, gnu::cold]] void fail_provider(const Library &library, long code, const char *action,
                                           const std::string &advice = {});

inline void check(const Library &library, long code, const char *action)
{
    if (code < 0) fail_provider(library, code, action);
}

// Runs `open`, which takes the place for a new object and returns libfabric's code.
template <class Fid, class Open> int open_into(Owned<Fid> &owner, Open &&open)
{
    Fid *object = nullptr;
    const int code = open(&object);
    if (code == 0) owner.reset(object);
    return code;
}

} // namespace ofishim
