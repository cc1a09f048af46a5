// ARMCI's calls on single words: values, flags and read-modify-write.
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

namespace {

// The target spins on the flag. Unlike a put, a swap is sent at once, and lands after the data.
int raise_flag(int *flag, int value, int proc, const char *call = __builtin_FUNCTION())
{
    int32_t previous = 0;
    check(ofishim_swap(state.space, proc, remote_address(flag), OFISHIM_INT32, value, &previous,
                       nullptr),
          call);
    return 0;
}

} // namespace

// The non-blocking put blocks too, since its value is gone once it returns.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define VALUE_CALLS(Name, Type)                                                                    \
    int PARMCI_PutValue##Name(Type value, void *dst, int proc)                                     \
    {                                                                                              \
        return contiguous(Put{}, &value, dst, sizeof value, proc, Blocking{});                     \
    }                                                                                              \
    int PARMCI_NbPutValue##Name(Type value, void *dst, int proc, armci_hdl_t *handle)              \
    {                                                                                              \
        Handle(handle).add(OFISHIM_TICKET_DONE);                                                   \
        return contiguous(Put{}, &value, dst, sizeof value, proc, Blocking{});                     \
    }                                                                                              \
    Type PARMCI_GetValue##Name(void *src, int proc)                                                \
    {                                                                                              \
        Type value{};                                                                              \
        contiguous(Get{}, src, &value, sizeof value, proc, Blocking{});                            \
        return value;                                                                              \
    }                                                                                              \
    PROFILED(PutValue##Name);                                                                      \
    PROFILED(NbPutValue##Name);                                                                    \
    PROFILED(GetValue##Name)
// NOLINTEND(bugprone-macro-parentheses)

VALUE_CALLS(Int, int);
VALUE_CALLS(Long, long);
VALUE_CALLS(Float, float);
VALUE_CALLS(Double, double);

int PARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc)
{
    contiguous(Put{}, src, dst, bytes, proc, Blocking{});
    return raise_flag(flag, value, proc);
}
PROFILED(Put_flag);

int PARMCI_PutS_flag(void *src, int *src_strides, void *dst, int *dst_strides, int *count,
                     int levels, int *flag, int value, int proc)
{
    strided(Put{}, src, src_strides, dst, dst_strides, count, levels, proc, Blocking{});
    return raise_flag(flag, value, proc);
}
PROFILED(PutS_flag);

int PARMCI_Rmw(int operation, void *local, void *remote, int addend, int proc)
{
    return read_modify_write(operation, local, remote, addend, proc);
}
PROFILED(Rmw);
