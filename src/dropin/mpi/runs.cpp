#include "dropin/mpi/runs.hpp"

namespace ofishim::mpi {

namespace {

// Copying it whole would wait for its members' stores, which are narrower.
[[gnu::always_inline]] inline void append(std::vector<ofishim_run> &list, const ofishim_run &run)
{
    ofishim_run &added = list.emplace_back();
    added.offset = run.offset;
    added.length = run.length;
    added.count = run.count;
    added.stride = run.stride;
}

} // namespace

void Runs::add(ofishim_run run)
{
    if (run.count == 0 || run.length == 0) return;
    if (run.stride == static_cast<int64_t>(run.length))
        run = {run.offset, run.length * run.count, 1, 0};
    if (list_.empty() || run.count != 1) return append(list_, run);

    ofishim_run &last = list_.back();
    const int64_t distance = run.offset - last.offset;
    if (last.count == 1 && distance == static_cast<int64_t>(last.length)) {
        last.length += run.length;
    } else if (last.length == run.length && last.count == 1) {
        last = {last.offset, last.length, 2, distance};
    } else if (last.length == run.length &&
               distance == last.stride * static_cast<int64_t>(last.count)) {
        ++last.count;
    } else {
        append(list_, run);
    }
}

[[gnu::flatten]] void Runs::add(const Runs &other, int64_t offset, int64_t count, int64_t stride)
{
    if (count <= 0 || other.list_.empty()) return;
    if (other.list_.size() == 1) {
        const ofishim_run &lone = other.list_.front();
        const auto copies = static_cast<size_t>(count);
        if (lone.count == 1) return add({offset + lone.offset, lone.length, copies, stride});
        if (lone.stride * static_cast<int64_t>(lone.count) == stride)
            return add({offset + lone.offset, lone.length, lone.count * copies, lone.stride});
    }
    // Runs of several blocks are never joined, so this much is needed.
    if (list_.empty() && other.list_.front().count != 1) list_.reserve(static_cast<size_t>(count));
    for (int64_t copy = 0; copy < count; ++copy) {
        for (const ofishim_run &run : other.list_)
            add({offset + copy * stride + run.offset, run.length, run.count, run.stride});
    }
}

} // namespace ofishim::mpi
