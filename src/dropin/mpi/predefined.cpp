#include "dropin/mpi/predefined.hpp"

#include "dropin/mpi/failure.hpp"
#include "dropin/mpi/family.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ofishim::mpi {
namespace {

enum class Arithmetic { signed_integer, unsigned_integer, real, complex };

// Our operators store 1 for true, as Open MPI's do. MPICH's store what its Fortran compiler does.
bool logical_true_is_one()
{
    if (is_open_mpi()) return true;
    if (MPI_LOGICAL == MPI_DATATYPE_NULL || describe_predefined(MPI_LOGICAL).size != 4)
        return false;
    const int32_t all_bits = -1;
    int32_t result = 0;
    PMPI_Reduce_local(&all_bits, &result, 1, MPI_LOGICAL, MPI_LOR);
    return result == 1;
}

std::vector<std::pair<MPI_Datatype, Arithmetic>> computable_types()
{
    std::vector<std::pair<MPI_Datatype, Arithmetic>> types;
    const auto add = [&](Arithmetic kind, std::initializer_list<MPI_Datatype> handles) {
        for (MPI_Datatype handle : handles) {
            if (handle != MPI_DATATYPE_NULL) types.emplace_back(handle, kind);
        }
    };
    add(Arithmetic::signed_integer,
        {MPI_SIGNED_CHAR, MPI_SHORT, MPI_INT, MPI_LONG, MPI_LONG_LONG, MPI_INT8_T, MPI_INT16_T,
         MPI_INT32_T, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT, MPI_WCHAR, MPI_INTEGER,
         MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8});
    add(std::is_signed_v<char> ? Arithmetic::signed_integer : Arithmetic::unsigned_integer,
        {MPI_CHAR});
    add(Arithmetic::unsigned_integer,
        {MPI_BYTE, MPI_UNSIGNED_CHAR, MPI_UNSIGNED_SHORT, MPI_UNSIGNED, MPI_UNSIGNED_LONG,
         MPI_UNSIGNED_LONG_LONG, MPI_UINT8_T, MPI_UINT16_T, MPI_UINT32_T, MPI_UINT64_T, MPI_C_BOOL,
         MPI_CXX_BOOL, MPI_CHARACTER});
    if (logical_true_is_one()) add(Arithmetic::unsigned_integer, {MPI_LOGICAL});
    add(Arithmetic::real,
        {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL4, MPI_REAL8});
    add(Arithmetic::complex,
        {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
         MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16});
    return types;
}

struct PairType {
    MPI_Datatype handle;
    int64_t size = 0; // At which the library has it. Fortran's sizes depend on the MPI's build.
    ofishim_type type{};
};

auto pair_types()
{
    return std::to_array<PairType>({{MPI_2INT, 8, OFISHIM_PAIR_INT32_INT32},
                                    {MPI_2INTEGER, 8, OFISHIM_PAIR_INT32_INT32},
                                    {MPI_FLOAT_INT, 8, OFISHIM_PAIR_FLOAT_INT32},
                                    {MPI_2REAL, 8, OFISHIM_PAIR_FLOAT_FLOAT},
                                    {MPI_2DOUBLE_PRECISION, 16, OFISHIM_PAIR_DOUBLE_DOUBLE},
                                    {MPI_DOUBLE_INT, 12, OFISHIM_PAIR_DOUBLE_INT32},
                                    {MPI_LONG_INT, 12, OFISHIM_PAIR_INT64_INT32},
                                    {MPI_SHORT_INT},
                                    {MPI_LONG_DOUBLE_INT}});
}

std::optional<ofishim_type> type_for(Arithmetic kind, int64_t size)
{
    struct Row {
        Arithmetic kind;
        int64_t size;
        ofishim_type type;
    };
    using enum Arithmetic;
    constexpr std::array<Row, 12> rows{{{signed_integer, 1, OFISHIM_INT8},
                                        {signed_integer, 2, OFISHIM_INT16},
                                        {signed_integer, 4, OFISHIM_INT32},
                                        {signed_integer, 8, OFISHIM_INT64},
                                        {unsigned_integer, 1, OFISHIM_UINT8},
                                        {unsigned_integer, 2, OFISHIM_UINT16},
                                        {unsigned_integer, 4, OFISHIM_UINT32},
                                        {unsigned_integer, 8, OFISHIM_UINT64},
                                        {real, 4, OFISHIM_FLOAT},
                                        {real, 8, OFISHIM_DOUBLE},
                                        {complex, 8, OFISHIM_COMPLEX_FLOAT},
                                        {complex, 16, OFISHIM_COMPLEX_DOUBLE}}};
    for (const Row &row : rows) {
        if (row.kind == kind && row.size == size) return row.type;
    }
    return {};
}

} // namespace

Predefined::Predefined()
{
    const auto add_exact = [this](MPI_Datatype handle, int64_t size, ofishim_type known) {
        if (handle == MPI_DATATYPE_NULL) return;
        Datatype type = describe_predefined(handle);
        if (size == type.size) type.element_type = known;
        if (type.size != 0)
            types_[place_in(types_, &Datatype::element, handle, MPI_DATATYPE_NULL)] = type;
    };
    for (const auto &[handle, kind] : computable_types()) {
        Datatype type = describe_predefined(handle);
        type.element_type = type_for(kind, type.size);
        if (type.element_type)
            types_[place_in(types_, &Datatype::element, handle, MPI_DATATYPE_NULL)] = type;
    }
    for (const PairType &pair : pair_types()) add_exact(pair.handle, pair.size, pair.type);
    // Fortran's real numbers of that size have another format.
    add_exact(MPI_LONG_DOUBLE, sizeof(long double), OFISHIM_LONG_DOUBLE);
    const std::array<std::pair<MPI_Op, ofishim_op>, 14> operators{
        {{MPI_SUM, OFISHIM_OP_SUM},
         {MPI_REPLACE, OFISHIM_OP_REPLACE},
         {MPI_NO_OP, OFISHIM_OP_NONE},
         {MPI_PROD, OFISHIM_OP_PRODUCT},
         {MPI_MIN, OFISHIM_OP_MIN},
         {MPI_MAX, OFISHIM_OP_MAX},
         {MPI_MINLOC, OFISHIM_OP_MIN},
         {MPI_MAXLOC, OFISHIM_OP_MAX},
         {MPI_LAND, OFISHIM_OP_LOGICAL_AND},
         {MPI_LOR, OFISHIM_OP_LOGICAL_OR},
         {MPI_LXOR, OFISHIM_OP_LOGICAL_XOR},
         {MPI_BAND, OFISHIM_OP_BIT_AND},
         {MPI_BOR, OFISHIM_OP_BIT_OR},
         {MPI_BXOR, OFISHIM_OP_BIT_XOR}}};
    for (const auto &[handle, op] : operators) {
        uint32_t types = 0;
        for (unsigned type = 0; type <= OFISHIM_LONG_DOUBLE; ++type) {
            const bool is_pair =
                type >= OFISHIM_PAIR_INT32_INT32 && type <= OFISHIM_PAIR_INT64_INT32;
            const bool suits = op >= OFISHIM_OP_REPLACE || is_pair == locates(handle);
            if (suits && ofishim_op_applies(op, static_cast<ofishim_type>(type)) != 0)
                types |= 1U << type;
        }
        operators_[place_in(operators_, &Operator::handle, handle, MPI_OP_NULL)] = {handle, op,
                                                                                    types};
    }
}

Datatype describe_predefined(MPI_Datatype handle)
{
    int size = 0;
    MPI_Aint lower = 0;
    MPI_Aint extent = 0;
    PMPI_Type_size(handle, &size);
    PMPI_Type_get_extent(handle, &lower, &extent);
    Datatype type{{}, size, extent, size == extent, handle, {}};
    if (handle == MPI_SHORT_INT) { // The only one with a gap inside.
        type.runs.add({0, sizeof(short), 1, 0});
        type.runs.add({alignof(int), sizeof(int), 1, 0});
    } else {
        type.runs.add({0, static_cast<size_t>(size), 1, 0});
    }
    return type;
}

bool is_pair_type(MPI_Datatype handle)
{
    return std::ranges::count(pair_types(), handle, &PairType::handle) != 0;
}

const Predefined::Operator &operator_of(MPI_Op handle)
{
    if (const auto *found = predefined->find_operator(handle)) return *found;
    fail(MPI_ERR_OP, "the operator is not a predefined one");
}

} // namespace ofishim::mpi
