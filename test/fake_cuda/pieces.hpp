// The pieces that are mapped into reservations. Their bytes are the reservation's.
#pragma once

#include "fake_cuda/state.hpp"

namespace fake_cuda {

struct Piece {
    Pointer start;
    size_t length;
    unsigned long long id;
};

// Null if none is mapped there.
const Piece *piece_at(Pointer address);
bool pieces_cover(Pointer start, size_t length);

} // namespace fake_cuda
