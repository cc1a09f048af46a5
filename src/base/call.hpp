// The kinds of call that statistics count, and that a rank may be seen waiting in.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ofishim {

// The first three are the values of Verb. Other processes read these numbers: only append.
enum class Call : uint8_t {
    put,
    get,
    accumulate,
    atomic,
    wait,
    flush,
    send,
    receive,
    channel_send,
    channel_poll,
    lock,
    barrier,
    broadcast,
    reduce,
    allgather,
    condition,
};

// What a call needs in order to end.
enum class Needs : uint8_t {
    runtime, // Its time counts as communicating.
    program, // Another rank's program must act, so its time counts as waiting.
    group,   // Likewise, and every member must make the same call.
};

struct CallKind {
    const char *name;   // In statistics.
    const char *phrase; // After "waits in".
    Needs needs;
};

inline constexpr std::array<CallKind, 16> call_kinds{{
    {"put", "a put", Needs::runtime},
    {"get", "a get", Needs::runtime},
    {"accumulate", "an accumulate", Needs::runtime},
    {"atomic", "an atomic", Needs::runtime},
    {"wait", "a transfer", Needs::runtime},
    {"flush", "a flush", Needs::runtime},
    {"send", "a send", Needs::runtime},
    {"receive", "a receive", Needs::program},
    {"channel_send", "a channel's send", Needs::runtime},
    {"channel_poll", "a poll of its channels", Needs::program},
    {"lock", "a lock", Needs::program},
    {"barrier", "a barrier", Needs::group},
    {"broadcast", "a broadcast", Needs::group},
    {"reduce", "a reduction", Needs::group},
    {"allgather", "a collective call", Needs::group},
    {"condition", "MPI or a condition of its own", Needs::program},
}};

constexpr const CallKind &kind_of(Call call)
{
    return call_kinds[static_cast<size_t>(call)];
}

// Whether time in it is spent waiting for other ranks.
constexpr bool synchronises(Call call)
{
    return kind_of(call).needs != Needs::runtime;
}

enum class RouteKind : uint8_t { shared_memory, batch, provider, cross_memory, none };
inline constexpr std::array route_names{"shared", "batch", "provider", "cma", "-"};

} // namespace ofishim
