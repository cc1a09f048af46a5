#include "fake_cuda/pieces.hpp"

namespace fake_cuda {
namespace {

std::map<Pointer, Piece> pieces; // By their ends.

} // namespace

const Piece *piece_at(Pointer address)
{
    const auto found = pieces.upper_bound(address);
    return found != pieces.end() && found->second.start <= address ? &found->second : nullptr;
}

bool pieces_cover(Pointer start, size_t length)
{
    for (Pointer at = start; at - start < length;) {
        const Piece *piece = piece_at(at);
        if (piece == nullptr) return false;
        at = piece->start + piece->length;
    }
    return true;
}

Result cuMemCreate(unsigned long long *handle, size_t /*length*/, const void * /*properties*/,
                   unsigned long long /*flags*/)
{
    return started([&] {
        *handle = ++state().last_id;
        return success;
    });
}

// A mapping keeps its memory.
Result cuMemRelease(unsigned long long /*handle*/)
{
    return success;
}

Result cuMemMap(Pointer address, size_t length, size_t /*offset*/, unsigned long long handle,
                unsigned long long /*flags*/)
{
    return started([&] {
        return pieces.emplace(address + length, Piece{address, length, handle}).second
                   ? success
                   : invalid_value;
    });
}

Result cuMemSetAccess(Pointer address, size_t length, const void * /*rights*/, size_t /*count*/)
{
    return started([&] { return pieces_cover(address, length) ? success : invalid_value; });
}

Result cuMemUnmap(Pointer address, size_t length)
{
    return started([&] { return pieces.erase(address + length) == 1 ? success : invalid_value; });
}

} // namespace fake_cuda
