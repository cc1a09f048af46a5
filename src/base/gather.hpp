// The gather list (iovec) of one message.
#pragma once

#include "base/error.hpp"

#include <span>
#include <sys/uio.h>

namespace ofishim {

struct Gather {
    // Checks the caller's list.
    Gather(const iovec *list, size_t count)
    {
        if (list == nullptr && count != 0) fail(OFISHIM_ERR_ARGUMENT, "the list of pieces is null");
        pieces = {list, count};
        for (const iovec &piece : pieces) {
            if (piece.iov_base == nullptr && piece.iov_len != 0)
                fail(OFISHIM_ERR_ARGUMENT, "%zu bytes to send are at a null pointer",
                     piece.iov_len);
            if (piece.iov_len > PTRDIFF_MAX - length)
                fail(OFISHIM_ERR_ARGUMENT,
                     "the message is longer than memory; is a length negative?");
            length += piece.iov_len;
        }
    }

    std::span<const iovec> pieces;
    size_t length = 0; // Their sum.
};

} // namespace ofishim
