// Moves rows between one segment and local buffers where either is on a device. They pass through
// two pinned slots, in up to three stages: in from the source, across to or from the segment, and
// out to the destination. The first stage that a device does overlaps the other slot's stages.
#pragma once

#include "device/gpu.hpp"
#include "rma/operation.hpp"

namespace ofishim {

class Engine;

// Our address of a segment's byte; 0 if it is not mapped here.
uint64_t local_address(const Segment &segment, uint64_t address);

class DevicePipeline {
public:
    // Null stands for host memory, or for an end that the operation does not have.
    struct Ends {
        device::Gpu *source = nullptr;
        device::Gpu *destination = nullptr;

        bool operator==(const Ends &) const = default;
    };

    // `engine` reaches a segment that is not on a device of ours, and may otherwise be null.
    DevicePipeline(const Kernels &kernels, Engine *engine, const Segment &segment,
                   const Action &action, Ends ends);

    [[nodiscard]] bool serves(const Segment &segment, Ends ends) const noexcept
    {
        return segment.peer == segment_.peer && segment.region == segment_.region &&
               segment.device == segment_.device && ends == ends_;
    }
    // A source in host memory is read at once.
    void add(const Block &block);
    // Returns when all is done.
    RouteKind finish();

private:
    enum Stage { in, across, out, stage_count };
    struct Chunk {
        std::vector<Block> given;  // With the caller's buffers.
        std::vector<Block> packed; // With their places in the slot.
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
    void combine_on_host();
    void wait(Stage stage);
    void copy_rows(const Block &to, const Block &from) const noexcept;

    const Kernels &kernels_;
    Engine *engine_;
    Segment segment_;
    Action action_;
    Ends ends_;
    bool in_place_; // One device reaches both ends, and so needs no slot.
    size_t capacity_;
    Stage lead_ = in;
    RouteKind route_ = RouteKind::shared_memory;
    std::optional<StripeLock> stripes_; // Released only after the lanes' work has ended.
    std::array<std::optional<device::Gpu::Lease>, stage_count> lanes_;
    std::array<Chunk, 2> chunks_;
    size_t turn_ = 0;
    std::vector<device::Move> moves_;
};

} // namespace ofishim
