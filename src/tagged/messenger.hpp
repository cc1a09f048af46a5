// Tagged messages. They are matched here and not by the provider, so that tags, masks, probes,
// cancellation and truncation are alike everywhere.
#pragma once

#include "base/gather.hpp"
#include "fabric/turn.hpp"
#include "tagged/protocol.hpp"
#include "tagged/request.hpp"

#include <list>
#include <optional>
#include <thread>

namespace ofishim::tagged {

class Messenger final : public Service {
public:
    // Attaches itself. Shut the endpoint down before destroying this.
    explicit Messenger(Driver &driver);

    [[nodiscard]] int rank() const noexcept { return transport_.roster().rank(); }

    // messenger.cpp: the application's calls. They take the lock themselves.
    void send(int peer, uint64_t tag, Gather message);
    bool try_send(int peer, uint64_t tag, Gather message, Notice notice);
    // An envelope is filled in even when the operation's failure is thrown.
    void receive(Pattern pattern, std::span<std::byte> buffer, ofishim_envelope &envelope);
    void start_receive(Pattern pattern, std::span<std::byte> buffer, Notice notice);
    bool probe(Pattern pattern, ofishim_envelope &envelope);
    void wait(Request &request, ofishim_envelope &envelope);
    bool test(Request &request, ofishim_envelope &envelope);
    void cancel(Request &request);

    ofishim_status serve(Link &from, wire::Bytes record, Answer &answer) noexcept override;
    void peer_failed(Link &link) noexcept override;
    bool advance() noexcept override;
    void call_back() noexcept override;

private:
    // What we keep about a peer that has exchanged a message with us.
    struct Correspondent {
        explicit Correspondent(Link &peer) : link(peer) {}
        Link &link;
        uint64_t spent = 0;    // The cost of our messages to it,
        uint64_t refunded = 0; // and of those that it has reported as matched.
        uint64_t arrived = 0;  // The cost of its messages to us,
        uint64_t matched = 0;  // of those that receives took,
        uint64_t reported = 0; // and of those that we told it of.
        std::optional<Watch> starved;
        Queue chores; // Requests that are granting or granted.
        size_t long_messages = 0;
        bool busy = false;
    };

    // A message that came before its receive.
    struct Arrival {
        ofishim_envelope envelope;
        std::optional<Offer> offer;
        std::vector<std::byte> bytes;
    };

    // messenger.cpp
    Correspondent &correspondent(Link &link);
    Correspondent &known(const Link &link) noexcept;
    Message *batch_for(Correspondent &to, size_t length);
    void add_whole(Turn &turn, Correspondent &to, Message &batch, uint64_t tag, Gather message);
    Request &post_receive(Turn &turn, Pattern pattern, std::span<std::byte> buffer, Notice notice);
    std::list<Arrival>::iterator find_arrival(Pattern pattern);
    Request &make_request(Notice notice);
    void refuse_to_wait_in_callback() const;
    void conclude(Request &request, ofishim_envelope &envelope);

    // matching.cpp
    bool take_record(Link &from, wire::Bytes record);
    bool arrive(Correspondent &from, uint64_t tag, const Offer *offer, wire::Bytes bytes);
    void match(Request &receive, Correspondent &from, const ofishim_envelope &envelope,
               const Offer *offer, wire::Bytes bytes) noexcept;
    void watch(Request &request, Link *link) noexcept;
    void complete(Request &request, ofishim_status status) noexcept;
    void retire(Request &request) noexcept;
    [[noreturn]] void fail_request(const Progress &request);

    // long_messages.cpp
    Request &add_offer(Turn &turn, Correspondent &to, Message &batch, uint64_t tag, Gather message,
                       Notice notice);
    bool expose(Request &request, LocalBuffer bytes, Access access) noexcept;
    bool take_grant(Link &from, const Grant &grant) noexcept;
    bool take_stretch(Link &from, uint64_t name, wire::Bytes bytes) noexcept;
    void stretch_received(Request &receive, size_t length) noexcept;
    void complete_long(Request &request) noexcept;
    void enlist(Request &request) noexcept;
    void schedule(Correspondent &peer) noexcept;
    bool do_chores(Correspondent &peer) noexcept;
    bool grant(Request &receive) noexcept;
    bool send_direct(Request &send) noexcept;
    bool send_in_records(Request &send) noexcept;
    static void on_finished(Posted &posted, int error, size_t length);

    Driver &driver_;
    Transport &transport_;
    size_t longest_whole_;
    size_t longest_stretch_;
    size_t direct_receives_left_; // 0 from the start where nothing can go direct.
    uint64_t next_private_tag_;

    Stock stock_;
    Queue unmatched_;
    Queue callbacks_;
    std::list<Arrival> arrivals_;
    std::vector<std::unique_ptr<Correspondent>> correspondents_; // By peer number.
    std::vector<Correspondent *> busy_;
    std::thread::id calling_back_;
};

} // namespace ofishim::tagged
