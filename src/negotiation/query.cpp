#include "negotiation/query.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {

InfoList Query::ask(int *failure) const
{
    fi_info *list = nullptr;
    const int code = calls->getinfo(version, node, service, flags, hints, &list);
    if (failure != nullptr && code != -FI_ENODATA) *failure = code;
    return {code == 0 ? list : nullptr, {calls}};
}

InfoList Query::all_providers() const
{
    InfoList list = Query{calls, version}.ask();
    if (version == calls->version()) return list;
    InfoList newest = Query{calls, calls->version()}.ask();
    if (!list) return newest;
    fi_info *last = list.get();
    while (last->next != nullptr) last = last->next;
    last->next = newest.release();
    return list;
}

InfoList copy_hints(const ofishim_fi_table &calls, const fi_info *hints)
{
    return copy_info({&calls, {}, 0}, hints);
}

} // namespace ofishim
