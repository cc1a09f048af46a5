// Memory from the kernel. Shared memory has no name, and so leaves nothing behind however its
// processes end.
#pragma once

#include "base/descriptor.hpp"

#include <cstddef>
#include <span>

namespace ofishim {

size_t page_size() noexcept;
constexpr size_t huge_page = size_t{2} << 20;

size_t size_of(const Descriptor &file);
size_t largest_file() noexcept;

// A sparse file in memory, sealed at `length` so that nobody can truncate it under a mapping.
Descriptor create_memory_file(size_t length, const char *name = "ofishim");

// Allocates the pages of the range now, so that touching it can never raise SIGBUS.
void commit_pages(const Descriptor &file, size_t offset, size_t length);

// Pages that are mapped for reading and writing.
class Mapping {
public:
    // Zeroed private memory, whose pages go back to the kernel with it. malloc would keep them, so
    // a process would stay as large as it was in its largest burst.
    explicit Mapping(size_t length);
    explicit Mapping(const Descriptor &file);
    Mapping(const Descriptor &file, size_t offset, size_t length); // Whole pages of it.
    // A part of another, which must outlive it.
    explicit Mapping(std::span<std::byte> part) noexcept
        : data_(part.data()), size_(part.size()), is_part_(true)
    {
    }
    Mapping(const Mapping &) = delete;
    Mapping &operator=(const Mapping &) = delete;
    ~Mapping();

    [[nodiscard]] std::byte *data() const noexcept { return data_; }
    [[nodiscard]] size_t size() const noexcept { return size_; }

private:
    std::byte *data_;
    size_t size_;
    bool is_part_ = false;
};

// Gives the range as many huge pages as fit and can be had. It still needs commit_pages().
void commit_huge_pages(const Descriptor &file, const Mapping &whole, size_t offset,
                       size_t length) noexcept;

} // namespace ofishim
