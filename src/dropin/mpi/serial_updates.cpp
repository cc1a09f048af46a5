#include "dropin/mpi/serial_updates.hpp"

#include "base/deferred_failure.hpp"

namespace ofishim::mpi {

void SerialUpdates::run(int rank, const Update &update)
{
    const Lock lock(mutex_);
    take_turn(rank, update);
}

void SerialUpdates::postpone(int rank, size_t bytes, Update update)
{
    constexpr size_t overhead = 256;
    constexpr size_t most_bytes = size_t{256} << 10;
    {
        const Lock lock(mutex_);
        postponed_[rank].push_back(std::move(update));
        has_postponed_ = true;
        bytes_ += bytes + overhead;
        if (bytes_ <= most_bytes) return;
    }
    finish_postponed();
}

void SerialUpdates::finish_postponed()
{
    const Lock lock(mutex_);
    DeferredFailure failure;
    while (!postponed_.empty())
        failure.run([&]() UNCHECKED_LOCKING { take_turn(postponed_.begin()->first, [] {}); });
    bytes_ = 0;
    has_postponed_ = false;
    failure.raise();
}

void SerialUpdates::take_turn(int rank, const Update &last)
{
    auto earlier = postponed_.extract(rank);
    DeferredFailure failure;
    turn_(rank, [&] {
        for (size_t index = 0; earlier && index < earlier.mapped().size(); ++index)
            failure.run(earlier.mapped()[index]);
        last();
    });
    failure.raise();
}

} // namespace ofishim::mpi
