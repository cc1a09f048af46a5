#include "collective/receive_queue.hpp"

#include <utility>

namespace ofishim::collective {

void ReceiveQueue::post(Receive &receive) noexcept
{
    posted_ = &receive;
    while (posted_ != nullptr && taken_ < early_.size()) {
        const size_t length = load<wire::Record>(&early_[taken_]).length;
        apply({&early_[taken_], length});
        taken_ += length;
    }
    if (taken_ != early_.size()) return;
    early_.clear();
    taken_ = 0;
}

void ReceiveQueue::deliver(wire::Bytes record)
{
    if (posted_ != nullptr) return apply(record);
    early_.erase(early_.begin(), early_.begin() + static_cast<ptrdiff_t>(std::exchange(taken_, 0)));
    early_.insert(early_.end(), record.begin(), record.end());
    used_ = true;
}

void ReceiveQueue::trim() noexcept
{
    constexpr size_t always_kept = 4096;
    if (!std::exchange(used_, false) && early_.empty() && early_.capacity() > always_kept)
        early_ = std::vector<std::byte>();
}

void ReceiveQueue::apply(wire::Bytes record) noexcept
{
    Receive &receive = *posted_;
    const Call call = load<DataRecord>(record.data()).call;
    const wire::Bytes data = record.subspan(sizeof(DataRecord));
    const size_t element =
        receive.reducer == nullptr ? 1 : size_of(static_cast<ofishim_type>(receive.call.type));
    if (call != receive.call || data.size() > receive.rest.size() || data.size() % element != 0) {
        receive.other_call = call;
    } else if (receive.reducer != nullptr) {
        receive.reducer(Places::spaced(receive.rest.data(), 0), Places::spaced(data.data(), 0),
                        data.size(), 1, nullptr);
    } else {
        copy_bytes(data, receive.rest.data());
    }
    if (!receive.other_call) receive.rest = receive.rest.subspan(data.size());
    receive.done = receive.other_call || receive.rest.empty();
    if (receive.done) posted_ = nullptr;
}

} // namespace ofishim::collective
