#include "fake/queue.hpp"

#include "fake/endpoint.hpp"

#include <algorithm>

namespace fake {
namespace {

constexpr size_t default_capacity = 1024;

size_t entry_size(fi_cq_format format)
{
    if (format == FI_CQ_FORMAT_TAGGED) return sizeof(fi_cq_tagged_entry);
    if (format == FI_CQ_FORMAT_DATA) return sizeof(fi_cq_data_entry);
    return format == FI_CQ_FORMAT_MSG ? sizeof(fi_cq_msg_entry) : sizeof(fi_cq_entry);
}

// Only a receive has a length and a tag to tell.
fi_cq_tagged_entry entry_for(const Operation &operation)
{
    const Packet &request = operation.request;
    fi_cq_tagged_entry entry{};
    entry.op_context = operation.context;
    entry.flags = needed_caps(request);
    if (request.kind == Kind::receive) {
        entry.len = operation.answer.size();
        entry.tag = request.tag;
    }
    return entry;
}

} // namespace

CompletionQueue::CompletionQueue(Domain &domain, const fi_cq_attr &attributes, void *context)
    : fid_cq{make_fid<CompletionQueue>(context), nullptr}, Object("completion queue"),
      profile(domain.profile), bell(attributes.wait_obj), domain_(domain),
      capacity_(attributes.size != 0 ? attributes.size : default_capacity),
      entry_size_(entry_size(attributes.format))
{
    static fi_ops_cq calls = [] {
        auto table = blank_table<fi_ops_cq>();
        table.read = [](fid_cq *handle, void *entries, size_t count) {
            auto &queue = object_of<CompletionQueue>(&handle->fid);
            const DataCall call(queue.domain_);
            const Lock lock(state_lock());
            return queue.read(entries, count);
        };
        table.readerr = [](fid_cq *handle, fi_cq_err_entry *entry, uint64_t /*flags*/) {
            auto &queue = object_of<CompletionQueue>(&handle->fid);
            const DataCall call(queue.domain_);
            const Lock lock(state_lock());
            return queue.read_error(*entry);
        };
        table.strerror = [](fid_cq *, int error, const void *, char *, size_t) {
            return fi_strerror(error);
        };
        return table;
    }();
    ops = &calls;
    use(domain);
}

bool CompletionQueue::try_wait()
{
    bell.arm();
    return ready_.empty() && std::ranges::none_of(endpoints_, &Endpoint::awaits_polling);
}

void CompletionQueue::attach(Endpoint &endpoint)
{
    require(&endpoint.domain == &domain_, "an endpoint was bound to another domain's queue");
    endpoints_.push_back(&endpoint);
}

void CompletionQueue::detach(Endpoint &endpoint)
{
    std::erase(endpoints_, &endpoint);
    std::erase_if(ready_, [&](const OperationPtr &done) { return done->owner == &endpoint; });
}

void CompletionQueue::push(OperationPtr operation)
{
    require(!profile.hardware || ready_.size() < capacity_,
            "a completion queue of %zu entries overflowed", capacity_);
    ready_.push_back(std::move(operation));
    // The first entry stays, since a reader may have been told that it is an error.
    if (profile.type == FI_EP_RDM && ready_.size() > 1) {
        const size_t first = ready_.front()->error != 0 ? 1 : 0;
        std::swap(ready_.back(), ready_[first + random_below(ready_.size() - first)]);
    }
    bell.ring();
}

ssize_t CompletionQueue::read(void *entries, size_t count)
{
    for (Endpoint *endpoint : endpoints_) endpoint->progress();
    if (ready_.empty()) return -FI_EAGAIN;
    if (ready_.front()->error != 0) return -FI_EAVAIL;
    size_t filled = 0;
    for (; filled < count && !ready_.empty() && ready_.front()->error == 0; ++filled) {
        const fi_cq_tagged_entry entry = entry_for(*take());
        std::memcpy(static_cast<char *>(entries) + filled * entry_size_, &entry, entry_size_);
    }
    return static_cast<ssize_t>(filled);
}

ssize_t CompletionQueue::read_error(fi_cq_err_entry &entry)
{
    static char provider_data = 0;
    require(entry.err_data != &provider_data && (entry.err_data_size == 0) == !entry.err_data,
            "an error entry was not zeroed before fi_cq_readerr");
    if (ready_.empty() || ready_.front()->error == 0) return -FI_EAGAIN;
    const OperationPtr failed = take();
    const fi_cq_tagged_entry head = entry_for(*failed);
    std::memcpy(&entry, &head, sizeof head);
    entry.olen = failed->lost;
    entry.err = entry.prov_errno = failed->error;
    if (entry.err_data == nullptr) entry.err_data = &provider_data;
    entry.err_data_size = 1;
    return 1;
}

OperationPtr CompletionQueue::take()
{
    OperationPtr operation = std::move(ready_.front());
    ready_.pop_front();
    operation->owner->retire(*operation);
    return operation;
}

} // namespace fake
