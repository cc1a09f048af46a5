#include "negotiation/query.hpp"

#include <rdma/fi_errno.h>

namespace ofishim {

InfoList Query::ask(int &code) const
{
    fi_info *list = nullptr;
    code = calls->getinfo(version, node, service, flags, hints, &list);
    InfoList found(code == 0 ? list : nullptr, {calls});
    if (code == -FI_ENODATA) code = 0;
    return found;
}

InfoList Query::ask() const
{
    int ignored = 0;
    return ask(ignored);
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
