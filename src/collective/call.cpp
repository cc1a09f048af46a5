#include "collective/call.hpp"

#include "base/text.hpp"
#include "kernels/elements.hpp"

#include <cinttypes>

namespace ofishim::collective {

std::string describe(const Call &call)
{
    switch (call.kind) {
    case Kind::barrier: return "a barrier";
    case Kind::broadcast:
        return format("a broadcast of %" PRIu64 " bytes from member %d", call.bytes, call.root);
    case Kind::reduce:
        if (call.type >= type_count || call.op >= op_count) break;
        return format("a reduction of %" PRIu64 " bytes of %s by %s", call.bytes,
                      name_of(static_cast<ofishim_type>(call.type)),
                      name_of(static_cast<ofishim_op>(call.op)));
    case Kind::allgather: return format("an all-gather of %" PRIu64 " bytes", call.bytes);
    case Kind::create: return "the creation of a team";
    }
    return "an unknown call";
}

} // namespace ofishim::collective
