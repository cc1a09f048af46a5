// A memory registration.
#pragma once

#include "fake/contract.hpp"
#include "fake/pin.hpp"
#include "fake/profile.hpp"

#include <rdma/fi_domain.h>

#include <memory>
#include <optional>

namespace fake {

struct Domain;
class Endpoint;

struct Region : fid_mr, Object {
    using Handle = fid_mr;
    static constexpr size_t fid_class = FI_CLASS_MR;

    static int open(Domain &domain, fi_mr_attr attributes, uint64_t flags, fid_mr **result);
    // The key inside what fi_mr_raw_attr gave, if every byte of it came through.
    static std::optional<uint64_t> key_within(const struct fi_mr_map_raw &raw, size_t key_size);

    Region(Domain &owner, const fi_mr_attr &attributes, uint64_t chosen_key);
    ~Region() override;

    int bind(struct fid *other, uint64_t flags);
    int control(int command, void *argument);
    [[nodiscard]] bool covers(const void *start, size_t bytes) const;

    Domain &domain;
    const Profile &profile;
    std::byte *const base;
    const size_t length;
    const uint64_t access;
    const uint64_t true_key;
    const Endpoint *endpoint = nullptr; // Under FI_MR_ENDPOINT.
    bool enabled = false;
    const bool on_device;
    const std::shared_ptr<Pin> pin; // Shared with the operations that use the region.

private:
    void enable();
};

} // namespace fake
