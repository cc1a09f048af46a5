#include "dropin/mpi/serial_updates.hpp"

#include <exception>

namespace ofishim::mpi {
namespace {

// An update that fails does not keep the others from being made.
void keep_first_failure(std::exception_ptr &failure, const SerialUpdates::Update &update)
try {
    update();
} catch (...) {
    if (!failure) failure = std::current_exception();
}

} // namespace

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
    std::exception_ptr failure;
    while (!postponed_.empty())
        keep_first_failure(failure,
                           [&]() REQUIRES(mutex_) { take_turn(postponed_.begin()->first, [] {}); });
    bytes_ = 0;
    has_postponed_ = false;
    if (failure) std::rethrow_exception(failure);
}

void SerialUpdates::take_turn(int rank, const Update &last)
{
    auto earlier = postponed_.extract(rank);
    std::exception_ptr failure;
    turn_(rank, [&] {
        for (size_t index = 0; earlier && index < earlier.mapped().size(); ++index)
            keep_first_failure(failure, earlier.mapped()[index]);
        last();
    });
    if (failure) std::rethrow_exception(failure);
}

} // namespace ofishim::mpi
