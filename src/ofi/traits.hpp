// What an open endpoint can do and how it is best used: the provider's attributes, corrected by the
// quirk table.
#pragma once

#include "ofi/domain.hpp"

#include <rdma/fi_endpoint.h>

#include <algorithm>
#include <cstddef>

namespace ofishim {

struct Traits {
    bool rma = false;
    bool tagged = false;             // Otherwise sends and receives ignore their tag.
    bool atomics = false;            // At least sums, and an integer's fetching atomics.
    bool software = false;           // The target's CPU carries out RMA.
    bool connects = false;           // It keeps a socket or a queue pair for each peer.
    bool pins_pages = false;         // A registration is tied to the pages that it found.
    bool registers_local = false;    // Local buffers need a descriptor.
    bool keeps_order = false;        // Reads and writes take effect after the earlier writes.
    bool orders_reads = false;       // Likewise, reads after the earlier reads.
    bool refuses_stale_keys = false; // With an error, and the connection lives on.
    bool device_memory = false;      // It has FI_HMEM, and so may register a device's memory.
    size_t max_message = 0;          // Of one send.
    size_t max_transfer = 0;         // Of one read or write.
    size_t inject_size = 0;          // Of a send.
    size_t write_inject_size = 0;
    size_t iov_limit = 1;
    size_t send_depth = 0;    // Sends, reads, writes and atomics in flight, together.
    size_t receive_depth = 0; // Receives posted at once.
    size_t batch_size = 0;    // The largest send that is still cheap; at most max_message.
    unsigned tag_bits = 0;    // Usable low bits of a tag.

    static constexpr size_t max_iov_limit = 4;

    // The target's NIC serves reads and writes, with no help from its CPU.
    [[nodiscard]] bool rdma() const noexcept { return rma && !software; }

    // Gives up what a peer with these traits cannot match.
    void narrow_to(const Traits &peer) noexcept;
};

// What a context's batches, replies and staging buffers pin, each of which is a page at least.
constexpr size_t pinned_by_context(size_t batch_size) noexcept
{
    return 150 * std::max<size_t>(batch_size, 4096);
}

// The depth that we use of a queue for which the provider offers `size`.
size_t queue_depth(size_t size) noexcept;

// `caps` are those that the domain's fi_info was asked for.
Traits probe_traits(const Domain &domain, fid_ep &endpoint, uint64_t caps);

} // namespace ofishim
