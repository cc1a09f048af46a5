#include "ofi/unexpected_messages.hpp"

#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

namespace ofishim {

UnexpectedMessages::UnexpectedMessages(fid_ep &endpoint, uint64_t caps, size_t usual_length)
    : endpoint_(endpoint), scratch_(usual_length)
{
    if ((caps & FI_MSG) == 0) add({.tagged = false});
    if ((caps & FI_TAGGED) == 0) add({});
    // By the lowest bit that is set, so that a tag has only one sink.
    for (uint64_t bit = 1; (caps & FI_TAGGED) != 0 && bit != 0; bit <<= 1)
        add({.tag = bit, .mask = bit | (bit - 1)});
    while (spares_.size() < CompletionQueue::entries_per_poll) {
        spares_.push_back(&add({}));
        spares_.back()->spare = true;
    }
    for (Sink &sink : sinks_) {
        if (!sink.spare) post(sink);
    }
}

UnexpectedMessages::Sink &UnexpectedMessages::add(Pattern pattern)
{
    Sink &sink = sinks_.emplace_back();
    sink.owner = this;
    sink.pattern = pattern;
    sink.finished = [](Posted &posted, int error, size_t /*length*/) {
        auto &done = static_cast<Sink &>(posted);
        done.owner->on_finished(done, error);
    };
    return sink;
}

bool UnexpectedMessages::post(Sink &sink) noexcept
{
    const auto &[tagged, tag, mask] = sink.pattern;
    const ssize_t code = tagged ? fi_trecv(&endpoint_, scratch_.data(), scratch_.size(), nullptr,
                                           FI_ADDR_UNSPEC, tag, ~mask, &sink)
                                : fi_recv(&endpoint_, scratch_.data(), scratch_.size(), nullptr,
                                          FI_ADDR_UNSPEC, &sink);
    sink.waiting = code == 0;
    return sink.waiting;
}

// It finishes either way, but takes no further message once this returns.
void UnexpectedMessages::cancel(Sink &sink) noexcept
{
    if (std::exchange(sink.waiting, false)) (void)fi_cancel(&endpoint_.fid, &sink);
}

void UnexpectedMessages::make_way_for(uint64_t tag) noexcept
{
    for (Sink &sink : sinks_) {
        if (sink.pattern.tagged && (tag & sink.pattern.mask) == sink.pattern.tag)
            return cancel(sink);
    }
}

void UnexpectedMessages::on_finished(Sink &sink, int error) noexcept
{
    const Pattern pattern = sink.pattern;
    // More of its kind may be waiting. The spares take those, and none stays posted.
    if (sink.spare) spares_.push_back(&sink);
    for (; error != FI_ECANCELED && !spares_.empty(); spares_.pop_back()) {
        Sink &spare = *spares_.back();
        spare.pattern = pattern;
        if (!post(spare)) break;
        cancel(spare);
    }
    if (!sink.spare) post(sink);
}

} // namespace ofishim
