#include "runtime/context.hpp"

#include "channel/manager.hpp"
#include "runtime/statistics.hpp"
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

const char *or_empty(const char *text)
{
    return text == nullptr ? "" : text;
}

} // namespace

Context::Context(const Group &group, Settings settings)
    : group_(group), settings_(std::move(settings)), log_{settings_.log_level, group.rank()},
      library_(load_library(settings_.library)), local_ranks_(group.rank(), settings_.timeout, log_)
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
        const Log log{settings.log_level};
        for (const std::string &warning : settings.warnings) {
            if (group.rank() == 0) log(OFISHIM_LOG_WARN, "%s", warning.c_str());
        }
        require_statistics_writable(settings, group);
        context = std::make_unique<Context>(group, std::move(settings));
        hello = hello_for(context->settings_);
        hellos = group.room<Hello>();
    });
    group.gather(hello, hellos);

    LocalRanks::Card card{};
    std::vector<Contact> contacts;
    group.together([&] {
        const JobLayout &layout = context->layout_.emplace(hellos, group.rank());
        if (layout.neighbour_count != 0 && context->settings_.shared_memory) {
            card = context->local_ranks_.start_sharing();
        }
        contacts = group.room<Contact>();
    });
    context->agreement_ = negotiate(context->library_, context->settings_,
                                    context->layout_->placement, group, context->log_);
    const AddressBook book(group, context->agreement_, card, std::move(contacts));
    group.together([&] { context->connect(hellos, book); });
    context->group_.progress_with(*context->thread_);
    context->announce();
    return context;
}

void Context::connect(const std::vector<Hello> &hellos, const AddressBook &book)
{
    std::vector<Address> addresses;
    addresses.reserve(hellos.size());
    for (size_t peer = 0; peer < hellos.size(); ++peer) {
        addresses.push_back(book.address(peer, hellos[peer].token));
    }
    Endpoint &endpoint = *agreement_.endpoint;
    Endpoint *atomics = agreement_.atomics_endpoint ? agreement_.atomics_endpoint.get() : &endpoint;
    Transport &transport = transport_.emplace(
        endpoint, settings_.native_atomics ? atomics : nullptr, std::move(addresses), rank(),
        TransportOptions{endpoint.traits().batch_size, settings_.timeout, settings_.open_membership,
                         settings_.progress_thread, log_});
    const int own_host = layout_->hosts[static_cast<size_t>(rank())];
    for (size_t index = 0; index < hellos.size(); ++index) {
        Peer &peer = *transport.peers().member(static_cast<int>(index));
        peer.host = layout_->hosts[index];
        if (peer.host == own_host && peer.number != rank())
            local_ranks_.attach(peer.number, book.card(index));
    }

    engine_.emplace(transport, local_ranks_, settings_.stats);
    messenger_ = std::make_unique<tagged::Messenger>(transport);
    heap_.emplace(transport, local_ranks_, layout_->neighbour_count + 1);
    address_space_.emplace(*engine_, directory_, nullptr);
    imports_.emplace(services());
    transport.start();
    thread_.emplace(transport.progress(), settings_.progress_thread);
}

void Context::announce() const
{
    const ofishim_info facts = info();
    log_(
        rank() == 0 ? OFISHIM_LOG_INFO : OFISHIM_LOG_DEBUG,
        "libfabric %u.%u from %s; provider %s on %s; rma %s, tagged %s, atomics %s; %d ranks on %d "
        "hosts; shared memory %s; %s kernels",
        FI_MAJOR(facts.library_version), FI_MINOR(facts.library_version), facts.library_path,
        facts.provider, facts.domain, name_of(facts.rma), name_of(facts.tagged),
        name_of(facts.atomics), facts.size, facts.host_count,
        settings_.shared_memory ? "on" : "off", engine_->kernels().name);
}

void Context::finish()
{
    const DeferredFailure quiet([&] { group_.together([&] { engine_->flusher().flush_all(); }); });
    const DeferredFailure parted([&] { disconnect_all(*transport_); });
    report_statistics(*this, !quiet.failed());
    quiet.raise();
    parted.raise();
}

Context::~Context()
{
    thread_.reset();
    // The provider lets go of every buffer before any is freed.
    if (agreement_.atomics_endpoint) agreement_.atomics_endpoint->shut_down();
    if (agreement_.endpoint) agreement_.endpoint->shut_down();
}

ofishim_info Context::info() const noexcept
{
    const fi_info &offer = agreement_.endpoint->info();
    const Traits &traits = agreement_.endpoint->traits();
    const auto timeout = std::chrono::ceil<std::chrono::milliseconds>(settings_.timeout).count();
    return {
        .struct_size = sizeof(ofishim_info),
        .library_path = library_.path.c_str(),
        .provider = or_empty(offer.fabric_attr->prov_name),
        .fabric = or_empty(offer.fabric_attr->name),
        .domain = or_empty(offer.domain_attr->name),
        .max_transfer = traits.max_transfer,
        .batch_size = traits.batch_size,
        .queue_depth = traits.send_depth,
        .candidate_count = agreement_.candidates.size(),
        .timeout_ms = timeout == 0 ? OFISHIM_FOREVER : timeout,
        .library_version = library_.version,
        .rank = rank(),
        .size = group_.size(),
        .host_count = layout_->host_count,
        .endpoint_count = agreement_.atomics_endpoint ? 2 : 1,
        .rma = support(traits.rma),
        .tagged = support(traits.tagged),
        .atomics = support(settings_.native_atomics),
        .channels = agreement_.channels ? OFISHIM_SUPPORT_NATIVE : OFISHIM_SUPPORT_ABSENT,
        .progress = settings_.progress_thread ? OFISHIM_PROGRESS_THREAD : OFISHIM_PROGRESS_MANUAL,
        .shared_memory = settings_.shared_memory ? OFISHIM_SWITCH_ON : OFISHIM_SWITCH_OFF,
        .reserved = 0,
    };
}

channel::Manager &Context::channels()
{
    const Lock lock(channels_mutex_);
    if (channels_) return *channels_;
    const fi_info &offer = agreement_.endpoint->info();
    if (!settings_.open_membership) {
        fail(OFISHIM_ERR_UNSUPPORTED, "channels need a context with open_membership on");
    }
    if (!agreement_.channels) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "%s has no channels: require them in the options, or choose tcp or verbs",
             offer.fabric_attr->prov_name);
    }
    channels_ = std::make_unique<channel::Manager>(library_, offer, settings_, log_);
    return *channels_;
}

channel::Manager *Context::channels_if_made()
{
    const Lock lock(channels_mutex_);
    return channels_.get();
}

Group Context::with_progress(Group group) noexcept
{
    group.progress_with(*thread_);
    return group;
}

int Context::add_peer(Address address)
{
    if (!settings_.open_membership) {
        fail(OFISHIM_ERR_UNSUPPORTED,
             "this context has fixed membership: open it with open_membership on");
    }
    const ProgressGuard guard(transport_->mutex());
    Peer &peer = transport_->peers().add(std::move(address));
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
        await_delivery(lock, transport_->sender(), peers.at(number));
    });
    const ProgressLock lock(transport_->progress());
    Peer &peer = peers.at(number);
    imports_->forget_all(peer);
    peer.removed = true;
    engine_->flusher().unsettle(peer);
    messenger_->forget(peer);
    flushed.raise();
}

} // namespace ofishim
