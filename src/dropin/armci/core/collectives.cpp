#include "dropin/armci/core/collectives.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/state.hpp"
#include "dropin/armci/core/waiting.hpp"

#include <ofishim/rma.h>

#include <array>
#include <cstring>
#include <string_view>

namespace ofishim::armci {
namespace {

void fence()
{
    check(ofishim_flush_all(state.context), "a collective's fence");
}

// Calls `body` with a value of the C++ type and with its MPI type.
template <class Body> void with_type(Number type, Body &&body)
{
    switch (type) {
    case Number::int32: return body(int32_t{}, MPI_INT32_T);
    case Number::int64: return body(int64_t{}, MPI_INT64_T);
    case Number::real32: return body(float{}, MPI_FLOAT);
    case Number::real64: return body(double{}, MPI_DOUBLE);
    }
}

struct Operation {
    std::string_view name;
    MPI_Op op;
    bool needs_integers;
};

// Names from Fortran have no end mark and may be padded, so only their beginning counts.
bool begins_with(const char *text, std::string_view name)
{
    return std::strncmp(&required(text, "the name of an operation"), name.data(), name.size()) == 0;
}

Operation find_operation(const char *name)
{
    const std::initializer_list<Operation> operations{
        {"+", MPI_SUM, false},   {"*", MPI_PROD, false},     {"max", MPI_MAX, false},
        {"min", MPI_MIN, false}, {"absmax", MPI_MAX, false}, {"absmin", MPI_MIN, false},
        {"&&", MPI_LAND, true},  {"land", MPI_LAND, true},   {"||", MPI_LOR, true},
        {"lor", MPI_LOR, true},  {"&", MPI_BAND, true},      {"band", MPI_BAND, true},
        {"|", MPI_BOR, true},    {"bor", MPI_BOR, true},     {"or", MPI_BOR, true}};
    for (const Operation &operation : operations) {
        if (begins_with(name, operation.name)) return operation;
    }
    fail("unknown reduction \"%.16s\"; use + * max min absmax absmin && || & or |", name);
}

template <class T> void make_absolute(std::span<T> values)
{
    for (T &value : values) value = value < 0 ? -value : value;
}

void reduce_in_place(const Group &group, void *values, int count, size_t bytes, MPI_Datatype type,
                     MPI_Op op)
{
    if (bytes == 0) return barrier(group);
    if (bytes > longest_in_background) {
        barrier(group);
        return check_mpi(MPI_Allreduce(MPI_IN_PLACE, values, count, type, op, group.comm()),
                         "reduce");
    }
    fence();
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Iallreduce(MPI_IN_PLACE, values, count, type, op, group.collective(), &request),
              "start a reduction");
    wait_for(request);
}

// The lowest rank among the best contributors, or Group::outside if there is none.
template <class T> int winner(const Group &group, const void *record, bool contributes, bool lowest)
{
    struct Bid {
        T value;
        T contributes;
    };
    Bid mine{};
    if (contributes) {
        std::memcpy(&mine.value, record, sizeof(T));
        mine.contributes = 1;
    }
    std::vector<Bid> bids(group.members().size());
    group.gather(&mine, bids.data(), sizeof mine);
    const Bid *best = nullptr;
    for (const Bid &bid : bids) {
        if (bid.contributes == 0) continue;
        if (best == nullptr || (lowest ? bid.value < best->value : bid.value > best->value)) {
            best = &bid;
        }
    }
    return best == nullptr ? Group::outside : static_cast<int>(best - bids.data());
}

} // namespace

void barrier(const Group &group)
{
    fence();
    MPI_Request request = MPI_REQUEST_NULL;
    check_mpi(MPI_Ibarrier(group.collective(), &request), "start a barrier");
    wait_for(request);
}

void broadcast(const Group &group, void *buffer, int bytes, int root)
{
    (void)group.world_rank(root);
    if (not_negative(bytes, "the length of a broadcast") > longest_in_background) {
        barrier(group);
        return check_mpi(MPI_Bcast(buffer, bytes, MPI_BYTE, root, group.comm()), "broadcast");
    }
    fence();
    std::array<MPI_Request, 2> requests{};
    auto &[data, meeting] = requests;
    check_mpi(MPI_Ibcast(buffer, bytes, MPI_BYTE, root, group.collective(), &data), "broadcast");
    check_mpi(MPI_Ibarrier(group.comm(), &meeting), "start a barrier");
    wait_for(requests);
}

void reduce(const Group &group, void *values, int count, const char *operation, Number type)
{
    const size_t length = not_negative(count, "the count of a reduction");
    const Operation found = find_operation(operation);
    with_type(type, [&]<class T>(T, MPI_Datatype mpi_type) {
        if (found.needs_integers && std::is_floating_point_v<T>) {
            fail("the reduction \"%.16s\" needs integers", operation);
        }
        if (found.name.starts_with("abs")) make_absolute<T>({static_cast<T *>(values), length});
        reduce_in_place(group, values, count, length * sizeof(T), mpi_type, found.op);
    });
}

void select_record(const Group &group, void *record, int bytes, const char *operation, Number type,
                   bool contributes)
{
    const bool lowest = begins_with(operation, "min");
    if (!lowest && !begins_with(operation, "max")) {
        fail("unknown selection \"%.16s\"; use min or max", operation);
    }
    with_type(type, [&]<class T>(T, MPI_Datatype) {
        if (bytes < static_cast<int>(sizeof(T))) {
            fail("a record of %d bytes cannot hold the number to select by", bytes);
        }
        fence();
        const int root = winner<T>(group, record, contributes, lowest);
        if (root != Group::outside) broadcast(group, record, bytes, root);
    });
}

} // namespace ofishim::armci
