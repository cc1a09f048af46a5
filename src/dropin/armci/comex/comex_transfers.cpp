// ComEx's one-sided calls.
#include "dropin/armci/core/completion.hpp"
#include "dropin/armci/core/session.hpp"
#include "dropin/armci/face/face.hpp"

#include <comex.h>

using namespace ofishim::armci;

static Pieces as_pieces(const comex_giov_t &list)
{
    return {list.src, list.dst, list.count, list.bytes};
}

static int peer(int proc, comex_group_t group)
{
    return group == COMEX_GROUP_WORLD ? proc
                                      : session("a ComEx call").group(group)->world_rank(proc);
}

int comex_put(void *src, void *dst, int bytes, int proc, comex_group_t group)
{
    return contiguous(Put{}, src, dst, bytes, peer(proc, group), Blocking{});
}

int comex_get(void *src, void *dst, int bytes, int proc, comex_group_t group)
{
    return contiguous(Get{}, src, dst, bytes, peer(proc, group), Blocking{});
}

int comex_acc(int type, void *scale, void *src, void *dst, int bytes, int proc, comex_group_t group)
{
    return contiguous(accumulate(type, scale), src, dst, bytes, peer(proc, group), Blocking{});
}

int comex_puts(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
               int proc, comex_group_t group)
{
    return strided(Put{}, src, src_strides, dst, dst_strides, count, levels, peer(proc, group),
                   Blocking{});
}

int comex_gets(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
               int proc, comex_group_t group)
{
    return strided(Get{}, src, src_strides, dst, dst_strides, count, levels, peer(proc, group),
                   Blocking{});
}

int comex_accs(int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
               int *count, int levels, int proc, comex_group_t group)
{
    return strided(accumulate(type, scale), src, src_strides, dst, dst_strides, count, levels,
                   peer(proc, group), Blocking{});
}

int comex_putv(comex_giov_t *lists, int count, int proc, comex_group_t group)
{
    return vectored(Put{}, lists, count, peer(proc, group), Blocking{});
}

int comex_getv(comex_giov_t *lists, int count, int proc, comex_group_t group)
{
    return vectored(Get{}, lists, count, peer(proc, group), Blocking{});
}

int comex_accv(int type, void *scale, comex_giov_t *lists, int count, int proc, comex_group_t group)
{
    return vectored(accumulate(type, scale), lists, count, peer(proc, group), Blocking{});
}

int comex_nbput(void *src, void *dst, int bytes, int proc, comex_group_t group,
                comex_request_t *request)
{
    return contiguous(Put{}, src, dst, bytes, peer(proc, group), Handle(request));
}

int comex_nbget(void *src, void *dst, int bytes, int proc, comex_group_t group,
                comex_request_t *request)
{
    return contiguous(Get{}, src, dst, bytes, peer(proc, group), Handle(request));
}

int comex_nbacc(int type, void *scale, void *src, void *dst, int bytes, int proc,
                comex_group_t group, comex_request_t *request)
{
    return contiguous(accumulate(type, scale), src, dst, bytes, peer(proc, group), Handle(request));
}

int comex_nbputs(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                 int proc, comex_group_t group, comex_request_t *request)
{
    return strided(Put{}, src, src_strides, dst, dst_strides, count, levels, peer(proc, group),
                   Handle(request));
}

int comex_nbgets(void *src, int *src_strides, void *dst, int *dst_strides, int *count, int levels,
                 int proc, comex_group_t group, comex_request_t *request)
{
    return strided(Get{}, src, src_strides, dst, dst_strides, count, levels, peer(proc, group),
                   Handle(request));
}

int comex_nbaccs(int type, void *scale, void *src, int *src_strides, void *dst, int *dst_strides,
                 int *count, int levels, int proc, comex_group_t group, comex_request_t *request)
{
    return strided(accumulate(type, scale), src, src_strides, dst, dst_strides, count, levels,
                   peer(proc, group), Handle(request));
}

int comex_nbputv(comex_giov_t *lists, int count, int proc, comex_group_t group,
                 comex_request_t *request)
{
    return vectored(Put{}, lists, count, peer(proc, group), Handle(request));
}

int comex_nbgetv(comex_giov_t *lists, int count, int proc, comex_group_t group,
                 comex_request_t *request)
{
    return vectored(Get{}, lists, count, peer(proc, group), Handle(request));
}

int comex_nbaccv(int type, void *scale, comex_giov_t *lists, int count, int proc,
                 comex_group_t group, comex_request_t *request)
{
    return vectored(accumulate(type, scale), lists, count, peer(proc, group), Handle(request));
}

int comex_rmw(int operation, void *local, void *remote, int addend, int proc, comex_group_t group)
{
    return read_modify_write(operation, local, remote, addend, peer(proc, group));
}

int comex_wait(comex_request_t *request)
{
    Handle(request).wait();
    return COMEX_SUCCESS;
}

int comex_test(comex_request_t *request, int *pending)
{
    required(pending, "the result of comex_test") = Handle(request).is_pending() ? 1 : 0;
    return COMEX_SUCCESS;
}

int comex_wait_proc(int proc, comex_group_t group)
{
    wait_peer(peer(proc, group));
    return COMEX_SUCCESS;
}

int comex_wait_all(comex_group_t /*group*/)
{
    wait_all();
    return COMEX_SUCCESS;
}

int comex_fence_proc(int proc, comex_group_t group)
{
    fence_peer(peer(proc, group));
    return COMEX_SUCCESS;
}

int comex_fence_all(comex_group_t /*group*/)
{
    fence_all();
    return COMEX_SUCCESS;
}
