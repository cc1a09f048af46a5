// Memory of our own that the provider reads or fills.
#pragma once

#include "ofi/endpoint.hpp"

#include <memory>
#include <new>

namespace ofishim {

class Buffer {
public:
    // Whole pages, since some providers hide registered pages from a forked child. They are left
    // untouched, and so cost nothing until they are used. `endpoint` is null in a job without a
    // provider.
    Buffer(Endpoint *endpoint, size_t length)
        : bytes_(static_cast<std::byte *>(
              ::operator new ((length + page - 1) / page * page, std::align_val_t{page})))
    {
        if (endpoint != nullptr && endpoint->traits().registers_local) {
            registration_ = endpoint->register_memory(bytes_.get(), length, Access::local);
        }
    }

    [[nodiscard]] std::byte *data() const noexcept { return bytes_.get(); }
    [[nodiscard]] LocalBuffer first(size_t length) const noexcept
    {
        return {bytes_.get(), length, registration_.descriptor()};
    }

private:
    static constexpr size_t page = 4096;
    struct Release {
        void operator()(std::byte *bytes) const noexcept
        {
            ::operator delete (bytes, std::align_val_t{page});
        }
    };

    std::unique_ptr<std::byte, Release> bytes_;
    Registration registration_;
};

} // namespace ofishim
