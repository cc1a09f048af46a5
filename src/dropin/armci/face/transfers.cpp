// ARMCI's puts, gets and accumulates, in each shape, blocking and not.
#include "dropin/armci/face/face.hpp"

using namespace ofishim::armci;

int PARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    return contiguous(Put{}, src, dst, bytes, proc, Blocking{});
}
PROFILED(Put);

int PARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    return contiguous(Get{}, src, dst, bytes, proc, Blocking{});
}
PROFILED(Get);

int PARMCI_Acc(int type, void *scale, void *src, void *dst, int bytes, int proc)
{
    return contiguous(accumulate(type, scale), src, dst, bytes, proc, Blocking{});
}
PROFILED(Acc);

int PARMCI_PutS(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int proc)
{
    return strided(Put{}, src, src_strides, dst, dst_strides, count, levels, proc, Blocking{});
}
PROFILED(PutS);

int PARMCI_GetS(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                int proc)
{
    return strided(Get{}, src, src_strides, dst, dst_strides, count, levels, proc, Blocking{});
}
PROFILED(GetS);

int PARMCI_AccS(int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
                int *count, int levels, int proc)
{
    return strided(accumulate(type, scale), src, src_strides, dst, dst_strides, count, levels, proc,
                   Blocking{});
}
PROFILED(AccS);

int PARMCI_PutV(armci_giov_t *lists, int count, int proc)
{
    return vectored(Put{}, lists, count, proc, Blocking{});
}
PROFILED(PutV);

int PARMCI_GetV(armci_giov_t *lists, int count, int proc)
{
    return vectored(Get{}, lists, count, proc, Blocking{});
}
PROFILED(GetV);

int PARMCI_AccV(int type, void *scale, armci_giov_t *lists, int count, int proc)
{
    return vectored(accumulate(type, scale), lists, count, proc, Blocking{});
}
PROFILED(AccV);

int PARMCI_NbPut(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return contiguous(Put{}, src, dst, bytes, proc, Handle(handle));
}
PROFILED(NbPut);

int PARMCI_NbGet(void *src, void *dst, int bytes, int proc, armci_hdl_t *handle)
{
    return contiguous(Get{}, src, dst, bytes, proc, Handle(handle));
}
PROFILED(NbGet);

int PARMCI_NbPutS(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                  int proc, armci_hdl_t *handle)
{
    return strided(Put{}, src, src_strides, dst, dst_strides, count, levels, proc, Handle(handle));
}
PROFILED(NbPutS);

int PARMCI_NbGetS(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                  int proc, armci_hdl_t *handle)
{
    return strided(Get{}, src, src_strides, dst, dst_strides, count, levels, proc, Handle(handle));
}
PROFILED(NbGetS);

int PARMCI_NbAccS(int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
                  int *count, int levels, int proc, armci_hdl_t *handle)
{
    return strided(accumulate(type, scale), src, src_strides, dst, dst_strides, count, levels, proc,
                   Handle(handle));
}
PROFILED(NbAccS);

int PARMCI_NbPutV(armci_giov_t *lists, int count, int proc, armci_hdl_t *handle)
{
    return vectored(Put{}, lists, count, proc, Handle(handle));
}
PROFILED(NbPutV);

int PARMCI_NbGetV(armci_giov_t *lists, int count, int proc, armci_hdl_t *handle)
{
    return vectored(Get{}, lists, count, proc, Handle(handle));
}
PROFILED(NbGetV);

int PARMCI_NbAccV(int type, void *scale, armci_giov_t *lists, int count, int proc,
                  armci_hdl_t *handle)
{
    return vectored(accumulate(type, scale), lists, count, proc, Handle(handle));
}
PROFILED(NbAccV);
