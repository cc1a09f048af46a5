#include "channel/manager.hpp"

#include "base/deadline.hpp"
#include "progress/wait_policy.hpp"

#include <cerrno>
#include <poll.h>
#include <sched.h>

namespace ofishim::channel {
namespace {

using namespace std::chrono_literals;

constexpr size_t default_max_message = size_t{64} << 10;
constexpr size_t largest_max_message = size_t{1} << 30;
constexpr size_t default_depth = 16;
constexpr size_t largest_depth = 256;

// Looking for connection events costs system calls, which a busy poller makes only this often.
constexpr Duration connection_interval = 1ms;

// A program cannot know the provider's limit beforehand, so that one narrows and never fails.
size_t choose(const char *name, size_t asked, size_t usual, size_t most, size_t providers_most)
{
    if (asked > most)
        fail(OFISHIM_ERR_ARGUMENT, "%s is %zu, and the limit is %zu", name, asked, most);
    return std::min(asked == 0 ? usual : asked, providers_most);
}

} // namespace

void Listener::requested(ConnectionRequest request, std::span<const std::byte> greeting)
{
    if (const auto understood = read_greeting(greeting)) {
        shared_.scheduler.add(shared_, this, user_, std::move(request), *understood);
    } else if (const auto peer = request.peer()) {
        manager().log()(OFISHIM_LOG_INFO, "refused %s, which does not speak the channel protocol",
                        to_text(*peer).c_str());
    }
}

Manager::Manager(const Library &library, const fi_info &like, const Settings &settings, Log log,
                 OperationCounters &counters, device::Devices &devices, StatusRecord &status)
    : log_(log), counters_(counters), devices_(devices), status_(status),
      default_timeout_(settings.timeout), domain_(library, like, !settings.interfaces.names.empty())
{
    domain_.watch(wakeup_.event());
    domain_.watch(wakeup_.timer());
}

Manager::~Manager()
{
    scheduler_.clear();
    listeners_.clear();
}

Listener &Manager::listen(const Address *address, void *user)
{
    const Lock lock(mutex_);
    wake_poller();
    return listeners_.emplace_back(Resources{*this, domain_, scheduler_}, address, user);
}

void Manager::close(Listener &listener)
{
    const Lock lock(mutex_);
    wake_poller();
    listener.take_requests(); // So that the newest are refused too.
    std::vector<Channel *> pending;
    scheduler_.for_each([&](Channel &channel) {
        if (channel.is_pending_on(&listener)) pending.push_back(&channel);
    });
    for (Channel *channel : pending) {
        if (channel->announced()) {
            channel->listener_closed();
        } else {
            scheduler_.remove(*channel);
        }
    }
    listeners_.remove_if([&](const Listener &each) { return &each == &listener; });
}

Channel &Manager::connect(const Address &peer, const ofishim_channel_options &options)
{
    const Lock lock(mutex_);
    wake_poller();
    Channel &made = scheduler_.add(Resources{*this, domain_, scheduler_}, peer, resolve(options));
    made.start();
    return made;
}

void Manager::accept(Channel &channel, const ofishim_channel_options &options)
{
    const Lock lock(mutex_);
    wake_poller();
    channel.accept(resolve(options));
}

void Manager::close(Channel &channel)
{
    const Lock lock(mutex_);
    wake_poller();
    if (last_receiver_ == &channel) last_receiver_ = nullptr;
    scheduler_.remove(channel);
}

bool Manager::send(Channel &channel, Gather message, bool more, std::optional<void *> cookie)
{
    const OperationCounters::Stopwatch stopwatch(counters_, Call::channel_send);
    const device::HostMessage on_host(devices_, message);
    const Lock lock(mutex_);
    wake_poller();
    if (!channel.send(on_host.get(), more, cookie, !on_host.is_copy())) return false;
    if (counters_.on()) counters_.count(Call::channel_send, Route::none, nullptr, message.length);
    return true;
}

void Manager::shut_down(Channel &channel)
{
    const Lock lock(mutex_);
    wake_poller();
    channel.shut_down();
}

ofishim_channel_info Manager::info(const Channel &channel)
{
    const Lock lock(mutex_);
    return channel.info();
}

std::vector<Report::Row> Manager::describe()
{
    const Lock lock(mutex_);
    std::vector<Report::Row> rows;
    scheduler_.for_each([&](const Channel &channel) { rows.push_back(channel.describe()); });
    return rows;
}

Options Manager::resolve(const ofishim_channel_options &options) const
{
    if (options.source == nullptr && options.source_length != 0)
        fail(OFISHIM_ERR_ARGUMENT, "source is null, but source_length is not 0");
    const ConnectionLimits &limits = domain_.limits();
    return {
        .user = options.user,
        .max_message = choose("max_message", options.max_message, default_max_message,
                              largest_max_message, largest_message(limits.max_message)),
        .depth = choose("depth", options.depth, default_depth, largest_depth, limits.depth),
        .timeout = options.timeout_ms == 0 ? default_timeout_ : duration_of(options.timeout_ms),
        // Bytes on a device are always copied, and so need no registration.
        .source = {static_cast<const std::byte *>(options.source),
                   devices_.locate(options.source, options.source_length).gpu == nullptr
                       ? options.source_length
                       : 0},
    };
}

int Manager::descriptor()
{
    const Lock lock(mutex_);
    const int descriptor = domain_.joint_descriptor();
    if (!std::exchange(exported_, true)) wakeup_.signal();
    return descriptor;
}

bool Manager::poll(int64_t timeout_ms, ofishim_event &event)
{
    OperationCounters::Sample sample(counters_, Call::channel_poll);
    ShownWait shown;
    const Lock lock(mutex_);
    if (Channel *receiver = std::exchange(last_receiver_, nullptr)) receiver->post_receives();
    const Instant start = Clock::now();
    const Instant limit = later_by(start, duration_of(timeout_ms));
    for (Instant now = start;; now = Clock::now()) {
        // Before this thread or the caller's event loop sleeps, every queue must be polled.
        const bool last = now >= limit;
        const Pause::Kind pause = wait_policy::on_channels(now - start).kind;
        const bool sleeps = last ? exported_ : pause == Pause::sleep;
        if (find_event(sleeps, now, event)) {
            if (event.kind == OFISHIM_EVENT_MESSAGE) {
                last_receiver_ = static_cast<Channel *>(event.channel);
                sample.add(event.length);
            }
            if (exported_) wakeup_.signal();
            return true;
        }
        if (sleeps && domain_.may_sleep() && scheduler_.next_timer() > now) {
            wakeup_.reset(scheduler_.next_timer());
            // An edge-triggered loop would miss a descriptor that stays readable.
            if (last && is_readable(domain_.joint_descriptor())) wakeup_.signal();
            if (last) return false;
            shown.show(status_, {Call::channel_poll}, start);
            status_.note_synchronisation();
            if (!sleep(limit)) return false;
        } else if (last) {
            if (exported_) wakeup_.signal_again();
            return false;
        } else {
            mutex_.unlock();
            if (pause != Pause::spin) sched_yield();
            mutex_.lock();
        }
    }
}

bool Manager::find_event(bool before_sleep, Instant now, ofishim_event &event)
{
    scheduler_.check_timer(now);
    // Before the transfers, so that neither these nor a timeout can starve it.
    if (now >= next_connection_poll_) {
        next_connection_poll_ = now + connection_interval;
        domain_.poll_connections();
    }
    if (scheduler_.next_event(event)) return true;
    while (domain_.poll_transfers() > 0 || (before_sleep && domain_.poll_connections() > 0)) {
        if (scheduler_.next_event(event)) return true;
    }
    return false;
}

bool Manager::sleep(Instant limit)
{
    const timespec left = to_timespec(std::max(limit - Clock::now(), Duration::zero()));
    const auto [events, completions] = domain_.wait_descriptors();
    std::array wanted{pollfd{events, POLLIN, 0}, pollfd{completions, POLLIN, 0}};
    sleeping_ = true;
    mutex_.unlock();
    const int error = ppoll(wanted.data(), wanted.size(), &left, nullptr) < 0 ? errno : 0;
    mutex_.lock();
    sleeping_ = false;
    errno = error;
    if (error != 0 && error != EINTR) fail_system("wait for channel events");
    return error == 0;
}

} // namespace ofishim::channel
