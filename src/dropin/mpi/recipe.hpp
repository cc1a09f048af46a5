// The arguments with which a datatype was made, read in the order of its constructor.
#pragma once

#include "dropin/mpi/calls.hpp"

#include <array>
#include <memory_resource>
#include <span>
#include <vector>

namespace ofishim::mpi {

class Recipe {
public:
    explicit Recipe(MPI_Datatype handle);
    Recipe(const Recipe &) = delete;
    Recipe &operator=(const Recipe &) = delete;
    ~Recipe();

    [[nodiscard]] int combiner() const noexcept { return combiner_; }
    [[nodiscard]] bool is_predefined() const noexcept;
    [[nodiscard]] MPI_Datatype type(size_t index) const { return types_[index]; }

    using Numbers = std::span<const int64_t>;
    // The same for two types only if they were made alike. Empty unless they are made from one
    // common type.
    [[nodiscard]] Numbers signature() const noexcept;

    // A constructor with large counts keeps its counts and addresses in a list of their own.
    Numbers integers(int64_t count) { return take(integers_, count); }
    Numbers counts(int64_t count) { return take(is_large_ ? large_ : integers_, count); }
    Numbers addresses(int64_t count) { return take(is_large_ ? large_ : addresses_, count); }
    int64_t integer() { return integers(1)[0]; }
    int64_t count() { return counts(1)[0]; }

private:
    static Numbers take(Numbers &list, int64_t count);

    std::array<std::byte, 512> room_; // Most recipes need no allocation.
    std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
    int combiner_ = MPI_COMBINER_NAMED;
    bool is_large_ = false;
    std::pmr::vector<int64_t> numbers_{&memory_}; // The signature, which holds the three lists.
    Numbers integers_;
    Numbers addresses_;
    Numbers large_;
    std::pmr::vector<MPI_Datatype> types_{&memory_};
};

} // namespace ofishim::mpi
