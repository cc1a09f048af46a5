// Proof that the endpoints which a job has opened reach each other.
//
// A few ranks, one for each NIC of each host, form a ring, and each sends one message to the next.
// If the job is split over networks that are not joined, some message has to cross and is lost.
#pragma once

#include "base/clock.hpp"
#include "base/group.hpp"
#include "ofi/buffer.hpp"

#include <exception>
#include <vector>

namespace ofishim {

// How long to wait for the messages, given OFISHIM_TIMEOUT.
Duration connectivity_limit(Duration timeout) noexcept;

class ConnectivityCheck {
public:
    // Not collective. `ring` lists at least two ranks, in order, and is the same on every rank, as
    // is `name_bytes`, the size of the longest endpoint name.
    ConnectivityCheck(Endpoint &endpoint, const Group &group, std::vector<int> ring,
                      size_t name_bytes);
    // Shuts the endpoint down if the provider may still hold one of our buffers.
    ~ConnectivityCheck();

    // Collective. Throws on every rank or on none.
    void run(Duration limit);
    // Whether run() failed by waiting out its limit. The same on every rank.
    [[nodiscard]] bool timed_out() const noexcept { return timed_out_; }

private:
    // In order of how much they tell about a failure.
    enum class State : uint8_t { done, sending, receiving, failed };

    struct Transfer : Posted {
        Transfer(Endpoint &endpoint, size_t bytes);
        Buffer buffer;
        bool posted = false;
        bool complete = false;
        int error = 0;
        size_t length = 0;
    };

    [[nodiscard]] int neighbour(int rank, int step) const;
    void exchange_names();
    State poll_for(Duration slice) noexcept;
    State step();
    [[noreturn]] void explain(Duration limit);

    Endpoint &endpoint_;
    const Group &group_;
    std::vector<int> ring_;
    size_t message_bytes_;
    size_t slot_bytes_; // Of each entry of `names_`: a length, then an endpoint's name.
    std::vector<std::byte> own_name_;
    std::vector<std::byte> names_;
    std::vector<State> states_;
    std::unique_ptr<Transfer> send_; // Both are null on a rank outside the ring.
    std::unique_ptr<Transfer> receive_;
    fi_addr_t next_ = FI_ADDR_NOTAVAIL;
    std::exception_ptr failure_;
    bool timed_out_ = false;
};

} // namespace ofishim
