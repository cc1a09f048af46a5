// An event queue, which tells of connections.
#pragma once

#include "fake/bell.hpp"
#include "fake/domain.hpp"

#include <deque>
#include <string>

namespace fake {

struct Event {
    uint32_t kind;
    fid *source;
    int error = 0;
    std::string data{};
    Info info{}; // Of a connection request.
};

class EventQueue : public fid_eq, public Object {
public:
    using Handle = fid_eq;
    static constexpr size_t fid_class = FI_CLASS_EQ;

    EventQueue(Fabric &fabric, const fi_eq_attr &attributes, void *context);

    int control(int command, void *argument) { return bell_.control(command, argument); }
    bool try_wait();
    void push(Event event);
    void forget(const struct fid *source);

    const Profile &profile;

private:
    ssize_t read(uint32_t &kind, void *buffer, size_t length);
    ssize_t read_error(fi_eq_err_entry &entry);

    Bell bell_;
    std::deque<Event> ready_;
    std::string error_data_;
};

} // namespace fake
