// The ranks that share this host: their locks, their signs of life, their inboxes and their heaps.
#pragma once

#include "base/log.hpp"
#include "base/mutex.hpp"
#include "base/status_record.hpp"
#include "memory/combining.hpp"
#include "memory/cross_memory.hpp"
#include "memory/file_server.hpp"
#include "memory/mapping.hpp"
#include "memory/stripes.hpp"
#include "transport/shm_endpoint.hpp"

#include <memory>
#include <set>

namespace ofishim {

class LocalRanks {
public:
    struct Identity {
        int rank;
        size_t place; // Among the ranks of the host that share memory,
        size_t count; // who are this many.
        const char *host_name;
        size_t origins = 0; // The most ranks of other hosts that have one rail here.
    };
    struct Adder {
        int rank;
        AddRequest *request;
    };

    LocalRanks(Identity self, Duration timeout, Log log, StatusRecord &status);

    // Starts sharing. If that is impossible, says why and leaves the neighbours to the network.
    // Returns where they find our memory: all zeros if we share none.
    FileServer::Address start_sharing();
    // Likewise for the other direction; true if it worked. Only while the context is opening.
    bool attach(int rank, FileServer::Address address) noexcept;

    [[nodiscard]] bool is_sharing() const noexcept { return server_.has_value(); }
    [[nodiscard]] Inbox own_inbox() const noexcept;
    // What we see of the inbox of `rank`; it has no flags unless `rank` is ours or a neighbour's.
    [[nodiscard]] Inbox inbox(int rank) const noexcept;

    [[nodiscard]] const Stripes &own_stripes() const noexcept { return own_stripes_; }
    // Null unless `rank` is ours or a neighbour's.
    [[nodiscard]] const Stripes *stripes(int rank) const noexcept;
    [[nodiscard]] Grants &own_grants() noexcept { return own_grants_; }
    // Null unless `rank` is a neighbour's.
    [[nodiscard]] const CrossMemory *cross_memory(int rank) const noexcept;

    // Starts combining fetch-and-adds. `ranks` are all of the host's, by place, and are attached.
    void combine_with(std::span<const int> ranks);
    // By place. Empty unless they combine.
    [[nodiscard]] std::span<const Adder> adders() const noexcept { return adders_; }
    [[nodiscard]] CombiningLanes &combining_lanes() const noexcept { return *lanes_; }

    [[nodiscard]] size_t place() const noexcept { return self_.place; }
    [[nodiscard]] const char *host_name() const noexcept { return self_.host_name; }
    [[nodiscard]] Duration timeout() const noexcept { return timeout_; }
    [[nodiscard]] StatusRecord &status() const noexcept { return status_; }

    // True if `rank` is a neighbour that has died or closed.
    [[nodiscard]] bool has_ended(int rank) const noexcept;
    template <class Visit> void for_each_ended(Visit &&visit) const
    {
        for (const auto &entry : neighbours_) {
            if (has_ended(entry.first)) visit(entry.first);
        }
    }

    void offer(uint64_t secret, const Descriptor &file);
    void withdraw(uint64_t secret) noexcept;
    // A neighbour's file, mapped once however many windows use it; null if it cannot be had.
    // One that its owner keeps for good stays mapped, for the next window.
    std::shared_ptr<Mapping> map(int rank, uint64_t secret, bool for_good = false);

private:
    // The start of a rank's control file. The rings of its inbox follow, and then its rails'
    // streams.
    struct Control {
        InboxFlags inbox;
        StripeTable stripes;
        GrantTable grants;
        AddRequest add_request;
        CombiningLanes lanes; // Only those of the host's first rank are used.
        pthread_mutex_t life; // Robust: the kernel marks it when its holder dies.
        std::atomic<bool> ended;
        ProcessProof proof;
    };
    struct Neighbour {
        FileServer::Address server;
        std::unique_ptr<Mapping> control;
        std::unique_ptr<Mapping> ring;
        std::unique_ptr<Mapping> streams; // Null in a job that can have no rails.
        Stripes stripes;
        std::unique_ptr<CrossMemory> cross_memory;
    };

    static size_t ring_offset(size_t place) noexcept;
    [[nodiscard]] size_t streams_bytes() const noexcept; // Of one rail.
    [[nodiscard]] size_t streams_offset(size_t place) const noexcept;
    static Control &control_in(const Mapping &mapping) noexcept;
    [[nodiscard]] Stripes stripes_in(const Mapping &mapping, int owner) noexcept;
    void warn_of_fallback(int rank, const char *cause) noexcept;

    Identity self_;
    Duration timeout_;
    Log log_;
    StatusRecord &status_;
    Descriptor control_file_;
    Mapping control_;
    Stripes own_stripes_;
    Grants own_grants_;
    Mapping proof_page_;
    std::map<int, Neighbour> neighbours_;
    std::vector<Adder> adders_;
    CombiningLanes *lanes_ = nullptr;
    Mutex mutex_;
    std::map<uint64_t, std::weak_ptr<Mapping>> mapped_ GUARDED_BY(mutex_);
    std::set<std::shared_ptr<Mapping>> kept_ GUARDED_BY(mutex_);
    std::atomic<bool> warned_ = false;
    std::optional<FileServer> server_;
};

} // namespace ofishim
