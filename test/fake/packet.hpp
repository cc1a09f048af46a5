// What travels between two endpoints, and the order that it may arrive in.
#pragma once

#include <rdma/fi_domain.h>

#include <string>

namespace fake {

enum class Kind : uint32_t {
    send,
    write,
    read,
    atomic, // Returns nothing.
    fetch,
    compare, // The payload has the operands, then the values to compare with.
    receive, // Never travels.
    answer,  // Ends the operation `id`, with an error or the bytes that it asked for.
    connect, // The payload has the caller's address, of `length` bytes, then its data.
    accept,
    reject
};

struct Header {
    Kind kind = Kind::send;
    int error = 0;
    uint64_t id = 0;    // 0: no answer is wanted.
    uint64_t flags = 0; // FI_TAGGED, FI_DELIVERY_COMPLETE and FI_MATCH_COMPLETE matter.
    uint64_t tag = 0;
    uint64_t address = 0;
    uint64_t key = 0;
    uint64_t length = 0;
    fi_datatype datatype = FI_INT8;
    fi_op op = FI_MIN;
    uint64_t payload_size = 0;
};

struct Packet : Header {
    std::string payload;
};

inline bool is_atomic(Kind kind)
{
    return kind == Kind::atomic || kind == Kind::fetch || kind == Kind::compare;
}

// Whether `info` promises that `later` takes effect after `earlier`, both being for one peer.
bool stays_behind(const fi_info &info, const Header &earlier, const Header &later);

} // namespace fake
