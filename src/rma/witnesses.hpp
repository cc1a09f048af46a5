// Lets a NIC read regions although it would break its connection over a stale key, or give that key
// to another region. Each region has a witness: a word in memory that stays registered, which holds
// a random value until the region is released. A get reads it before the data and again after.
//
// Meanwhile the reader keeps a mark beside the word, and a release waits for such marks to go. Each
// side writes its own and then reads the other's, so one of them sees the other.
//
// A get that outlasts that wait still breaks its connection. So these gets use the side endpoint,
// whose loss costs nothing else.
#pragma once

#include "memory/mapping.hpp"
#include "memory/segment.hpp"

#include <list>
#include <map>

namespace ofishim {

struct Witness {
    uint64_t address = 0; // 0 for none.
    uint64_t key = 0;
    uint64_t value = 0;
};

class Witnesses {
public:
    // Unless they are `for_any_length`, short gets are left to batches, which they can share.
    Witnesses(Transport &transport, bool for_any_length)
        : transport_(transport), for_any_length_(for_any_length), breaks_(transport.peers())
    {
    }

    // A limit on locked memory leaves no room that is sure for the side endpoint.
    [[nodiscard]] static bool are_needed(const Transport &transport) noexcept
    {
        const Traits &traits = transport.traits();
        return traits.rdma() && !traits.refuses_stale_keys && traits.keeps_order &&
               traits.orders_reads && traits.write_inject_size != 0 &&
               transport.atomics_endpoint() == nullptr && transport.options().pin_reserve == 0;
    }

    // Whether what the provider does on that segment goes by the side endpoint.
    [[nodiscard]] bool cover(const Segment &segment) const noexcept
    {
        return segment.imported() && are_needed(transport_);
    }

    // The owner's side. The first gives none if it cannot be registered.
    Witness make() LOCKED;
    void revoke(const Witness &witness) noexcept;

    // The importer's side.
    void add(const Peer &owner, uint64_t region, const Witness &witness) LOCKED;
    void remove(const Peer &owner, uint64_t region) noexcept LOCKED
    {
        imported_.erase({owner.number, region});
    }
    // Null if it has none.
    [[nodiscard]] const Witness *of(const Segment &imported) const noexcept LOCKED;
    // Whether a get is worth the round trip that its witness costs.
    [[nodiscard]] bool pay_for(size_t bytes) const noexcept
    {
        return for_any_length_ || bytes >= 4096;
    }
    // Around each get. Later reads from the owner find the mark set. False if is_broken().
    bool try_enter(ProgressLock &lock, Peer &owner, const Witness &witness) LOCKED;
    void leave(const Peer &owner, uint64_t address) noexcept LOCKED;
    // The side endpoint's connection to the owner has failed. Nothing more is posted on it, and
    // the owner's regions are read by messages from then on: ofi_rxm does not connect again.
    void note_break(const Peer &owner) noexcept LOCKED { breaks_[owner].exists = true; }
    [[nodiscard]] bool is_broken(const Peer &owner) const noexcept LOCKED
    {
        return breaks_[owner].exists || !transport_.endpoint()->has_side();
    }
    // Whether the owner has since answered a message, or has failed.
    [[nodiscard]] bool is_explained(Peer &owner) noexcept LOCKED;
    // True if some mark has still to be taken away.
    bool retry() noexcept LOCKED;

private:
    struct Page {
        Mapping lines{page_size()};
        Registration registration{};
    };
    struct Visit {
        uint64_t key;
        size_t gets;
    };
    struct Break {
        bool exists = false;
        bool is_reported = false;
        uint64_t probed = 0; // Where the probe that followed it ends in our stream.
    };
    using Name = std::pair<int, uint64_t>; // An owner, and a number of its own.
    using Visits = std::map<Name, Visit>;  // By the witness's address.

    void add_page() LOCKED;
    void report_break(const Peer &owner) noexcept LOCKED;
    ssize_t mark(const Peer &owner, uint64_t address, uint64_t key,
                 uint8_t value) const noexcept LOCKED;
    bool try_end(Visits::iterator visit) noexcept LOCKED;

    Transport &transport_;
    const bool for_any_length_;
    std::list<Page> pages_ GUARDED;
    std::vector<Witness> free_ GUARDED;
    std::map<Name, Witness> imported_ GUARDED; // By region.
    Visits visits_ GUARDED;
    PerPeer<Break> breaks_ GUARDED;
    bool has_tried_side_ GUARDED = false;
};

} // namespace ofishim
