// Memory opened to peers with no collective call: our own regions, and those imported from others.
#pragma once

#include "rma/key.hpp"
#include "rma/window.hpp"

namespace ofishim {

class Region {
public:
    Region(WindowServices services, void *base, size_t length, bool read_only,
           std::optional<int> device);
    Region(const Region &) = delete;
    Region &operator=(const Region &) = delete;
    ~Region();

    // It is gone even if this fails.
    void release();

    [[nodiscard]] const Key &key() const noexcept { return key_; }

private:
    WindowServices services_;
    std::unique_ptr<DeviceMemory> device_;
    std::optional<ExposedMemory> exposed_;
    Key key_{};
};

class Imports {
public:
    explicit Imports(WindowServices services) noexcept : services_(services) {}
    Imports(const Imports &) = delete;
    Imports &operator=(const Imports &) = delete;
    ~Imports();

    ofishim_key_info add(const Key &key);
    void forget(const Key &key);
    void forget_all(const Peer &owner) noexcept LOCKED;
    template <class Visit> void for_each(Visit &&visit) const LOCKED
    {
        for (const auto &entry : segments_) visit(entry.second.at(0));
    }

private:
    using Segments = std::map<std::pair<uint64_t, uint64_t>, PartTable>; // By owner and region.

    [[nodiscard]] ofishim_key_info describe(const Segment &imported) const noexcept LOCKED;
    Segments::iterator erase(Segments::iterator entry) noexcept LOCKED;

    WindowServices services_;
    Segments segments_ GUARDED;
};

} // namespace ofishim
