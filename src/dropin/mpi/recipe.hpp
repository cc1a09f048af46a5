// The arguments with which a datatype was made, read in the order of its constructor.
#pragma once

#include "dropin/mpi/calls.hpp"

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

    // A constructor with large counts keeps its counts and addresses in a list of their own.
    using Numbers = std::span<const int64_t>;
    Numbers integers(int64_t count) { return integers_.take(count); }
    Numbers counts(int64_t count) { return (is_large() ? large_ : integers_).take(count); }
    Numbers addresses(int64_t count) { return (is_large() ? large_ : addresses_).take(count); }
    int64_t integer() { return integers(1)[0]; }
    int64_t count() { return counts(1)[0]; }

private:
    struct List {
        std::vector<int64_t> numbers;
        size_t taken = 0;

        Numbers take(int64_t count);
    };

    [[nodiscard]] bool is_large() const noexcept { return !large_.numbers.empty(); }

    int combiner_ = MPI_COMBINER_NAMED;
    List integers_;
    List addresses_;
    List large_;
    std::vector<MPI_Datatype> types_;
};

} // namespace ofishim::mpi
