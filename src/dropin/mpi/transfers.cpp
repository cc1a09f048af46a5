// The MPI functions that move data.
#include "dropin/mpi/access.hpp"
#include "dropin/mpi/requests.hpp"
#include "dropin/mpi/window_table.hpp"

namespace ofishim::mpi {
namespace {

// `request` is nothing, or the pointer of a request form.
template <class Work, class... Request>
[[gnu::always_inline]] inline void on_target(const char *call, MPI_Win handle, Window &window,
                                             int rank, MPI_Aint displacement, Work &&work,
                                             Request... request)
{
    (required(request, "request"), ...);
    ofishim_ticket ticket = OFISHIM_TICKET_DONE; // Without a request, a flush completes it.
    if (rank != MPI_PROC_NULL) {
        window.require_rank(rank);
        const bool in_epoch = window.epochs().admit_access(rank);
        work(Access(window, rank, displacement, ticket));
        if (!in_epoch) [[unlikely]]
            window.epochs().flush_memory(rank);
    }
    if constexpr (sizeof...(request) != 0) {
        window.epochs().serial_updates().finish();
        make_request({call, handle, rank, window.team().context(), ticket}, request...);
        let_mpi_progress_sometimes();
    }
}

template <auto move, class Function, class Base, class Count, class... Request>
int transfer(const char *call, Function theirs, Base origin, Count origin_count,
             MPI_Datatype origin_type, int rank, MPI_Aint displacement, Count count,
             MPI_Datatype type, MPI_Win handle, Request... request)
{
    const auto work = [&](const Access &access) {
        if (origin_type == type && origin_count == count && access.try_copy(origin, count, type))
            return;
        (access.*move)({origin, origin_count, origin_type}, {nullptr, count, type});
    };
    const auto body = [&](Window &window) {
        on_target(call, handle, window, rank, displacement, work, request...);
    };
    return serve(call, handle, body, theirs, origin, origin_count, origin_type, rank, displacement,
                 count, type, handle, request...);
}

template <class Function, class Count, class... Request>
int update(const char *call, Function theirs, const void *origin, Count origin_count,
           MPI_Datatype origin_type, int rank, MPI_Aint displacement, Count count,
           MPI_Datatype type, MPI_Op op, MPI_Win handle, Request... request)
{
    const auto work = [&](const Access &access) {
        if (op == MPI_NO_OP) fail(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
        if (origin_type == type && origin_count == count &&
            access.try_accumulate(origin, nullptr, count, type, op))
            return;
        const Buffer operands(origin, origin_count, origin_type);
        access.accumulate(&operands, nullptr, {nullptr, count, type}, op);
    };
    const auto body = [&](Window &window) {
        on_target(call, handle, window, rank, displacement, work, request...);
    };
    return serve(call, handle, body, theirs, origin, origin_count, origin_type, rank, displacement,
                 count, type, op, handle, request...);
}

template <class Function, class Count, class... Request>
int fetch(const char *call, Function theirs, const void *origin, Count origin_count,
          MPI_Datatype origin_type, void *result, Count result_count, MPI_Datatype result_type,
          int rank, MPI_Aint displacement, Count count, MPI_Datatype type, MPI_Op op,
          MPI_Win handle, Request... request)
{
    const auto work = [&](const Access &access) {
        const bool alike = result_type == type && result_count == count &&
                           (op == MPI_NO_OP || (origin_type == type && origin_count == count));
        if (alike && result != nullptr && access.try_accumulate(origin, result, count, type, op))
            return;
        const Buffer results(result, result_count, result_type);
        const Buffer remote(nullptr, count, type);
        if (op == MPI_NO_OP) return access.accumulate(nullptr, &results, remote, op);
        const Buffer operands(origin, origin_count, origin_type);
        access.accumulate(&operands, &results, remote, op);
    };
    const auto body = [&](Window &window) {
        on_target(call, handle, window, rank, displacement, work, request...);
    };
    return serve(call, handle, body, theirs, origin, origin_count, origin_type, result,
                 result_count, result_type, rank, displacement, count, type, op, handle,
                 request...);
}

} // namespace

// Each comes with int counts and with large ones, and each of those with a request and without.
#define TRANSFER_PARAMETERS(Count)                                                                 \
    Count origin_count, MPI_Datatype origin_type, int rank, MPI_Aint displacement, Count count,    \
        MPI_Datatype type
#define TRANSFER_ARGUMENTS origin, origin_count, origin_type, rank, displacement, count, type
#define FETCH_PARAMETERS(Count)                                                                    \
    const void *origin, Count origin_count, MPI_Datatype origin_type, void *result,                \
        Count result_count, MPI_Datatype result_type, int rank, MPI_Aint displacement,             \
        Count count, MPI_Datatype type, MPI_Op op
#define FETCH_ARGUMENTS                                                                            \
    origin, origin_count, origin_type, result, result_count, result_type, rank, displacement,      \
        count, type, op

#define BOTH_FORMS(plain, with_request, function, parameters, ...)                                 \
    int plain(parameters, MPI_Win handle)                                                          \
    {                                                                                              \
        return function(#plain, original.plain, __VA_ARGS__, handle);                              \
    }                                                                                              \
    int with_request(parameters, MPI_Win handle, MPI_Request *request)                             \
    {                                                                                              \
        return function(#with_request, original.with_request, __VA_ARGS__, handle, request);       \
    }
#define LIST(...) __VA_ARGS__
#define TRANSFERS(suffix, Count)                                                                   \
    BOTH_FORMS(Put##suffix, Rput##suffix, transfer<&Access::put>,                                  \
               LIST(const void *origin, TRANSFER_PARAMETERS(Count)), TRANSFER_ARGUMENTS)           \
    BOTH_FORMS(Get##suffix, Rget##suffix, transfer<&Access::get>,                                  \
               LIST(void *origin, TRANSFER_PARAMETERS(Count)), TRANSFER_ARGUMENTS)                 \
    BOTH_FORMS(Accumulate##suffix, Raccumulate##suffix, update,                                    \
               LIST(const void *origin, TRANSFER_PARAMETERS(Count), MPI_Op op),                    \
               TRANSFER_ARGUMENTS, op)                                                             \
    BOTH_FORMS(Get_accumulate##suffix, Rget_accumulate##suffix, fetch, FETCH_PARAMETERS(Count),    \
               FETCH_ARGUMENTS)

TRANSFERS(, int)
#if MPI_VERSION >= 4
TRANSFERS(_c, MPI_Count)
#endif

int Fetch_and_op(const void *origin, void *result, MPI_Datatype type, int rank,
                 MPI_Aint displacement, MPI_Op op, MPI_Win handle)
{
    const auto work = [&](const Access &access) {
        if (result != nullptr && access.try_accumulate(origin, result, 1, type, op)) return;
        const Buffer operand(origin, 1, type);
        const Buffer previous(result, 1, type);
        access.accumulate(op == MPI_NO_OP ? nullptr : &operand, &previous, previous, op);
    };
    const auto body = [&](Window &window) {
        on_target(nullptr, handle, window, rank, displacement, work);
    };
    return serve(__func__, handle, body, original.Fetch_and_op, origin, result, type, rank,
                 displacement, op, handle);
}

int Compare_and_swap(const void *origin, const void *expected, void *result, MPI_Datatype type,
                     int rank, MPI_Aint displacement, MPI_Win handle)
{
    const auto work = [&](const Access &access) {
        access.compare_and_swap(origin, expected, {result, 1, type});
    };
    const auto body = [&](Window &window) {
        on_target(nullptr, handle, window, rank, displacement, work);
    };
    return serve(__func__, handle, body, original.Compare_and_swap, origin, expected, result, type,
                 rank, displacement, handle);
}

} // namespace ofishim::mpi
