#include "dropin/mpi/decoding.hpp"

#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/predefined.hpp"

namespace ofishim::mpi {
namespace {

Datatype decode(MPI_Datatype handle)
{
    if (const Datatype *common = predefined->find(handle)) return *common;
    Recipe recipe(handle);
    return mpi::decode(handle, recipe);
}

// One dimension of an array type: the indices that it takes, as blocks.
struct Dimension {
    int64_t size;
    int64_t first;
    int64_t block;  // Indices in each block, of which the last may be cut short by `size`.
    int64_t period; // From one block to the next.
};

Runs array_runs(const Datatype &element, std::vector<Dimension> dimensions, int64_t order)
{
    if (order == MPI_ORDER_C) std::ranges::reverse(dimensions);
    Runs inner = element.runs;
    int64_t step = element.extent;
    for (const auto [size, first, block, period] : dimensions) {
        const int64_t whole = first + block > size ? 0 : (size - first - block) / period + 1;
        const int64_t rest = first + whole * period;
        Runs outer;
        if (whole == 1) outer.add(inner, first * step, block, step);
        if (whole > 1) {
            Runs one_block;
            one_block.add(inner, 0, block, step);
            outer.add(one_block, first * step, whole, period * step);
        }
        outer.add(inner, rest * step, size - rest, step);
        inner = std::move(outer);
        step *= size;
    }
    return inner;
}

Runs subarray_runs(Recipe &recipe, const Datatype &element)
{
    const int64_t count = recipe.integer();
    const auto sizes = recipe.counts(count);
    const auto parts = recipe.counts(count);
    const auto starts = recipe.counts(count);
    std::vector<Dimension> dimensions(sizes.size());
    for (size_t index = 0; index < sizes.size(); ++index)
        dimensions[index] = {sizes[index], starts[index], parts[index], sizes[index] + 1};
    return array_runs(element, std::move(dimensions), recipe.integer());
}

Runs distributed_runs(Recipe &recipe, const Datatype &element)
{
    int64_t processes_after = recipe.integer();
    const int64_t rank = recipe.integer();
    const int64_t count = recipe.integer();
    const auto sizes = recipe.counts(count);
    const auto ways = recipe.integers(count);
    const auto arguments = recipe.integers(count);
    const auto grid = recipe.integers(count);
    std::vector<Dimension> dimensions;
    for (size_t index = 0; index < sizes.size(); ++index) {
        const int64_t size = sizes[index];
        processes_after /= grid[index];
        const int64_t place = rank / processes_after % grid[index];
        int64_t block = arguments[index];
        if (block == MPI_DISTRIBUTE_DFLT_DARG)
            block =
                ways[index] == MPI_DISTRIBUTE_BLOCK ? (size + grid[index] - 1) / grid[index] : 1;
        dimensions.push_back(ways[index] == MPI_DISTRIBUTE_NONE
                                 ? Dimension{size, 0, size, size + 1}
                                 : Dimension{size, place * block, block, block * grid[index]});
    }
    return array_runs(element, dimensions, recipe.integer());
}

Runs vector_runs(Recipe &recipe, const Datatype &element)
{
    const int64_t count = recipe.count();
    Runs block;
    block.add(element.runs, 0, recipe.count(), element.extent);
    const bool in_bytes = recipe.combiner() == MPI_COMBINER_HVECTOR;
    Runs runs;
    runs.add(block, 0, count, in_bytes ? recipe.addresses(1)[0] : recipe.count() * element.extent);
    return runs;
}

Runs indexed_runs(Recipe &recipe, const Datatype &element)
{
    const int combiner = recipe.combiner();
    const bool uniform =
        combiner == MPI_COMBINER_INDEXED_BLOCK || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const bool in_bytes =
        combiner == MPI_COMBINER_HINDEXED || combiner == MPI_COMBINER_HINDEXED_BLOCK;
    const int64_t count = recipe.count();
    const auto lengths = recipe.counts(uniform ? 1 : count);
    const auto places = in_bytes ? recipe.addresses(count) : recipe.counts(count);
    Runs runs;
    for (size_t index = 0; index < places.size(); ++index) {
        runs.add(element.runs, places[index] * (in_bytes ? 1 : element.extent),
                 lengths[uniform ? 0 : index], element.extent);
    }
    return runs;
}

Datatype decode_struct(Recipe &recipe)
{
    const int64_t count = recipe.count();
    const auto lengths = recipe.counts(count);
    const auto places = recipe.addresses(count);
    Datatype type;
    Datatype member;
    bool first = true;
    for (size_t index = 0; index < places.size(); ++index) {
        if (index == 0 || recipe.type(index) != recipe.type(index - 1))
            member = decode(recipe.type(index));
        if (lengths[index] == 0 || member.size == 0) continue;
        type.runs.add(member.runs, places[index], lengths[index], member.extent);
        const bool alike = std::exchange(first, false) || member.element == type.element;
        type.element = alike ? member.element : MPI_DATATYPE_NULL;
        type.element_type = alike ? member.element_type : std::nullopt;
    }
    return type;
}

Datatype decode_derived(Recipe &recipe)
{
    if (recipe.combiner() == MPI_COMBINER_STRUCT) return decode_struct(recipe);
    Datatype type = decode(recipe.type(0));
    Runs runs;
    switch (recipe.combiner()) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED: return type;
    case MPI_COMBINER_CONTIGUOUS: runs.add(type.runs, 0, recipe.count(), type.extent); break;
    case MPI_COMBINER_VECTOR:
    case MPI_COMBINER_HVECTOR: runs = vector_runs(recipe, type); break;
    case MPI_COMBINER_INDEXED:
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_INDEXED_BLOCK:
    case MPI_COMBINER_HINDEXED_BLOCK: runs = indexed_runs(recipe, type); break;
    case MPI_COMBINER_SUBARRAY: runs = subarray_runs(recipe, type); break;
    case MPI_COMBINER_DARRAY: runs = distributed_runs(recipe, type); break;
    default: fail(MPI_ERR_TYPE, "the datatype has the unknown combiner %d", recipe.combiner());
    }
    type.runs = std::move(runs);
    return type;
}

} // namespace

Datatype decode(MPI_Datatype handle, Recipe &recipe)
{
    if (recipe.is_predefined()) return describe_predefined(handle);
    Datatype type = decode_derived(recipe);
    MPI_Count size = 0;
    MPI_Count lower = 0;
    MPI_Count extent = 0;
    check_mpi(PMPI_Type_size_x(handle, &size));
    check_mpi(PMPI_Type_get_extent_x(handle, &lower, &extent));
    type.size = size;
    type.extent = extent;
    type.contiguous = type.runs.is_one_block(extent);
    return type;
}

} // namespace ofishim::mpi
