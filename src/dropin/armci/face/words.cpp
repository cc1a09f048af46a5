// ARMCI's calls on single words: values, flags and read-modify-write.
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

namespace {

// Also for the non-blocking calls: the value is gone once they return.
template <class T>
int put_value(T value, void *dst, int proc, const char *call = __builtin_FUNCTION())
{
    return contiguous(Put{}, &value, dst, sizeof value, proc, Blocking{}, call);
}

template <class T>
int put_value(T value, void *dst, int proc, Handle handle, const char *call = __builtin_FUNCTION())
{
    handle.add(OFISHIM_TICKET_DONE);
    return put_value(value, dst, proc, call);
}

template <class T> T get_value(void *src, int proc, const char *call = __builtin_FUNCTION())
{
    T value{};
    contiguous(Get{}, src, &value, sizeof value, proc, Blocking{}, call);
    return value;
}

// A swap follows the data, as a store of its own, and leaves now: the target is spinning on it.
int raise_flag(int *flag, int value, int proc, const char *call = __builtin_FUNCTION())
{
    int32_t previous = 0;
    check(ofishim_swap(state.space, proc, remote_address(flag), OFISHIM_INT32, value, &previous,
                       nullptr),
          call);
    return 0;
}

} // namespace

int PARMCI_PutValueInt(int value, void *dst, int proc)
{
    return put_value(value, dst, proc);
}
PROFILED(PutValueInt);

int PARMCI_PutValueLong(long value, void *dst, int proc)
{
    return put_value(value, dst, proc);
}
PROFILED(PutValueLong);

int PARMCI_PutValueFloat(float value, void *dst, int proc)
{
    return put_value(value, dst, proc);
}
PROFILED(PutValueFloat);

int PARMCI_PutValueDouble(double value, void *dst, int proc)
{
    return put_value(value, dst, proc);
}
PROFILED(PutValueDouble);

int PARMCI_NbPutValueInt(int value, void *dst, int proc, armci_hdl_t *handle)
{
    return put_value(value, dst, proc, Handle(handle));
}
PROFILED(NbPutValueInt);

int PARMCI_NbPutValueLong(long value, void *dst, int proc, armci_hdl_t *handle)
{
    return put_value(value, dst, proc, Handle(handle));
}
PROFILED(NbPutValueLong);

int PARMCI_NbPutValueFloat(float value, void *dst, int proc, armci_hdl_t *handle)
{
    return put_value(value, dst, proc, Handle(handle));
}
PROFILED(NbPutValueFloat);

int PARMCI_NbPutValueDouble(double value, void *dst, int proc, armci_hdl_t *handle)
{
    return put_value(value, dst, proc, Handle(handle));
}
PROFILED(NbPutValueDouble);

int PARMCI_GetValueInt(void *src, int proc)
{
    return get_value<int>(src, proc);
}
PROFILED(GetValueInt);

long PARMCI_GetValueLong(void *src, int proc)
{
    return get_value<long>(src, proc);
}
PROFILED(GetValueLong);

float PARMCI_GetValueFloat(void *src, int proc)
{
    return get_value<float>(src, proc);
}
PROFILED(GetValueFloat);

double PARMCI_GetValueDouble(void *src, int proc)
{
    return get_value<double>(src, proc);
}
PROFILED(GetValueDouble);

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
