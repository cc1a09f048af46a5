// ComEx's calls for starting, groups, memory and mutexes.
#include "dropin/armci/core/collectives.hpp"
#include "dropin/armci/core/session.hpp"

#include <comex.h>

using namespace ofishim::armci;

static_assert(COMEX_GROUP_WORLD == world_group);

static int or_undefined(int rank)
{
    return rank == Group::outside ? MPI_UNDEFINED : rank;
}

int comex_init()
{
    if (comex_init_comm(MPI_COMM_WORLD) != COMEX_SUCCESS) end_progress_rank();
    return COMEX_SUCCESS;
}

int comex_init_args(int *argc, char ***argv)
{
    Session::start_mpi(argc, argv);
    return comex_init();
}

int comex_init_comm(MPI_Comm comm)
{
    return Session::start(Dialect::comex, comm) != nullptr ? COMEX_SUCCESS : COMEX_FAILURE;
}

int comex_initialized()
{
    return state.session != nullptr ? 1 : 0;
}

int comex_finalize()
{
    Session::stop();
    return COMEX_SUCCESS;
}

void comex_error(const char *message, int code)
{
    fail_for_caller(message, code);
}

int comex_group_create(int count, int *ranks, comex_group_t parent, comex_group_t *group)
{
    required(group, "the new group") =
        session().create_group(*session().group(parent), count, ranks);
    return COMEX_SUCCESS;
}

int comex_group_free(comex_group_t group)
{
    session().free_group(group);
    return COMEX_SUCCESS;
}

int comex_group_rank(comex_group_t group, int *rank)
{
    required(rank, "the result") = or_undefined(session().group(group)->rank());
    return COMEX_SUCCESS;
}

int comex_group_size(comex_group_t group, int *size)
{
    required(size, "the result") = session().group(group)->size();
    return COMEX_SUCCESS;
}

int comex_group_comm(comex_group_t group, MPI_Comm *comm)
{
    required(comm, "the result") = session().group(group)->comm();
    return COMEX_SUCCESS;
}

int comex_group_translate_world(comex_group_t group, int rank, int *world_rank)
{
    required(world_rank, "the result") = session().group(group)->world_rank(rank);
    return COMEX_SUCCESS;
}

int comex_group_translate_ranks(int count, comex_group_t from, int *ranks, comex_group_t to,
                                int *translated)
{
    if (not_negative(count, "the count of ranks") > 0) {
        required(ranks, "the list of ranks");
        required(translated, "the result");
    }
    for (int index = 0; index < count; ++index) {
        const int world_rank = session().group(from)->world_rank(ranks[index]);
        translated[index] = or_undefined(session().group(to)->find(world_rank));
    }
    return COMEX_SUCCESS;
}

int comex_barrier(comex_group_t group)
{
    barrier(*session().group(group));
    return COMEX_SUCCESS;
}

int comex_malloc(void **bases, size_t bytes, comex_group_t group)
{
    session().allocations().allocate(session().group(group), bytes, bases);
    return COMEX_SUCCESS;
}

int comex_malloc_mem_dev(void **bases, size_t bytes, comex_group_t group, const char * /*device*/)
{
    return comex_malloc(bases, bytes, group);
}

int comex_free(void *base, comex_group_t group)
{
    session().allocations().free(*session().group(group), base);
    return COMEX_SUCCESS;
}

int comex_free_dev(void *base, comex_group_t group)
{
    return comex_free(base, group);
}

void *comex_malloc_local(size_t bytes)
{
    return allocate_local(bytes);
}

int comex_free_local(void *base)
{
    std::free(base);
    return COMEX_SUCCESS;
}

int comex_create_mutexes(int count)
{
    session().create_mutexes(count);
    return COMEX_SUCCESS;
}

int comex_destroy_mutexes()
{
    session().destroy_mutexes();
    return COMEX_SUCCESS;
}

int comex_lock(int mutex, int proc)
{
    session().mutexes().lock(mutex, proc);
    return COMEX_SUCCESS;
}

int comex_unlock(int mutex, int proc)
{
    session().mutexes().release(mutex, proc);
    return COMEX_SUCCESS;
}
