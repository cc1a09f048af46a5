#include "fake/listener.hpp"

#include "fake/events.hpp"
#include "fake/name.hpp"

#include <rdma/fi_cm.h>

#include <algorithm>
#include <sys/socket.h>

namespace fake {
namespace {

constexpr size_t max_connection_data = 55;
// FI_OPT_MAX_MSG_SIZE, FI_OPT_INJECT_RMA_SIZE and FI_OPT_EFA_EMULATED_*, which old headers lack.
constexpr int max_message_option = 12;
constexpr int write_inject_option = 18;
constexpr int emulated_read_option = -(0xefa << 16) + 1;
constexpr int emulated_write_option = -(0xefa << 16) + 2;

} // namespace

std::string_view connection_data(const void *data, size_t length)
{
    require(length <= max_connection_data, "connection data of %zu bytes is too long", length);
    return {static_cast<const char *>(data), length};
}

int give_option(const Profile &profile, int option, void *value, size_t *length)
{
    const auto give = [&](auto answer) {
        if (std::exchange(*length, sizeof answer) < sizeof answer) return -FI_ETOOSMALL;
        std::memcpy(value, &answer, sizeof answer);
        return 0;
    };
    if (option == FI_OPT_CM_DATA_SIZE && profile.type == FI_EP_MSG)
        return give(max_connection_data);
    if (option == max_message_option && profile.max_message != profile.max_transfer)
        return give(profile.max_message);
    if (option == write_inject_option && !profile.injects_writes) return give(size_t{0});
    if (option == emulated_read_option && profile.tells_emulation)
        return give(profile.emulates_reads);
    if (option == emulated_write_option && profile.tells_emulation)
        return give(profile.emulates_writes);
    return -FI_ENOPROTOOPT;
}

Listener::Listener(Fabric &fabric, const fi_info &info, void *context)
    : fid_pep{make_fid<Listener>(context), nullptr, nullptr}, Object("passive endpoint"),
      profile(fabric.profile), info_(copy_info(&info)), port_(*this)
{
    static fi_ops_ep calls = [] {
        auto table = blank_table<fi_ops_ep>();
        table.getopt = [](struct fid *handle, int, int option, void *value, size_t *length) {
            return give_option(object_of<Listener>(handle).profile, option, value, length);
        };
        return table;
    }();
    static fi_ops_cm connection_calls = [] {
        auto table = blank_table<fi_ops_cm>();
        table.getname = [](struct fid *handle, void *buffer, size_t *length) {
            auto &self = object_of<Listener>(handle);
            return fallible(self.profile.provider, "fi_getname",
                            [&] { return give_name(self.name_, buffer, length); });
        };
        table.listen = [](fid_pep *handle) {
            auto &self = object_of<Listener>(&handle->fid);
            return fallible(self.profile.provider, "fi_listen", [&] { return self.listen(); });
        };
        table.reject = [](fid_pep *, struct fid *request, const void *data, size_t length) {
            const Lock lock(state_lock());
            const std::string_view reason = connection_data(data, length);
            const Header header{.kind = Kind::reject, .payload_size = length};
            const std::string bytes =
                std::string(reinterpret_cast<const char *>(&header), sizeof header).append(reason);
            (void)send(claim(request).socket.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
            return 0;
        };
        return table;
    }();
    ops = &calls;
    cm = &connection_calls;
    use(fabric);
}

Listener::~Listener()
{
    port_.stop_thread();
    if (events_ != nullptr) events_->forget(&fid);
    std::erase_if(requests(), [&](const Request &request) { return request.listener == this; });
}

int Listener::bind(struct fid *other, uint64_t /*flags*/)
{
    events_ = &object_of<EventQueue>(other);
    use(*events_);
    return 0;
}

Link Listener::claim(struct fid *request)
{
    const auto found =
        std::ranges::find_if(requests(), [&](const Request &open) { return &open == request; });
    require(found != requests().end(),
            "a connection request was answered twice, or after its passive endpoint closed");
    Link link = found->listener->port_.release(found->link);
    requests().erase(found);
    return link;
}

std::list<Listener::Request> &Listener::requests()
{
    static auto *const open = new std::list<Request>;
    return *open;
}

int Listener::listen()
{
    require(events_ != nullptr, "fi_listen was called before an event queue was bound");
    name_ = claim_name(port_, profile, *info_);
    if (name_.empty()) return -FI_EADDRINUSE;
    port_.start_thread();
    return 0;
}

void Listener::on_packet(LinkId link, Packet packet)
{
    if (packet.kind != Kind::connect) return;
    Info info = copy_info(info_.get());
    replace_address(info->src_addr, info->src_addrlen, name_.data(), name_.size());
    replace_address(info->dest_addr, info->dest_addrlen, packet.payload.data(), packet.length);
    info->handle =
        &requests().emplace_back(Request{{FI_CLASS_CONNREQ, nullptr, nullptr}, this, link});
    events_->push({FI_CONNREQ, &fid, 0, packet.payload.substr(packet.length), std::move(info)});
}

} // namespace fake
