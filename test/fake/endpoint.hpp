// An endpoint. endpoint.cpp opens, connects and closes it; posting.cpp is its initiator's side,
// serving.cpp its target's side, and calls.cpp turns libfabric's calls into operations.
#pragma once

#include "fake/domain.hpp"
#include "fake/operation.hpp"
#include "fake/port.hpp"

#include <rdma/fi_endpoint.h>

#include <deque>
#include <set>

namespace fake {

class CompletionQueue;
class EventQueue;
struct Region;

// The capabilities that an operation uses, which are also its completion's flags.
uint64_t needed_caps(const Header &request);

class Endpoint final : public fid_ep, public Object, PortOwner {
public:
    using Handle = fid_ep;
    static constexpr size_t fid_class = FI_CLASS_EP;

    Endpoint(Domain &owner, const fi_info &offer, void *context);
    ~Endpoint() override;

    int bind(struct fid *other, uint64_t flags);
    int control(int command, void *argument);
    [[nodiscard]] bool is_enabled() const { return state_ != State::opened; }

    int connect(const void *address, std::string_view data);
    int accept(std::string_view data);
    void shut_down();

    ssize_t post(Operation &&operation);
    ssize_t cancel(const void *context);
    // Hands an operation's buffers and context back to the caller.
    void retire(Operation &operation);

    // The caller is reading a completion queue.
    void progress();
    [[nodiscard]] bool awaits_polling() const { return !for_software_.empty(); }
    void land_writes();

    Domain &domain;
    const Profile &profile;
    const Info info;
    std::string name;
    std::string peer_name; // Of a connected endpoint.

private:
    enum class State { opened, enabled, connecting, connected, disconnected };

    struct Arrival {
        LinkId link;
        Packet packet;
        ofishim::Instant due{}; // Of a write that is held back.
    };

    void install_calls();
    int enable();
    void disconnect(int error, std::string data);

    void check(Operation &operation) const;
    void check_sizes(const Operation &operation) const;
    void claim_context(void *context);
    void return_context(void *context);
    ssize_t route(Operation &operation);
    void enqueue(OperationPtr operation);
    void transmit();
    void finish(OperationPtr operation, int error);
    void fail_operations(LinkId link, int error);

    void on_packet(LinkId link, Packet packet) override;
    void on_hangup(LinkId link) override;
    void on_timer() override;
    void answer(const Arrival &request, int error, std::string_view bytes = {});
    void match(OperationPtr receive);
    void deliver(Arrival &message, OperationPtr receive);
    void take_message(Arrival message);
    void serve(Arrival request);
    void refuse(const Arrival &request);
    [[nodiscard]] std::byte *locate(const Packet &request) const;
    void land(const Packet &request);
    void land_writes_before(const Arrival &later);

    State state_ = State::opened;
    AddressVector *addresses_ = nullptr;
    EventQueue *events_ = nullptr;
    CompletionQueue *send_queue_ = nullptr;
    CompletionQueue *receive_queue_ = nullptr;
    bool selective_sends_ = false;
    bool unplugged_ = false; // Whatever reaches it is lost.
    Port port_;
    std::map<uint64_t, LinkId> links_; // By the peer's label.
    std::set<LinkId> broken_links_;    // By a bad key.
    LinkId connection_ = no_link;

    size_t match_events_ = 0; // In cxi's control queue, which polling empties.
    size_t sends_in_flight_ = 0;
    size_t receives_in_flight_ = 0;
    std::set<const void *> contexts_;
    uint64_t last_id_ = 0;
    std::vector<OperationPtr> outbox_;
    std::map<uint64_t, OperationPtr> unanswered_;

    std::deque<OperationPtr> receives_;
    std::deque<Arrival> unexpected_;
    std::deque<Arrival> held_writes_;
    std::deque<Arrival> for_software_; // Atomics that the NIC leaves to the next poll.
};

} // namespace fake
