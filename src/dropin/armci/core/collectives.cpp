#include "dropin/armci/core/collectives.hpp"

#include "dropin/armci/core/failure.hpp"
#include "dropin/armci/core/state.hpp"

#include <cstring>
#include <span>
#include <string_view>

namespace ofishim::armci {
namespace {

constexpr const char *fence = "a collective's fence";

// Calls `body` with a value of the C++ type.
template <class Body> void with_type(ofishim_type type, Body &&body)
{
    switch (type) {
    case OFISHIM_INT32: return body(int32_t{});
    case OFISHIM_INT64: return body(int64_t{});
    case OFISHIM_FLOAT: return body(float{});
    default: return body(double{});
    }
}

struct Operation {
    std::string_view name;
    ofishim_op op;
};

// Names from Fortran have no end mark and may be padded, so only their beginning counts.
bool begins_with(const char *text, std::string_view name)
{
    return std::strncmp(&required(text, "the name of an operation"), name.data(), name.size()) == 0;
}

Operation find_operation(const char *name)
{
    static constexpr auto operations = std::to_array<Operation>({{"+", OFISHIM_OP_SUM},
                                                                 {"*", OFISHIM_OP_PRODUCT},
                                                                 {"max", OFISHIM_OP_MAX},
                                                                 {"min", OFISHIM_OP_MIN},
                                                                 {"absmax", OFISHIM_OP_MAX},
                                                                 {"absmin", OFISHIM_OP_MIN},
                                                                 {"&&", OFISHIM_OP_LOGICAL_AND},
                                                                 {"land", OFISHIM_OP_LOGICAL_AND},
                                                                 {"||", OFISHIM_OP_LOGICAL_OR},
                                                                 {"lor", OFISHIM_OP_LOGICAL_OR},
                                                                 {"&", OFISHIM_OP_BIT_AND},
                                                                 {"band", OFISHIM_OP_BIT_AND},
                                                                 {"|", OFISHIM_OP_BIT_OR},
                                                                 {"bor", OFISHIM_OP_BIT_OR},
                                                                 {"or", OFISHIM_OP_BIT_OR}});
    for (const Operation &operation : operations) {
        if (begins_with(name, operation.name)) return operation;
    }
    fail("unknown reduction \"%.16s\"; use + * max min absmax absmin && || & or |", name);
}

template <class T> void make_absolute(std::span<T> values)
{
    for (T &value : values) value = value < 0 ? -value : value;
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
    const Group::Call call(group);
    call.flush(fence);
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
    Group::Call(group).synchronise();
}

void broadcast(const Group &group, void *buffer, int bytes, int root)
{
    (void)group.world_rank(root);
    const size_t length = not_negative(bytes, "the length of a broadcast");
    const Group::Call call(group);
    call.flush(fence);
    check_step(ofishim_team_broadcast(group.team(), buffer, length, root), "in a broadcast");
}

void reduce(const Group &group, void *values, int count, const char *operation, ofishim_type type)
{
    const size_t length = not_negative(count, "the count of a reduction");
    const Operation found = find_operation(operation);
    if (ofishim_op_applies(found.op, type) == 0)
        fail("the reduction \"%.16s\" needs integers", operation);
    if (found.name.starts_with("abs"))
        with_type(type, [&]<class T>(T) { make_absolute<T>({static_cast<T *>(values), length}); });
    const Group::Call call(group);
    call.flush(fence);
    check_step(ofishim_team_reduce(group.team(), values, values, length, type, found.op),
               "in a reduction");
}

void select_record(const Group &group, void *record, int bytes, const char *operation,
                   ofishim_type type, bool contributes)
{
    const bool lowest = begins_with(operation, "min");
    if (!lowest && !begins_with(operation, "max")) {
        fail("unknown selection \"%.16s\"; use min or max", operation);
    }
    with_type(type, [&]<class T>(T) {
        if (bytes < static_cast<int>(sizeof(T))) {
            fail("a record of %d bytes cannot hold the number to select by", bytes);
        }
        const int root = winner<T>(group, record, contributes, lowest);
        if (root != Group::outside) broadcast(group, record, bytes, root);
    });
}

} // namespace ofishim::armci
