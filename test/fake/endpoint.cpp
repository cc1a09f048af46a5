#include "fake/endpoint.hpp"

#include "fake/events.hpp"
#include "fake/listener.hpp"
#include "fake/name.hpp"
#include "fake/queue.hpp"

namespace fake {

Endpoint::Endpoint(Domain &owner, const fi_info &offer, void *context)
    : fid_ep{}, Object("endpoint"), domain(owner), profile(owner.profile), info(copy_info(&offer)),
      port_(*this)
{
    constexpr uint64_t both = FI_RMA | FI_ATOMIC;
    require((info->caps & (both | FI_MSG | FI_TAGGED) & ~profile.caps) == 0 &&
                !(profile.split_atomics && (info->caps & both) == both) &&
                info->ep_attr->type == profile.type && info->tx_attr->size <= profile.depth &&
                info->rx_attr->size <= profile.depth,
            "an endpoint was opened with more than fi_getinfo offered");
    fid = make_fid<Endpoint>(context);
    install_calls();
    unplugged_ = std::ranges::count(listed_in("TEST_FAKE_UNPLUGGED"), info->domain_attr->name) != 0;
    if (info->handle != nullptr) {
        connection_ = port_.adopt(Listener::claim(info->handle));
        name.assign(static_cast<const char *>(info->src_addr), info->src_addrlen);
        peer_name.assign(static_cast<const char *>(info->dest_addr), info->dest_addrlen);
    }
    use(domain);
    domain.endpoints.push_back(this);
}

Endpoint::~Endpoint()
{
    // Nobody may pump the port once its thread is told to stop.
    for (CompletionQueue *queue : {send_queue_, receive_queue_}) {
        if (queue != nullptr) queue->detach(*this);
    }
    if (events_ != nullptr) events_->forget(&fid);
    std::erase(domain.endpoints, this);
    port_.stop_thread();
}

int Endpoint::bind(struct fid *other, uint64_t flags)
{
    require(state_ == State::opened, "an endpoint was bound after fi_enable");
    if (other->fclass == FI_CLASS_AV) {
        addresses_ = &object_of<AddressVector>(other);
        use(*addresses_);
    } else if (other->fclass == FI_CLASS_EQ) {
        events_ = &object_of<EventQueue>(other);
        use(*events_);
    } else {
        auto &queue = object_of<CompletionQueue>(other);
        require((flags & (FI_TRANSMIT | FI_RECV)) != 0, "a queue was bound to neither direction");
        use(queue);
        if (&queue != send_queue_ && &queue != receive_queue_) queue.attach(*this);
        if (!profile.hardware) queue.bell.follow(port_.descriptor());
        if ((flags & FI_RECV) != 0) receive_queue_ = &queue;
        if ((flags & FI_TRANSMIT) != 0) {
            send_queue_ = &queue;
            selective_sends_ = (flags & FI_SELECTIVE_COMPLETION) != 0;
        }
    }
    return 0;
}

int Endpoint::control(int command, void * /*argument*/)
{
    return command == FI_ENABLE ? enable() : -FI_ENOSYS;
}

int Endpoint::enable()
{
    if (is_enabled()) return 0;
    require(send_queue_ != nullptr && (receive_queue_ != nullptr || (info->caps & FI_RECV) == 0),
            "an endpoint was enabled without its completion queues");
    require(profile.type == FI_EP_MSG ? events_ != nullptr : addresses_ != nullptr,
            "an endpoint was enabled without its address vector or event queue");
    if (name.empty()) name = claim_name(port_, profile, *info);
    if (name.empty()) return -FI_EADDRINUSE;
    if (profile.hardware) port_.start_thread();
    state_ = State::enabled;
    return 0;
}

int Endpoint::connect(const void *address, std::string_view data)
{
    if (const int error = enable(); error != 0) return error;
    require(profile.type == FI_EP_MSG && peer_name.empty(), "this endpoint cannot connect");
    peer_name.assign(static_cast<const char *>(address), name.size());
    state_ = State::connecting;
    connection_ = port_.connect(label_of(profile, peer_name));
    port_.send(connection_, {.kind = Kind::connect, .length = name.size()},
               name + std::string(data));
    if (connection_ == no_link) disconnect(FI_ECONNREFUSED, "");
    return 0;
}

int Endpoint::accept(std::string_view data)
{
    if (const int error = enable(); error != 0) return error;
    require(info->handle != nullptr && state_ == State::enabled, "this endpoint cannot accept");
    if (connection_ == no_link) {
        disconnect(FI_ECONNREFUSED, "");
        return 0;
    }
    port_.send(connection_, {.kind = Kind::accept}, data);
    state_ = State::connected;
    events_->push({FI_CONNECTED, &fid});
    return 0;
}

void Endpoint::shut_down()
{
    if (state_ == State::connected || state_ == State::connecting) disconnect(0, "");
}

void Endpoint::disconnect(int error, std::string data)
{
    state_ = State::disconnected;
    (void)port_.release(connection_);
    fail_operations(connection_, FI_ECANCELED);
    for (OperationPtr &receive : std::exchange(receives_, {}))
        finish(std::move(receive), FI_ECANCELED);
    events_->push({FI_SHUTDOWN, &fid, error, std::move(data)});
}

void Endpoint::progress()
{
    if (!is_enabled()) return;
    match_events_ = 0;
    transmit();
    port_.pump();
    for (; !for_software_.empty(); for_software_.pop_front())
        serve(std::move(for_software_.front()));
}

void Endpoint::on_packet(LinkId link, Packet packet)
{
    if (state_ == State::disconnected || unplugged_) return;
    if (packet.kind == Kind::answer) {
        auto node = unanswered_.extract(packet.id);
        node.mapped()->answer = std::move(packet.payload);
        finish(std::move(node.mapped()), packet.error);
    } else if (packet.kind == Kind::accept) {
        state_ = State::connected;
        events_->push({FI_CONNECTED, &fid, 0, std::move(packet.payload)});
    } else if (packet.kind == Kind::reject) {
        disconnect(FI_ECONNREFUSED, std::move(packet.payload));
    } else if (packet.kind == Kind::send) {
        take_message({link, std::move(packet)});
    } else if (is_atomic(packet.kind) && profile.hardware && !profile.hardware_atomics) {
        for_software_.push_back({link, std::move(packet)});
        send_queue_->bell.ring();
        if (receive_queue_ != nullptr) receive_queue_->bell.ring();
    } else {
        serve({link, std::move(packet)});
    }
}

void Endpoint::on_hangup(LinkId link)
{
    if (link != connection_) {
        std::erase_if(links_, [&](const auto &entry) { return entry.second == link; });
        if (profile.dead_peer != DeadPeer::silence) fail_operations(link, FI_ECONNABORTED);
    } else if (state_ == State::enabled) {
        connection_ = no_link; // The caller left before it was accepted.
    } else {
        disconnect(state_ == State::connected ? 0 : FI_ECONNREFUSED, "");
    }
}

} // namespace fake
