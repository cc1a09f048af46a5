#include "channel/hub.hpp"

#include <cerrno>
#include <cinttypes>
#include <poll.h>
#include <sched.h>

namespace ofishim::channel {
namespace {

using namespace std::chrono_literals;

constexpr size_t default_max_message = size_t{64} << 10;
constexpr size_t largest_max_message = size_t{1} << 30;
constexpr size_t default_depth = 16;
constexpr size_t largest_depth = 256;

// A few round trips: an answer that is on its way does not cost a sleep.
constexpr Duration spin_time = 200us;
// After about one, the core is offered to others, who may be the peer.
constexpr Duration selfish_time = 30us;
// Looking for connection events costs system calls, which a busy poller makes only this often.
constexpr Duration connection_interval = 1ms;

size_t choose(const char *name, size_t asked, size_t usual, size_t most)
{
    if (asked > most)
        fail(OFISHIM_ERR_ARGUMENT, "%s is %zu, and the limit is %zu", name, asked, most);
    return asked == 0 ? std::min(usual, most) : asked;
}

// For ever is a century, which the clock can still add.
Duration to_duration(int64_t timeout_ms)
{
    constexpr std::chrono::milliseconds century = std::chrono::years(100);
    if (timeout_ms < OFISHIM_FOREVER)
        fail(OFISHIM_ERR_ARGUMENT, "timeout_ms is %" PRId64 "; for none use OFISHIM_FOREVER",
             timeout_ms);
    return timeout_ms == OFISHIM_FOREVER ? century
                                         : std::min(century, std::chrono::milliseconds(timeout_ms));
}

} // namespace

void Listener::requested(ConnectionRequest invitation, std::span<const std::byte> greeting)
{
    if (const auto understood = read_greeting(greeting)) {
        around_.agenda.add(around_, this, user_, std::move(invitation), *understood);
    } else if (const auto peer = invitation.peer()) {
        hub().log()(OFISHIM_LOG_INFO, "refused %s, which does not speak the channel protocol",
                    to_text(*peer).c_str());
    }
}

Hub::Hub(const Library &library, const fi_info &like, const Settings &settings, Log log)
    : log_(log), default_timeout_(settings.timeout),
      domain_(library, like, !settings.interfaces.names.empty())
{
    domain_.watch(doorbell_.bell());
    domain_.watch(doorbell_.timer());
}

Hub::~Hub()
{
    agenda_.clear();
    listeners_.clear();
}

Listener &Hub::listen(const Address *address, void *user)
{
    return change([&]() -> Listener & {
        return listeners_.emplace_back(Surroundings{*this, domain_, agenda_}, address, user);
    });
}

void Hub::close(Listener &listener)
{
    change([&] {
        listener.take_requests(); // So that the newest are refused too.
        std::vector<Channel *> invited;
        agenda_.for_each([&](Channel &channel) {
            if (channel.waits_at(&listener)) invited.push_back(&channel);
        });
        for (Channel *channel : invited) {
            if (channel->announced()) {
                channel->lose_listener();
            } else {
                agenda_.remove(*channel);
            }
        }
        listeners_.remove_if([&](const Listener &each) { return &each == &listener; });
    });
}

Channel &Hub::connect(const Address &peer, const ofishim_channel_options &options)
{
    return change([&]() -> Channel & {
        Channel &made = agenda_.add(Surroundings{*this, domain_, agenda_}, peer, resolve(options));
        made.start();
        return made;
    });
}

void Hub::accept(Channel &channel, const ofishim_channel_options &options)
{
    change([&] { channel.accept(resolve(options)); });
}

void Hub::close(Channel &channel)
{
    change([&] {
        if (lender_ == &channel) lender_ = nullptr;
        agenda_.remove(channel);
    });
}

ofishim_channel_info Hub::info(const Channel &channel)
{
    const std::lock_guard lock(mutex_);
    return channel.info();
}

std::vector<Report::Row> Hub::describe()
{
    const std::lock_guard lock(mutex_);
    std::vector<Report::Row> rows;
    agenda_.for_each([&](const Channel &channel) { rows.push_back(channel.describe()); });
    return rows;
}

Options Hub::resolve(const ofishim_channel_options &options) const
{
    if (options.source == nullptr && options.source_length != 0)
        fail(OFISHIM_ERR_ARGUMENT, "source is null, but source_length is not 0");
    const ConnectionLimits &limits = domain_.limits();
    return {
        .user = options.user,
        .max_message = choose("max_message", options.max_message, default_max_message,
                              std::min(largest_max_message, limits.max_message - sizeof(Entry))),
        .depth =
            choose("depth", options.depth, default_depth, std::min(largest_depth, limits.depth)),
        .timeout = options.timeout_ms == 0 ? default_timeout_ : to_duration(options.timeout_ms),
        .source = {static_cast<const std::byte *>(options.source), options.source_length},
    };
}

int Hub::descriptor()
{
    const std::lock_guard lock(mutex_);
    const int descriptor = domain_.joint_descriptor();
    if (!std::exchange(exported_, true)) doorbell_.ring();
    return descriptor;
}

bool Hub::poll(int64_t timeout_ms, ofishim_event &event)
{
    std::unique_lock lock(mutex_);
    if (Channel *lender = std::exchange(lender_, nullptr)) lender->replenish();
    const Instant start = Clock::now();
    const Instant limit = start + to_duration(timeout_ms);
    for (Instant now = start;; now = Clock::now()) {
        // Whoever sleeps next, this thread or the caller's loop, needs everything looked at first.
        const bool last = now >= limit;
        const bool sleeps = last ? exported_ : now - start >= spin_time;
        if (look_for_event(sleeps, now, event)) {
            if (event.kind == OFISHIM_EVENT_MESSAGE)
                lender_ = static_cast<Channel *>(event.channel);
            if (exported_) doorbell_.ring();
            return true;
        }
        if (sleeps && domain_.may_sleep() && agenda_.alarm() > now) {
            doorbell_.silence(agenda_.alarm());
            // A loop that waits for edges would miss what is still readable.
            if (last && is_readable(domain_.joint_descriptor())) doorbell_.ring();
            if (last || !sleep(lock, limit)) return false;
        } else if (last) {
            if (exported_) doorbell_.ring_anew();
            return false;
        } else {
            lock.unlock();
            if (now - start >= selfish_time) sched_yield();
            lock.lock();
        }
    }
}

bool Hub::look_for_event(bool thorough, Instant now, ofishim_event &event)
{
    agenda_.check_alarm(now);
    // Before the transfers, so that neither these nor a timeout can starve it.
    if (now >= connections_due_) {
        connections_due_ = now + connection_interval;
        domain_.poll_connections();
    }
    if (agenda_.next_event(event)) return true;
    while (domain_.poll_transfers() > 0 || (thorough && domain_.poll_connections() > 0)) {
        if (agenda_.next_event(event)) return true;
    }
    return false;
}

bool Hub::sleep(std::unique_lock<std::mutex> &lock, Instant limit)
{
    const timespec left = Doorbell::to_timespec(std::max(limit - Clock::now(), Duration::zero()));
    const auto [events, completions] = domain_.wait_descriptors();
    std::array wanted{pollfd{events, POLLIN, 0}, pollfd{completions, POLLIN, 0}};
    sleeping_ = true;
    lock.unlock();
    const int error = ppoll(wanted.data(), wanted.size(), &left, nullptr) < 0 ? errno : 0;
    lock.lock();
    sleeping_ = false;
    errno = error;
    if (error != 0 && error != EINTR) fail_system("wait for channel events");
    return error == 0;
}

} // namespace ofishim::channel
