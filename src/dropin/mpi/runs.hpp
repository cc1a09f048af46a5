// The bytes of a datatype, as the library's runs, kept as few as a single pass can make them.
#pragma once

#include <ofishim/layout.h>

#include <vector>

namespace ofishim::mpi {

class Runs {
public:
    [[nodiscard]] ofishim_layout repeated(size_t count, int64_t extent) const noexcept
    {
        return {list_.data(), list_.size(), count, extent};
    }
    [[nodiscard]] bool is_one_block(int64_t length) const noexcept
    {
        return list_.size() == 1 && list_[0].offset == 0 && list_[0].count == 1 &&
               static_cast<int64_t>(list_[0].length) == length;
    }

    void add(ofishim_run run);
    // Adds `count` copies of `other`, `stride` apart, from `offset`.
    void add(const Runs &other, int64_t offset, int64_t count, int64_t stride);

private:
    std::vector<ofishim_run> list_;
};

} // namespace ofishim::mpi
