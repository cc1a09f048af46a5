#include "ofi/owned.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <rdma/fi_errno.h>

#include <cstdlib>
#include <cstring>
#include <new>
#include <utility>

namespace ofishim {

InfoList copy_info(const Library &library, const fi_info *info)
{
    InfoList copy(library.calls->dupinfo(info), {library.calls});
    if (!copy) throw std::bad_alloc();
    return copy;
}

InfoList query_info(const Library &library, const fi_info *hints)
{
    fi_info *list = nullptr;
    const int code =
        library.calls->getinfo(library.api_version(), nullptr, nullptr, 0, hints, &list);
    if (code != -FI_ENODATA) check(library, code, "list libfabric's providers");
    return {code == 0 ? list : nullptr, {library.calls}};
}

void set_name(char *&member, const std::string &name)
{
    char *copy = strdup(name.c_str());
    if (copy == nullptr) throw std::bad_alloc();
    std::free(std::exchange(member, copy));
}

std::string provider_error_text(const Library &library, long code)
{
    const auto number = static_cast<int>(std::labs(code));
    if (number < FI_ERRNO_OFFSET) return errno_text(number);
    const char *text = library.calls->strerror(number);
    return text != nullptr ? text : format("libfabric error %d", number);
}

void fail_provider(const Library &library, long code, const char *action, const std::string &advice)
{
    const long number = std::labs(code);
    fail(number == FI_ENOMEM ? OFISHIM_ERR_MEMORY : OFISHIM_ERR_PROVIDER, "cannot %s: %s%s", action,
         provider_error_text(library, code).c_str(),
         number == FI_EMFILE ? "; raise `ulimit -n`" : advice.c_str());
}

} // namespace ofishim
