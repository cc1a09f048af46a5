#include "negotiation/connectivity.hpp"

#include "base/backoff.hpp"
#include "base/text.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <thread>
#include <unistd.h>

namespace ofishim {
namespace {

using namespace std::chrono_literals;

// Above a jumbo frame and above rxm's eager size, so that a wrong MTU or a difference in the
// provider's protocol for longer messages shows too.
constexpr size_t test_bytes = size_t{32} << 10;
constexpr uint64_t tag = 0;

// The ranks poll for a slice of time and then compare their states, until all are done. So a rank
// that has finished still serves its neighbours, and one that is stopped only delays the others.
constexpr Backoff slices{1, 5ms, 250ms};
constexpr Backoff pauses{8, 10us, 2ms};

using HostName = std::array<char, HOST_NAME_MAX + 1>;

std::byte pattern(int sender, size_t at)
{
    return static_cast<std::byte>(static_cast<size_t>(sender) + at % 251);
}

} // namespace

// 5 s at the default timeout, which outlasts two lost attempts to connect over TCP.
Duration connectivity_limit(Duration timeout) noexcept
{
    return timeout == Duration::zero() ? 5s : std::max<Duration>(timeout / 24, 2s);
}

ConnectivityCheck::Transfer::Transfer(Endpoint &endpoint, size_t bytes) : buffer(&endpoint, bytes)
{
    finished = [](Posted &done, int code, size_t received) {
        auto &transfer = static_cast<Transfer &>(done);
        transfer.complete = true;
        transfer.error = code;
        transfer.length = received;
    };
}

ConnectivityCheck::ConnectivityCheck(Endpoint &endpoint, const Group &group, std::vector<int> ring,
                                     size_t name_bytes)
    : endpoint_(endpoint), group_(group), ring_(std::move(ring)),
      message_bytes_(std::min(test_bytes, endpoint.traits().max_message)),
      slot_bytes_(sizeof(uint32_t) + name_bytes), own_name_(slot_bytes_),
      names_(slot_bytes_ * static_cast<size_t>(group.size())), states_(group.room<State>())
{
    if (!std::ranges::binary_search(ring_, group.rank())) return;
    send_ = std::make_unique<Transfer>(endpoint, message_bytes_);
    receive_ = std::make_unique<Transfer>(endpoint, message_bytes_);
    for (size_t at = 0; at < message_bytes_; ++at) {
        send_->buffer.data()[at] = pattern(group.rank(), at);
    }
}

ConnectivityCheck::~ConnectivityCheck()
{
    const auto in_flight = [](const auto &each) { return each && each->posted && !each->complete; };
    if (!in_flight(send_) && !in_flight(receive_)) return;
    endpoint_.note_silence();
    endpoint_.shut_down();
}

int ConnectivityCheck::neighbour(int rank, int step) const
{
    const ptrdiff_t place = std::ranges::lower_bound(ring_, rank) - ring_.begin();
    return ring_[static_cast<size_t>((place + std::ssize(ring_) + step) % std::ssize(ring_))];
}

void ConnectivityCheck::exchange_names()
{
    const auto length = static_cast<uint32_t>(endpoint_.name().size());
    std::memcpy(own_name_.data(), &length, sizeof length);
    std::ranges::copy(endpoint_.name(), own_name_.begin() + sizeof length);
    group_.gather_bytes(own_name_.data(), names_.data(), slot_bytes_);
}

void ConnectivityCheck::run(Duration limit)
{
    exchange_names();
    for (Duration waited{};;) {
        const Duration slice = slices.pause_after(waited);
        group_.gather(send_ ? poll_for(slice) : State::done, states_);
        waited += slice;
        const State worst = std::ranges::max(states_);
        if (worst == State::done) return;
        timed_out_ = worst != State::failed && waited >= limit;
        if (worst == State::failed || timed_out_) explain(limit);
    }
}

ConnectivityCheck::State ConnectivityCheck::poll_for(Duration slice) noexcept
try {
    for (const Instant start = Clock::now();;) {
        const bool idle = endpoint_.poll() == 0;
        const State state = step();
        const Duration waited = Clock::now() - start;
        if (state == State::done || state == State::failed || waited >= slice) return state;
        if (idle) std::this_thread::sleep_for(pauses.pause_after(waited));
    }
} catch (...) {
    failure_ = std::current_exception();
    return State::failed;
}

ConnectivityCheck::State ConnectivityCheck::step()
{
    const int rank = group_.rank();
    if (next_ == FI_ADDR_NOTAVAIL) {
        const std::byte *slot = &names_[slot_bytes_ * static_cast<size_t>(neighbour(rank, 1))];
        uint32_t length = 0;
        std::memcpy(&length, slot, sizeof length);
        next_ = endpoint_.insert({slot + sizeof length, length});
    }
    const auto note = [](Transfer &transfer, ssize_t code) {
        transfer.posted = code == 0;
        if (code != 0 && code != -FI_EAGAIN) transfer.error = static_cast<int>(-code);
    };
    if (!receive_->posted) {
        note(*receive_, endpoint_.receive(tag, receive_->buffer.first(message_bytes_), *receive_));
    }
    if (!send_->posted) {
        const LocalBuffer message = send_->buffer.first(message_bytes_);
        note(*send_, endpoint_.send(next_, tag, {&message, 1}, *send_));
    }
    if (send_->error != 0 || receive_->error != 0) return State::failed;
    if (!receive_->complete) return State::receiving;

    const int sender = neighbour(rank, -1);
    bool intact = receive_->length == message_bytes_;
    for (size_t at = 0; intact && at < message_bytes_; ++at) {
        intact = receive_->buffer.data()[at] == pattern(sender, at);
    }
    if (!intact) {
        fail(OFISHIM_ERR_NO_PROVIDER, "a test message from rank %d arrived damaged", sender);
    }
    return send_->complete ? State::done : State::sending;
}

void ConnectivityCheck::explain(Duration limit)
{
    std::vector<HostName> hosts;
    group_.together([&] { hosts = group_.room<HostName>(); });
    HostName own{};
    (void)gethostname(own.data(), own.size() - 1);
    group_.gather(own, hosts);

    const auto fail_from = [&](int sender, const std::string &outcome) {
        const int receiver = neighbour(sender, 1);
        fail(OFISHIM_ERR_NO_PROVIDER, "a test message from rank %d on %s to rank %d on %s %s",
             sender, hosts[static_cast<size_t>(sender)].data(), receiver,
             hosts[static_cast<size_t>(receiver)].data(), outcome.c_str());
    };
    group_.together([&] {
        if (timed_out_) {
            const auto worst = std::ranges::max_element(states_);
            const auto rank = static_cast<int>(worst - states_.begin());
            fail_from(*worst == State::receiving ? neighbour(rank, -1) : rank,
                      format("was not delivered within %.3g s", seconds(limit)));
        }
        if (failure_) std::rethrow_exception(failure_);
        const int rank = group_.rank();
        if (send_ && send_->error != 0) {
            fail_from(rank, "failed: " + endpoint_.error_text(send_->error));
        }
        if (receive_ && receive_->error != 0) {
            fail_from(neighbour(rank, -1), "failed: " + endpoint_.error_text(receive_->error));
        }
    });
    fail(OFISHIM_ERR_INTERNAL, "the connectivity check failed on no rank");
}

} // namespace ofishim
