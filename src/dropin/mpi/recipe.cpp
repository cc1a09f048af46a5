#include "dropin/mpi/recipe.hpp"

#include "dropin/mpi/failure.hpp"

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
    std::vector<int> integers(static_cast<size_t>(sizes.integers));
    addresses_.numbers.resize(static_cast<size_t>(sizes.addresses));
    std::vector<MPI_Datatype> types(static_cast<size_t>(sizes.types));
#if MPI_VERSION >= 4
    std::vector<MPI_Count> large(static_cast<size_t>(sizes.large));
    check_mpi(PMPI_Type_get_contents_c(handle, sizes.integers, sizes.addresses, sizes.large,
                                       sizes.types, integers.data(), addresses_.numbers.data(),
                                       large.data(), types.data()));
    large_.numbers.assign(large.begin(), large.end());
#else
    check_mpi(PMPI_Type_get_contents(handle, sizes.integers, sizes.addresses, sizes.types,
                                     integers.data(), addresses_.numbers.data(), types.data()));
#endif
    integers_.numbers.assign(integers.begin(), integers.end());
    types_ = std::move(types);
}

Recipe::~Recipe()
{
    for (MPI_Datatype &type : types_) {
        if (!names_predefined(Envelope(type).combiner)) PMPI_Type_free(&type);
    }
}

bool Recipe::is_predefined() const noexcept
{
    return names_predefined(combiner_);
}

Recipe::Numbers Recipe::List::take(int64_t count)
{
    const auto wanted = static_cast<size_t>(count);
    if (wanted > numbers.size() - taken)
        fail(MPI_ERR_TYPE, "MPI describes the datatype only in part");
    taken += wanted;
    return Numbers(numbers).first(taken).last(wanted);
}

} // namespace ofishim::mpi
