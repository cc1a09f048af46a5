#include "runtime/context.hpp"

#include "base/process_descriptors.hpp"
#include "base/scope.hpp"
#include "channel/manager.hpp"
#include "collective/team.hpp"
#include "runtime/statistics.hpp"
#include "runtime/watchdog.hpp"
#include "tagged/messenger.hpp"
#include "transport/disconnect.hpp"

namespace ofishim {
namespace {

ofishim_support support(bool native)
{
    return native ? OFISHIM_SUPPORT_NATIVE : OFISHIM_SUPPORT_EMULATED;
}

const char *name_of(ofishim_support support)
{
    constexpr std::array names{"absent", "emulated", "native"};
    return names[support];
}

} // namespace

Context::Context(const Group &group, Settings settings)
    : group_(with_progress(group)),
      settings_(std::move(settings)), log_{settings_.log_level,
                                           group.is_implied() ? Log::no_group : group.rank()},
      status_(group)
{
}

std::unique_ptr<Context> Context::open(const Group &group,
                                       const std::function<ofishim_options()> &read_options)
{
    std::unique_ptr<Context> context;
    Hello hello{};
    std::vector<Hello> hellos;
    group.together([&] {
        Settings settings = read_settings(read_options());
        settings.device_access = device::wants_provider_access(settings.device);
        if (!settings.stats_path.empty())
            StatisticsFile::require_writable(settings.stats_path, group);
        context = std::make_unique<Context>(group, std::move(settings));
        hello = start_bootstrap(group, context->settings_, hellos);
    });
    // The all-gathers may open a connection of the MPI's to each peer, and the provider another.
    make_room_for_descriptors(2 * static_cast<size_t>(group.size()));
    const Group &shown = context->group_; // Its waits show in the status.
    shown.gather(hello, hellos);

    std::vector<Address> addresses;
    if (!context->share_memory(hellos)) {
        shown.together([&] { context->library_ = &load_library(context->settings_.library); });
        context->agreement_ = negotiate(*context->library_, context->settings_,
                                        context->layout_->placement, shown, context->log_);
        addresses = exchange_addresses(shown, context->agreement_, hellos);
    }
    shown.together([&] {
        context->connect(context->library_ != nullptr ? std::move(addresses)
                                                      : unreachable_addresses(hellos));
    });
    context->is_open_ = true;
    context->announce();
    return context;
}

FileServer::Address Context::join_host(uint64_t token, std::optional<LocalRanks::Founder> founder)
{
    const JobLayout &layout = *layout_;
    const LocalRanks::Identity identity{
        rank(),
        static_cast<size_t>(layout.placement.host_rank),
        settings_.shared_memory ? static_cast<size_t>(layout.neighbour_count) + 1 : 1,
        layout.host_names[static_cast<size_t>(layout.placement.host)].c_str(),
        token,
        settings_.open_membership && settings_.shared_memory,
        layout.rail_map ? layout.rail_map->most_origins() : 0};
    return local_ranks_.emplace(identity, founder, settings_.timeout, log_, status()).address();
}

// Collective. True if shared memory is all that the job needs.
bool Context::share_memory(const std::vector<Hello> &hellos)
{
    const uint64_t token = hellos[static_cast<size_t>(rank())].token;
    FileServer::Address server{};
    std::vector<FileServer::Address> servers;
    std::vector<uint8_t> attached;
    group_.together_and_gather<FileServer::Address>([&] {
        const JobLayout &layout = layout_.emplace(hellos, rank());
        set_name(status().job, layout.job);
        status().host_count = layout.host_count;
        servers = group_.room<FileServer::Address>();
        attached = group_.room<uint8_t>();
        hosts_sharing_.resize(static_cast<size_t>(layout.host_count), true);
        if (layout.founder == rank() || !settings_.shared_memory) server = join_host(token, {});
        return std::pair(&server, &servers);
    });
    group_.together_and_gather<FileServer::Address>([&] {
        if (const int founder = layout_->founder; !local_ranks_)
            server = join_host(token, {{founder, servers[static_cast<size_t>(founder)]}});
        return std::pair(&server, &servers);
    });

    uint8_t attached_all = 1;
    const std::vector<int> &hosts = layout_->hosts;
    const auto own = static_cast<size_t>(rank());
    for (size_t other = 0, place = 0; other < hosts.size(); ++other) {
        if (hosts[other] != hosts[own]) continue;
        if (other != own && !local_ranks_->attach(static_cast<int>(other), place, servers[other]))
            attached_all = 0;
        ++place;
    }
    if (layout_->needs_provider && !layout_->rail_map) return false;
    group_.gather(attached_all, attached);
    for (size_t other = 0; other < hosts.size(); ++other) {
        if (attached[other] == 0) hosts_sharing_[static_cast<size_t>(hosts[other])] = false;
    }
    if (layout_->wants_rails(true, true) && std::ranges::count(attached, 0) == 0)
        layout_->placement.scale.peers = layout_->rail_map->most_connections();
    return !layout_->needs_provider && hosts_sharing_.front();
}

void Context::connect(std::vector<Address> addresses)
{
    Endpoints endpoints{agreement_.endpoint.get(), nullptr, {}, [this](const Peer &peer) {
                            return local_ranks_->meet(peer.number, peer.address.token);
                        }};
    if (settings_.native_atomics)
        endpoints.atomics =
            agreement_.atomics_endpoint ? agreement_.atomics_endpoint.get() : endpoints.endpoint;
    if (library_ == nullptr || local_ranks_->is_sharing())
        endpoints.inbox = local_ranks_->own_inbox();
    if (library_ != nullptr) provider_ = {*library_, agreement_};
    Transport &transport = transport_.emplace(
        endpoints, std::move(addresses), rank(),
        TransportOptions{settings_.timeout, settings_.open_membership, settings_.progress_thread,
                         log_, status(), agreement_.pin_reserve});

    for (int number = 0; number < group_.size(); ++number) {
        Peer &peer = *transport.peers().member(number);
        peer.host = layout_->hosts[static_cast<size_t>(number)];
        peer.host_name = layout_->host_names[static_cast<size_t>(peer.host)].c_str();
        // A rank reaches itself through the provider, if there is one, and so can test it.
        if (transport.shm_endpoint() == nullptr || (number == rank() && library_ != nullptr))
            continue;
        if (const Inbox inbox = local_ranks_->inbox(number); inbox.flags != nullptr)
            transport.shm_endpoint()->connect(peer, inbox);
    }

    lay_rails();

    heap_.emplace(transport, *local_ranks_, layout_->neighbour_count + 1);
    engine_.emplace(transport, *local_ranks_, *heap_, settings_);
    messenger_ =
        std::make_unique<tagged::Messenger>(transport, engine_->counters(), engine_->devices());
    watchdog_ = std::make_unique<Watchdog>(
        transport, status(), Watchdog::Options{settings_.long_wait, layout_->all_have_threads});
    teams_ = std::make_unique<collective::TeamServices>(transport, *heap_, *local_ranks_,
                                                        engine_->kernels(), engine_->counters());
    address_space_.emplace(*engine_, directory_, nullptr);
    imports_.emplace(services());
    transport.start();
    thread_.emplace(transport.progress(), settings_.progress_thread);
    if (settings_.stats || layout_->wants_summary)
        statistics_ = std::make_unique<Statistics>(*this);
}

void Context::lay_rails()
{
    const Traits &traits = transport_->traits();
    if (!layout_->wants_rails(traits.connects, traits.rdma()) ||
        traits.batch_size > Ring::longest_message)
        return;
    const RailMap &map = *layout_->rail_map;
    transport_->use_rails(map, hosts_sharing_);
    if (hosts_sharing_[static_cast<size_t>(layout_->placement.host)])
        local_ranks_->combine_with(map.own_host());
}

void Context::announce()
{
    const ofishim_log_level level = rank() == 0 ? OFISHIM_LOG_INFO : OFISHIM_LOG_DEBUG;
    if (library_ == nullptr) {
        return log_(
            level,
            "%d ranks on one host, through shared memory: libfabric is not needed; %s kernels",
            group_.size(), engine_->kernels().name);
    }
    const ofishim_info facts = info();
    log_(
        level,
        "libfabric %u.%u from %s; provider %s on %s; rma %s, tagged %s, atomics %s; %d ranks on %d "
        "hosts; shared memory %s; rails %s; %s kernels",
        FI_MAJOR(facts.library_version), FI_MINOR(facts.library_version), facts.library_path,
        facts.provider, facts.domain, name_of(facts.rma), name_of(facts.tagged),
        name_of(facts.atomics), facts.size, facts.host_count,
        settings_.shared_memory ? "on" : "off", transport_->rails() != nullptr ? "on" : "off",
        engine_->kernels().name);
}

void Context::finish()
{
    teams_->dispatcher.begin_closing();
    const DeferredFailure quiet([&] {
        group_.together([&] {
            engine_->devices().close_imports(); // Before their owners free them.
            engine_->flusher().flush_all();
        });
    });
    const DeferredFailure parted([&] { disconnect_all(*transport_); });
    if (statistics_) statistics_->finish(!quiet.failed());
    teams_->dispatcher.await_delivery();
    if (Rails *rails = transport_->rails(); rails != nullptr && !quiet.failed()) {
        ProgressLock lock(transport_->progress());
        rails->await_neighbours(lock);
    }
    quiet.raise();
    parted.raise();
}

void Context::save_statistics()
{
    if (statistics_) statistics_->save();
}

Context::~Context()
{
    statistics_.reset();
    thread_.reset();
    // The provider lets go of every buffer before any is freed.
    if (agreement_.atomics_endpoint) agreement_.atomics_endpoint->shut_down();
    if (agreement_.endpoint) agreement_.endpoint->shut_down();
}

ofishim_job_info Context::job_info() const noexcept
{
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(settings_.timeout).count();
    return {
        .struct_size = sizeof(ofishim_job_info),
        .provider = provider_.provider.c_str(),
        .timeout_ms = timeout == 0 ? OFISHIM_FOREVER : timeout,
        .rank = rank(),
        .size = group_.size(),
        .host_count = layout_->host_count,
        .progress = settings_.progress_thread ? OFISHIM_PROGRESS_THREAD : OFISHIM_PROGRESS_MANUAL,
    };
}

const ProviderReport &Context::available_provider()
{
    if (library_ != nullptr) return provider_;
    const Lock lock(survey_mutex_);
    if (!survey_) survey_ = ProviderReport::survey(settings_, layout_->placement, log_);
    return *survey_;
}

ofishim_info Context::info()
{
    const ProviderReport &report = available_provider();
    const ofishim_job_info job = job_info();
    return {
        .struct_size = sizeof(ofishim_info),
        .library_path = report.library_path.c_str(),
        .provider = report.provider.c_str(),
        .fabric = report.fabric.c_str(),
        .domain = report.domain.c_str(),
        .max_transfer = report.traits.max_transfer,
        .batch_size = transport_->traits().batch_size,
        .queue_depth = report.traits.send_depth,
        .candidate_count = report.candidates.size(),
        .timeout_ms = job.timeout_ms,
        .library_version = report.library_version,
        .rank = job.rank,
        .size = job.size,
        .host_count = job.host_count,
        .endpoint_count = report.endpoint_count,
        .rma = support(report.traits.rma),
        .tagged = support(report.traits.tagged),
        .atomics = support(settings_.native_atomics),
        .channels = report.channels ? OFISHIM_SUPPORT_NATIVE : OFISHIM_SUPPORT_ABSENT,
        .progress = job.progress,
        .shared_memory = settings_.shared_memory ? OFISHIM_SWITCH_ON : OFISHIM_SWITCH_OFF,
        .reserved = 0,
    };
}

channel::Manager &Context::channels()
{
    const Lock lock(channels_mutex_);
    if (channels_) return *channels_;
    if (!settings_.open_membership) {
        fail(OFISHIM_ERR_UNSUPPORTED, "channels need a context with open_membership on");
    }
    const fi_info &offer = agreement_.endpoint->info();
    if (!agreement_.channels) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "%s has no channels: require them in the options, or choose %s",
             offer.fabric_attr->prov_name, providers_with_channels);
    }
    channels_ = std::make_unique<channel::Manager>(*library_, offer, settings_, log_,
                                                   engine_->counters(), devices(), status());
    return *channels_;
}

channel::Manager *Context::channels_if_made()
{
    const Lock lock(channels_mutex_);
    return channels_.get();
}

Group Context::with_progress(Group group) noexcept
{
    group.gather_through([this](const auto &...arguments) { return allgather(arguments...); });
    return group;
}

// The caller's all-gather is a wait like any other: peers are served meanwhile, and it shows in the
// rank's status and statistics.
int Context::allgather(const ofishim_group &members, const void *mine, void *all, size_t length)
{
    const ShownWait shown(status(), {Call::allgather});
    if (!is_open_) return members.allgather(members.user, mine, all, length);
    OperationCounters::Sample sample(engine_->counters(), Call::allgather);
    sample.add(length);
    thread_->begin();
    const ScopeExit end([this] {
        status().note_synchronisation();
        thread_->end();
    });
    return members.allgather(members.user, mine, all, length);
}

int Context::add_peer(Address address)
{
    if (!settings_.open_membership) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "this context has fixed membership: open it with open_membership on");
    }
    const ProgressGuard guard(transport_->mutex());
    Peer &peer = transport_->add_peer(std::move(address));
    peer.removed = false;
    return peer.number;
}

void Context::remove_peer(int number)
{
    PeerTable &peers = transport_->peers();
    if (peers.member(number) != nullptr) {
        fail(OFISHIM_ERR_ARGUMENT, "peer %d is a rank of the group, and cannot be removed", number);
    }
    const DeferredFailure flushed([&] {
        engine_->flusher().flush_peer(number);
        ProgressLock lock(transport_->progress());
        await_delivery(lock, *transport_, peers.at(number));
    });
    const ProgressLock lock(transport_->progress());
    Peer &peer = peers.at(number);
    imports_->forget_all(peer);
    peer.removed = true;
    transport_->events().stop_monitoring(peer);
    engine_->flusher().unsettle(peer);
    messenger_->forget(peer);
    flushed.raise();
}

} // namespace ofishim
