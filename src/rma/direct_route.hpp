// The route to memory that is mapped here: loads and stores, under the owner's stripes for whatever
// must be atomic. A target applies its peers' batches the same way.
#pragma once

#include "rma/route.hpp"

namespace ofishim {
namespace direct {

void transfer(const Kernels &kernels, const Segment &segment, const Action &action,
              const Block &block);

template <class Word>
[[gnu::always_inline]] inline void update_word(std::byte *word, const Action &action,
                                               const Block &row) noexcept
{
    const auto before = load<Word>(word);
    const auto operand = load<Word>(row.local);
    if (action.op == OFISHIM_OP_SUM) {
        store(word, static_cast<Word>(before + operand));
    } else if (action.expected == nullptr || before == load<Word>(action.expected)) {
        store(word, operand);
    }
    store(row.results().local, before);
}

// Anything but a put or get. The caller holds the row's stripes.
[[gnu::always_inline]] inline void update_row(const Kernels &kernels, std::byte *remote,
                                              const Action &action, const Block &row) noexcept
{
    if (action.verb == Verb::atomic) {
        if (action.type == OFISHIM_INT64) return update_word<uint64_t>(remote, action, row);
        if (action.type == OFISHIM_INT32) return update_word<uint32_t>(remote, action, row);
        if (action.type == OFISHIM_INT16) return update_word<uint16_t>(remote, action, row);
        return update_word<uint8_t>(remote, action, row);
    }
    if (action.fetches()) move_bytes(row.results().local, remote, row.width);
    if (action.op == OFISHIM_OP_REPLACE) return move_bytes(remote, row.local, row.width);
    if (action.op == OFISHIM_OP_NONE) return;
    action.applier(kernels)(Places::spaced(remote, 0), Places::spaced(row.local, 0), row.width, 1,
                            action.scale);
}

// transfer() of one row. False, having done nothing, if it needs a stripe that is held, or several.
[[gnu::always_inline]] inline bool try_row(const Kernels &kernels, const Segment &segment,
                                           const Action &action, const Block &row) noexcept
{
    std::byte *remote = segment.mapped(row.remote);
    if (action.copies()) {
        const bool gets = action.verb == Verb::get;
        move_bytes(gets ? row.local : remote, gets ? remote : row.local, row.width);
        return true;
    }
    // An atomic's word is aligned, and so lies in the stripe of its first byte.
    return segment.stripes->try_under_one(
        row.remote, action.verb == Verb::atomic ? 1 : row.width,
        [ =, &kernels ]()
            __attribute__((always_inline)) { update_row(kernels, remote, action, row); });
}

} // namespace direct

class DirectRoute final : public Route {
public:
    explicit DirectRoute(const Kernels &kernels) noexcept : kernels_(kernels) {}

    RouteKind start(Operation &operation, Submission *submission) override;

private:
    const Kernels &kernels_;
};

} // namespace ofishim
