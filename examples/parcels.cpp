// A task runtime's parcel port, driven by an epoll loop. Small parcels
// travel inside their message. A large one is only announced: its sender registers it, and the
// receiver reads it and then acknowledges. Messages and reads complete alike, by callbacks.
//
//   parcels serve COUNT     prints its address, and takes parcels until COUNT senders are done
//   parcels send ADDRESS
#include <ofishim/ofishim.hpp>

#include <array>
#include <cstdio>
#include <cstring>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <numeric>
#include <sys/epoll.h>
#include <system_error>
#include <unistd.h>
#include <vector>

namespace {

using ofishim::check;
using Parcel = std::vector<uint64_t>;

// The top byte of a tag is the kind of message, and the rest the parcel's number.
enum Kind : uint64_t { inline_parcel, large_parcel, acknowledgement, goodbye };
constexpr unsigned kind_shift = 56;
constexpr uint64_t number_mask = (uint64_t{1} << kind_shift) - 1;
constexpr size_t inline_words = 1024;
constexpr uint64_t last_number = 18;

uint64_t tag_of(Kind kind, uint64_t number)
{
    return kind << kind_shift | number;
}

Parcel make_parcel(uint64_t number)
{
    Parcel words(size_t{1} << number);
    std::iota(words.begin(), words.end(), number);
    return words;
}

// Runs a task when its operation completes. With no progress thread, all of it is on one thread.
class Scheduler {
public:
    using Task = std::function<void(const ofishim_envelope &)>;

    Scheduler() : context_(manual_progress())
    {
        epoll_event wanted{EPOLLIN, {}};
        if (epoll_ctl(epoll_, EPOLL_CTL_ADD, context_.descriptor(), &wanted) != 0)
            throw std::system_error(errno, std::generic_category(), "cannot use epoll");
    }
    Scheduler(const Scheduler &) = delete;
    Scheduler &operator=(const Scheduler &) = delete;
    ~Scheduler() { close(epoll_); }

    [[nodiscard]] ofishim::Context &context() { return context_; }

    // Each buffer must last until its task runs.
    void send(int peer, uint64_t tag, iovec bytes, Task then)
    {
        Pending *pending = expect(std::move(then));
        while (!check(
            ofishim_send_start(context_.get(), peer, tag, &bytes, 1, on_end, pending, nullptr))) {
        }
    }
    void receive(int peer, uint64_t tag, uint64_t mask, iovec room, Task then)
    {
        check(ofishim_receive_start(context_.get(), peer, tag, mask, room.iov_base, room.iov_len,
                                    on_end, expect(std::move(then)), nullptr));
    }
    void read(const ofishim_key_info &region, Parcel &parcel, Task then)
    {
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        context_.address_space().read(region.peer, region.address, parcel, &ticket);
        check(ofishim_request_from_ticket(context_.get(), ticket, on_end, expect(std::move(then)),
                                          nullptr));
    }

    // Until nothing is under way. A real runtime has its other descriptors in the same set.
    void run()
    {
        while (!pending_.empty()) {
            if (epoll_event event{}; ready_.empty() && epoll_wait(epoll_, &event, 1, -1) > 0)
                context_.progress();
            for (; !ready_.empty(); ready_.pop_front()) {
                const auto done = ready_.front();
                if (!done->error.empty()) throw std::runtime_error(done->error);
                done->task(done->envelope);
                pending_.erase(done);
            }
        }
    }

private:
    struct Pending {
        Scheduler *scheduler;
        Task task;
        std::list<Pending>::iterator place{};
        ofishim_envelope envelope{};
        std::string error{};
    };

    static ofishim_options manual_progress()
    {
        auto options = ofishim::sized<ofishim_options>();
        options.progress = OFISHIM_PROGRESS_MANUAL;
        return options;
    }
    Pending *expect(Task task)
    {
        const auto place = pending_.insert(pending_.end(), {this, std::move(task)});
        place->place = place;
        return &*place;
    }
    static void on_end(void *user, ofishim_status status, const ofishim_envelope *envelope)
    {
        Pending &pending = *static_cast<Pending *>(user);
        pending.envelope = *envelope;
        if (status != OFISHIM_OK) pending.error = ofishim_last_error();
        pending.scheduler->ready_.push_back(pending.place);
    }

    std::list<Pending> pending_;
    std::deque<std::list<Pending>::iterator> ready_;
    ofishim::Context context_;
    int epoll_ = epoll_create1(EPOLL_CLOEXEC);
};

// A task keeps what it captures alive.
void post(Scheduler &scheduler, int peer, uint64_t number)
{
    const auto parcel = std::make_shared<Parcel>(make_parcel(number));
    if (parcel->size() <= inline_words) {
        return scheduler.send(peer, tag_of(inline_parcel, number), ofishim::piece(*parcel),
                              [parcel](const auto &) {});
    }
    const iovec bytes = ofishim::piece(*parcel);
    ofishim_region *region = nullptr;
    check(ofishim_region_register(scheduler.context().get(), bytes.iov_base, bytes.iov_len, nullptr,
                                  &region));
    const auto key = std::make_shared<ofishim_key>();
    check(ofishim_region_export(region, key.get()));
    scheduler.send(peer, tag_of(large_parcel, number), {key.get(), sizeof *key},
                   [key](const auto &) {});
    scheduler.receive(peer, tag_of(acknowledgement, number), OFISHIM_EXACT_TAG, {},
                      [parcel, region](const auto &) { check(ofishim_region_release(region)); });
}

void send(const ofishim::Address &server)
{
    Scheduler scheduler;
    const int peer = scheduler.context().add_peer(server);
    for (uint64_t number = 0; number <= last_number; ++number) post(scheduler, peer, number);
    scheduler.run();
    scheduler.send(peer, tag_of(goodbye, 0), {}, [](const auto &) {});
    scheduler.run();
    scheduler.context().close();
}

class Server {
public:
    explicit Server(int senders) : senders_(senders) {}

    void run()
    {
        std::printf("%s\n", scheduler_.context().address().text().c_str());
        std::fflush(stdout);
        listen();
        scheduler_.run();
        std::printf("%d inline and %d large parcels, all intact\n", counts_[0], counts_[1]);
    }

private:
    void listen()
    {
        if (senders_ <= 0) return;
        scheduler_.receive(OFISHIM_ANY_PEER, 0, OFISHIM_ANY_TAG, ofishim::piece(inbox_),
                           [this](const ofishim_envelope &from) {
                               take(from);
                               listen();
                           });
    }
    void take(const ofishim_envelope &from)
    {
        const uint64_t kind = from.tag >> kind_shift;
        const uint64_t number = from.tag & number_mask;
        if (kind == goodbye) {
            --senders_;
        } else if (kind == inline_parcel) {
            accept(inline_parcel, number,
                   {inbox_.data(), inbox_.data() + from.length / sizeof inbox_[0]});
        } else {
            fetch(number);
        }
    }
    void fetch(uint64_t number)
    {
        ofishim_key key;
        std::memcpy(&key, inbox_.data(), sizeof key);
        const ofishim_key_info region = scheduler_.context().import_key(key);
        const auto parcel = std::make_shared<Parcel>(region.length / sizeof inbox_[0]);
        scheduler_.read(region, *parcel, [=, this](const auto &) {
            scheduler_.context().forget_key(key);
            scheduler_.send(region.peer, tag_of(acknowledgement, number), {}, [](const auto &) {});
            accept(large_parcel, number, *parcel);
        });
    }
    void accept(Kind kind, uint64_t number, const Parcel &parcel)
    {
        if (number > last_number || parcel != make_parcel(number))
            throw std::runtime_error("a parcel is damaged");
        ++counts_.at(kind);
    }

    Parcel inbox_ = Parcel(inline_words);
    Scheduler scheduler_;
    int senders_;
    std::array<int, 2> counts_{};
};

} // namespace

int main(int argc, char **argv)
try {
    const std::string role = argc == 3 ? argv[1] : "";
    if (role == "serve") {
        Server(std::stoi(argv[2])).run();
    } else if (role == "send") {
        send(ofishim::Address(argv[2]));
    } else {
        throw std::runtime_error("usage: parcels serve COUNT | parcels send ADDRESS");
    }
} catch (const std::exception &error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
