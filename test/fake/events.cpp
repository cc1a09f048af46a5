#include "fake/events.hpp"

namespace fake {

EventQueue::EventQueue(Fabric &fabric, const fi_eq_attr &attributes, void *context)
    : fid_eq{make_fid<EventQueue>(context), nullptr}, Object("event queue"),
      profile(fabric.profile), bell_(attributes.wait_obj)
{
    static fi_ops_eq calls = [] {
        auto table = blank_table<fi_ops_eq>();
        table.read = [](fid_eq *handle, uint32_t *kind, void *buffer, size_t length, uint64_t) {
            const Lock lock(state_lock());
            return object_of<EventQueue>(&handle->fid).read(*kind, buffer, length);
        };
        table.readerr = [](fid_eq *handle, fi_eq_err_entry *entry, uint64_t) {
            const Lock lock(state_lock());
            return object_of<EventQueue>(&handle->fid).read_error(*entry);
        };
        return table;
    }();
    ops = &calls;
    use(fabric);
}

bool EventQueue::try_wait()
{
    bell_.arm();
    return ready_.empty();
}

void EventQueue::push(Event event)
{
    ready_.push_back(std::move(event));
    bell_.ring();
}

void EventQueue::forget(const struct fid *source)
{
    std::erase_if(ready_, [&](const Event &event) { return event.source == source; });
}

ssize_t EventQueue::read(uint32_t &kind, void *buffer, size_t length)
{
    if (ready_.empty()) return -FI_EAGAIN;
    Event &event = ready_.front();
    if (event.error != 0) return -FI_EAVAIL;
    if (length < sizeof(fi_eq_cm_entry)) return -FI_ETOOSMALL;
    auto *entry = static_cast<fi_eq_cm_entry *>(buffer);
    kind = event.kind;
    entry->fid = event.source;
    entry->info = event.info.release();
    const size_t copied =
        event.data.copy(static_cast<char *>(buffer) + sizeof *entry, length - sizeof *entry);
    ready_.pop_front();
    return static_cast<ssize_t>(sizeof *entry + copied);
}

ssize_t EventQueue::read_error(fi_eq_err_entry &entry)
{
    require((entry.err_data_size == 0) == (entry.err_data == nullptr),
            "an error entry was not zeroed before fi_eq_readerr");
    if (ready_.empty() || ready_.front().error == 0) return -FI_EAGAIN;
    const Event event = std::move(ready_.front());
    ready_.pop_front();
    ++counters().error_events;
    entry.fid = event.source;
    entry.context = event.source->context;
    entry.err = entry.prov_errno = event.error;
    if (entry.err_data != nullptr) {
        entry.err_data_size =
            event.data.copy(static_cast<char *>(entry.err_data), entry.err_data_size);
    } else if (!event.data.empty()) {
        error_data_ = event.data;
        entry.err_data = error_data_.data();
        entry.err_data_size = error_data_.size();
    }
    return sizeof entry;
}

} // namespace fake
