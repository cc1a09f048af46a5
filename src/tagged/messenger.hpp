// Tagged messages. They are matched here and not by the provider, so that tags, masks, probes,
// cancellation and truncation are alike everywhere.
#pragma once

#include "base/gather.hpp"
#include "progress/lock.hpp"
#include "tagged/protocol.hpp"
#include "tagged/request.hpp"

#include <list>
#include <optional>
#include <thread>

namespace ofishim::tagged {

class Messenger final : public Service {
public:
    // Attaches itself. Shut the endpoint down before destroying this.
    explicit Messenger(ProgressEngine &progress);

    [[nodiscard]] int rank() const noexcept { return transport_.peers().rank(); }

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

    // These need the progress lock.
    void forget(Peer &removed) noexcept; // matching.cpp
    struct Counts {
        size_t waiting_receives;
        size_t waiting_messages;
        size_t long_messages;
        size_t starved_peers; // Whose allowance is used up.
    };
    [[nodiscard]] Counts counts() const noexcept;

    ofishim_status serve(Peer &from, wire::Bytes record, Answer &answer) noexcept override;
    void returned(Peer &to, uint64_t receipt) noexcept override;
    void peer_failed(Peer &link) noexcept override;
    bool advance() noexcept override;
    void call_back() noexcept override;

private:
    // What we keep about a peer that has exchanged a message with us.
    struct Correspondent {
        explicit Correspondent(Peer &peer) : link(peer) {}
        Peer &link;
        uint64_t spent = 0;    // The cost of our messages to it,
        uint64_t refunded = 0; // and of those that it has reported as matched.
        uint64_t arrived = 0;  // The cost of its messages to us,
        uint64_t matched = 0;  // of those that receives took,
        uint64_t reported = 0; // and of those that we told it of.
        std::optional<Watch> starved;
        Instant probe_due{}; // When a vain probe may next ask whether it lives.
        Queue chores;        // Requests that are granting or granted.
        size_t long_messages = 0;
        size_t lent_messages = 0;
        bool just_sent = false; // A stretch has finished since the last chores.
        bool busy = false;
    };

    // A message that came before its receive.
    struct Arrival {
        ofishim_envelope envelope;
        std::optional<Offer> offer;
        std::vector<std::byte> bytes;
    };

    enum class Way { copied, lent, offered };
    struct Place {
        Message *batch = nullptr;
        Way way = Way::copied;
    };

    // messenger.cpp
    Correspondent &correspondent(Peer &link);
    Correspondent &known(const Peer &link) noexcept;
    Correspondent *if_known(const Peer &link) noexcept;
    [[nodiscard]] Way way_for(const Correspondent &to, Gather message) const noexcept;
    Place place_for(Correspondent &to, Gather message);
    Request &start_send(ProgressLock &turn, Correspondent &to, Place place, uint64_t tag,
                        Gather message, Notice notice);
    static void add_whole(Correspondent &to, Message &batch, uint64_t tag, Gather message,
                          const Request *lender);
    static void send_unless_streaming(ProgressLock &turn, Correspondent &to);
    void ask_for_sign_of_life(ProgressLock &turn, Peer &link);
    Request &post_receive(ProgressLock &turn, Pattern pattern, std::span<std::byte> buffer,
                          Notice notice);
    std::list<Arrival>::iterator find_arrival(Pattern pattern);
    Request &make_request(Notice notice, size_t pieces = 0);
    void refuse_to_wait_in_callback() const;
    void conclude(Request &request, ofishim_envelope &envelope);

    // matching.cpp
    bool take_record(Peer &from, wire::Bytes record);
    bool arrive(Correspondent &from, uint64_t tag, const Offer *offer, wire::Bytes bytes);
    void match(Request &receive, Correspondent &from, const ofishim_envelope &envelope,
               const Offer *offer, wire::Bytes bytes) noexcept;
    [[nodiscard]] bool owes_credit(const Correspondent &peer) const noexcept;
    void watch(Request &request, Peer *link) noexcept;
    void complete(Request &request, ofishim_status status) noexcept;
    void retire(Request &request) noexcept;
    [[noreturn]] void fail_request(const Progress &request);

    // long_messages.cpp
    void add_offer(ProgressLock &turn, Correspondent &to, Message &batch, Gather message,
                   Request &send);
    bool expose(Request &request, LocalBuffer bytes, Access access) noexcept;
    bool take_grant(Peer &from, const Grant &grant) noexcept;
    bool take_stretch(Peer &from, uint64_t name, wire::Bytes bytes) noexcept;
    void stretch_received(Request &receive, size_t length) noexcept;
    void complete_long(Request &request) noexcept;
    void enlist(Request &request) noexcept;
    void schedule(Correspondent &peer) noexcept;
    bool do_chores(Correspondent &peer) noexcept;
    bool grant(Request &receive) noexcept;
    bool send_direct(Request &send) noexcept;
    bool send_in_records(Request &send) noexcept;
    static void on_finished(Posted &posted, int error, size_t length);

    ProgressEngine &progress_;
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
