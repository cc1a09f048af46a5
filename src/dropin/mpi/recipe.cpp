#include "dropin/mpi/recipe.hpp"

#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/predefined.hpp"

namespace ofishim::mpi {
namespace {

struct Envelope {
    explicit Envelope(MPI_Datatype handle) noexcept
    {
#if MPI_VERSION >= 4
        PMPI_Type_get_envelope_c(handle, &integers, &addresses, &large, &types, &combiner);
#else
        PMPI_Type_get_envelope(handle, &integers, &addresses, &types, &combiner);
#endif
    }

    std::conditional_t<MPI_VERSION >= 4, MPI_Count, int> integers = 0, addresses = 0, large = 0,
                                                         types = 0;
    int combiner = MPI_COMBINER_NAMED;
};

bool names_predefined(int combiner)
{
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    if (combiner == MPI_COMBINER_VALUE_INDEX) return true;
#endif
    return combiner == MPI_COMBINER_NAMED || combiner == MPI_COMBINER_F90_INTEGER ||
           combiner == MPI_COMBINER_F90_REAL || combiner == MPI_COMBINER_F90_COMPLEX;
}

} // namespace

Recipe::Recipe(MPI_Datatype handle)
{
    const Envelope sizes(handle);
    combiner_ = sizes.combiner;
    if (is_predefined()) return;
    std::pmr::vector<int> integers(static_cast<size_t>(sizes.integers), &memory_);
    std::pmr::vector<MPI_Aint> addresses(static_cast<size_t>(sizes.addresses), &memory_);
    std::pmr::vector<MPI_Count> large(static_cast<size_t>(sizes.large), &memory_);
    std::pmr::vector<MPI_Datatype> types(static_cast<size_t>(sizes.types), &memory_);
    numbers_.reserve(3 + integers.size() + addresses.size() + large.size());
#if MPI_VERSION >= 4
    check_mpi(PMPI_Type_get_contents_c(handle, sizes.integers, sizes.addresses, sizes.large,
                                       sizes.types, integers.data(), addresses.data(), large.data(),
                                       types.data()));
#else
    check_mpi(PMPI_Type_get_contents(handle, sizes.integers, sizes.addresses, sizes.types,
                                     integers.data(), addresses.data(), types.data()));
#endif
    types_ = std::move(types);
    const Datatype *common = types_.size() == 1 ? predefined->find(types_[0]) : nullptr;
    numbers_.assign({reinterpret_cast<intptr_t>(common), combiner_, sizes.large});
    const auto append = [this](const auto &list) {
        numbers_.insert(numbers_.end(), list.begin(), list.end());
        return Numbers(numbers_).last(list.size());
    };
    integers_ = append(integers);
    addresses_ = append(addresses);
    large_ = append(large);
    is_large_ = !large.empty();
}

Recipe::~Recipe()
{
    if (!signature().empty()) return;
    for (MPI_Datatype &type : types_) {
        if (!names_predefined(Envelope(type).combiner)) PMPI_Type_free(&type);
    }
}

Recipe::Numbers Recipe::signature() const noexcept
{
    return numbers_.empty() || numbers_[0] == 0 ? Numbers() : numbers_;
}

bool Recipe::is_predefined() const noexcept
{
    return names_predefined(combiner_);
}

Recipe::Numbers Recipe::take(Numbers &list, int64_t count)
{
    const auto wanted = static_cast<size_t>(count);
    if (wanted > list.size()) fail(MPI_ERR_TYPE, "MPI describes the datatype only in part");
    return std::exchange(list, list.subspan(wanted)).first(wanted);
}

} // namespace ofishim::mpi
