// A passive endpoint, and the connection requests that it hands out.
#pragma once

#include "fake/domain.hpp"
#include "fake/port.hpp"

#include <rdma/fi_endpoint.h>

#include <list>

namespace fake {

class EventQueue;

// Checks the length of the data that goes with a connect, an accept or a reject.
std::string_view connection_data(const void *data, size_t length);
// Answers fi_getopt.
int give_option(const Profile &profile, int option, void *value, size_t *length);

class Listener final : public fid_pep, public Object, PortOwner {
public:
    using Handle = fid_pep;
    static constexpr size_t fid_class = FI_CLASS_PEP;

    Listener(Fabric &fabric, const fi_info &info, void *context);
    ~Listener() override;

    int bind(struct fid *other, uint64_t flags);
    int control(int command, void * /*argument*/) { return command == FI_BACKLOG ? 0 : -FI_ENOSYS; }

    // Ends the request behind an fi_info's handle, and gives its connection.
    static Link claim(struct fid *request);

    const Profile &profile;

private:
    struct Request : fid {
        Listener *listener;
        LinkId link;
    };

    static std::list<Request> &requests();
    int listen();
    void on_packet(LinkId link, Packet packet) override;
    void on_hangup(LinkId /*link*/) override {}
    void on_timer() override {}

    const Info info_;
    EventQueue *events_ = nullptr;
    std::string name_;
    Port port_;
};

} // namespace fake
