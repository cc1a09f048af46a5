// Carries rows between one segment and local buffers where either is on a device. They pass through
// two pinned slots, in up to three stages: in from the source, across to or from the segment, and
// out to the destination. The first stage that a device does overlaps the other slot's stages.
#pragma once

#include "kernels/layout.hpp"
#include "memory/segment.hpp"
#include "rma/action.hpp"

namespace ofishim {

using Step = LayoutWalk::Step;

// Our address of a segment's byte; 0 if it is not mapped here.
uint64_t local_address(const Segment &segment, uint64_t address);

// The routes to a segment that is not on a device of ours. Each call blocks.
class HostRoutes {
public:
    // Fails if the segment's peer cannot be used.
    virtual void require_reachable(const Segment &segment) = 0;
    // Between the segment and host memory.
    virtual Route carry(const Segment &segment, const Action &action, bool fetches,
                        std::span<const Step> steps) = 0;
    // A put or get by the provider, straight from or to a device. If either gives false, the block
    // must go another way.
    [[nodiscard]] virtual bool may_carry_in_place(const Segment &segment,
                                                  const Block &block) const noexcept = 0;
    virtual bool try_carry_in_place(const Segment &segment, Verb verb, const Block &block,
                                    const device::Location &local) = 0;

protected:
    ~HostRoutes() = default;
};

class DevicePipeline {
public:
    // Null stands for host memory, or for an end that the operation does not have.
    struct Ends {
        device::Gpu *source = nullptr;
        device::Gpu *destination = nullptr;

        bool operator==(const Ends &) const = default;
    };

    // `host` may be null if the segment is on a device. An accumulate that replaces and has a scale
    // is a compare-and-swap with that value.
    DevicePipeline(const Kernels &kernels, HostRoutes *host, const Segment &segment,
                   const Action &action, bool fetches, Ends ends);

    [[nodiscard]] bool serves(const Segment &segment, Ends ends) const noexcept
    {
        return segment.peer == segment_.peer && segment.region == segment_.region &&
               segment.device == segment_.device && ends == ends_;
    }
    // A source in host memory is read at once.
    void add(const Step &step);
    // Returns when all is done.
    Route finish();

private:
    enum Stage { in, across, out, stage_count };
    struct Chunk {
        std::vector<Step> given;  // With the caller's buffers.
        std::vector<Step> packed; // With their places in the slot.
        size_t used = 0;

        void clear() noexcept
        {
            given.clear();
            packed.clear();
            used = 0;
        }
    };

    void advance();
    void drain(Chunk &chunk);
    void run(Stage stage, const Chunk &chunk);
    void run_across_on_host(const Chunk &chunk);
    void run_across_on_device(const Chunk &chunk);
    void wait(Stage stage);
    void copy_rows(const Block &to, const Block &from) const noexcept;

    const Kernels &kernels_;
    HostRoutes *host_;
    Segment segment_;
    Action action_;
    bool fetches_;
    bool sends_;
    bool receives_;
    Ends ends_;
    bool in_place_; // One device reaches both ends, and so needs no slot.
    size_t capacity_;
    Stage lead_ = in;
    Route route_ = Route::shared_memory;
    std::optional<StripeLock> stripes_; // Outlasts the lanes' work.
    std::array<std::optional<device::Gpu::Lease>, stage_count> lanes_;
    std::array<Chunk, 2> chunks_;
    size_t turn_ = 0;
    std::vector<device::Move> moves_;
};

} // namespace ofishim
