// The peers that share this host: their locks, their signs of life, their inboxes and their heaps.
// A `rank` here is a peer number.
#pragma once

#include "base/log.hpp"
#include "base/mutex.hpp"
#include "base/status_record.hpp"
#include "memory/combining.hpp"
#include "memory/cross_memory.hpp"
#include "memory/file_server.hpp"
#include "memory/guest_file.hpp"
#include "memory/host_file.hpp"
#include "memory/stripes.hpp"

#include <memory>
#include <set>

namespace ofishim {

class LocalRanks {
public:
    struct Identity {
        int rank;
        size_t place; // Among the ranks of the host,
        size_t count; // who are this many, or 1 if this rank shares no memory.
        const char *host_name;
        uint64_t token;
        bool takes_guests;
        size_t origins = 0; // The most ranks of other hosts that have one rail here.
    };
    struct Adder {
        int rank;
        AddRequest *request;
    };

    // Shares this rank's memory, in the file of the host's rank `founder`, or else in a new one. If
    // that is impossible, it says why and leaves the neighbours to the network.
    struct Founder {
        int rank;
        FileServer::Address address;
    };
    LocalRanks(Identity self, std::optional<Founder> founder, Duration timeout, Log log,
               StatusRecord &status);

    // Where the neighbours find our memory: all zeros if we share none.
    [[nodiscard]] FileServer::Address address() const noexcept
    {
        return server_ && may_share_ ? server_->address() : FileServer::Address{};
    }
    // For the other direction; true if it worked. Only while the context is opening.
    bool attach(int rank, size_t place, FileServer::Address address) noexcept;
    // Likewise at any time, for a peer outside the group. The result has no flags unless that is a
    // process of our user on this host. It stays a neighbour while the result or a copy of its
    // `owner` lives, and stripes() and cross_memory() are valid for it only so long.
    Inbox meet(int rank, uint64_t token) noexcept;
    void sweep_guests() const noexcept;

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

    [[nodiscard]] size_t place() const noexcept { return file_.place(); }
    [[nodiscard]] const char *host_name() const noexcept { return self_.host_name; }
    [[nodiscard]] Duration timeout() const noexcept { return timeout_; }
    [[nodiscard]] StatusRecord &status() const noexcept { return status_; }

    // True if `rank` is a neighbour that has died or closed.
    [[nodiscard]] bool has_ended(int rank) const noexcept;
    template <class Visit> void for_each_ended(Visit &&visit) const
    {
        for_each_neighbour([&](int rank, const Neighbour &neighbour) {
            if (has_ended(neighbour)) visit(rank);
        });
    }
    // Whoever puts this name into a stripe lock, which may be a neighbour's neighbour.
    struct Holder {
        int rank; // Or no_rank.
        bool has_ended;
    };
    [[nodiscard]] Holder holder(uint64_t name) const noexcept;

    // The heap's first chunk lies in the host's file, and is known to all by this secret.
    static constexpr uint64_t first_chunk = 1;
    [[nodiscard]] const HostFile &host_file() const noexcept { return file_; }
    void offer(uint64_t secret, const Descriptor &file);
    void withdraw(uint64_t secret) noexcept;
    // A neighbour's file, mapped once however many windows use it; null if it cannot be had.
    // One that its owner keeps for good stays mapped, for the next window.
    std::shared_ptr<Mapping> map(int rank, uint64_t secret, bool for_good = false);

private:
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
        Control *control;
        Inbox inbox;
        std::shared_ptr<Mapping> first_chunk;
        Stripes stripes;
        std::unique_ptr<CrossMemory> cross_memory;
        std::set<std::shared_ptr<Mapping>> kept{}; // Under `mutex_`.
    };
    struct Met;

    [[nodiscard]] static bool has_ended(const Neighbour &neighbour) noexcept;
    [[nodiscard]] Neighbour *find(int rank) const noexcept;
    template <class Visit> void for_each_neighbour(Visit &&visit) const
    {
        for (const auto &[rank, neighbour] : neighbours_) visit(rank, neighbour);
        const Lock lock(met_mutex_);
        for (const auto &[rank, neighbour] : met_) visit(rank, *neighbour);
    }
    [[nodiscard]] Neighbour neighbour_at(int rank, FileServer::Address server, Control &control,
                                         Inbox inbox, std::shared_ptr<Mapping> chunk);
    void open_to_guests() noexcept;

    HostFile open_file(const std::optional<Founder> &founder);
    [[nodiscard]] Control &control_at(size_t place) const noexcept;
    [[nodiscard]] Stripes stripes_in(Control &control, int owner) noexcept;
    void warn_of_fallback(int rank, const char *cause) noexcept;

    Identity self_;
    Duration timeout_;
    Log log_;
    StatusRecord &status_;
    std::atomic<bool> warned_ = false;
    bool may_share_;
    std::optional<FileClient> client_; // Used under `mutex_`, once others can reach this.
    HostFile file_;
    Control &control_;
    Stripes own_stripes_;
    Grants own_grants_;
    Mapping proof_page_;
    mutable std::map<int, Neighbour> neighbours_; // Of the group. Fixed once the context is open.
    mutable Mutex met_mutex_;
    std::map<int, Neighbour *> met_ GUARDED_BY(met_mutex_);
    std::optional<GuestFile> guests_;
    std::vector<Adder> adders_;
    CombiningLanes *lanes_ = nullptr;
    Mutex mutex_;
    std::map<uint64_t, std::weak_ptr<Mapping>> mapped_ GUARDED_BY(mutex_);
    std::optional<FileServer> server_;
};

} // namespace ofishim
