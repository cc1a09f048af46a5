#include "dropin/mpi/predefined.hpp"

#include "dropin/mpi/failure.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ofishim::mpi {
namespace {

enum class Arithmetic { signed_integer, unsigned_integer, real, complex };

// Fortran's LOGICAL is left out, since compilers disagree on what is true.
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
    add(Arithmetic::real,
        {MPI_FLOAT, MPI_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL4, MPI_REAL8});
    add(Arithmetic::complex,
        {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
         MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16});
    return types;
}

auto pair_types()
{
    return std::array{MPI_FLOAT_INT, MPI_DOUBLE_INT,        MPI_LONG_INT,
                      MPI_2INT,      MPI_SHORT_INT,         MPI_LONG_DOUBLE_INT,
                      MPI_2REAL,     MPI_2DOUBLE_PRECISION, MPI_2INTEGER};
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
    const auto add_plain = [this](MPI_Datatype handle) {
        if (handle == MPI_DATATYPE_NULL) return;
        const Datatype type = describe_predefined(handle);
        if (type.size != 0)
            types_[place_in(types_, &Datatype::element, handle, MPI_DATATYPE_NULL)] = type;
    };
    for (const auto &[handle, kind] : computable_types()) {
        Datatype type = describe_predefined(handle);
        type.element_type = type_for(kind, type.size);
        if (type.element_type)
            types_[place_in(types_, &Datatype::element, handle, MPI_DATATYPE_NULL)] = type;
    }
    for (MPI_Datatype handle : pair_types()) add_plain(handle);
    for (MPI_Datatype handle : {MPI_LONG_DOUBLE, MPI_LOGICAL}) add_plain(handle);
    const std::array<std::pair<MPI_Op, ofishim_op>, 12> operators{
        {{MPI_SUM, OFISHIM_OP_SUM},
         {MPI_REPLACE, OFISHIM_OP_REPLACE},
         {MPI_NO_OP, OFISHIM_OP_NONE},
         {MPI_PROD, OFISHIM_OP_PRODUCT},
         {MPI_MIN, OFISHIM_OP_MIN},
         {MPI_MAX, OFISHIM_OP_MAX},
         {MPI_LAND, OFISHIM_OP_LOGICAL_AND},
         {MPI_LOR, OFISHIM_OP_LOGICAL_OR},
         {MPI_LXOR, OFISHIM_OP_LOGICAL_XOR},
         {MPI_BAND, OFISHIM_OP_BIT_AND},
         {MPI_BOR, OFISHIM_OP_BIT_OR},
         {MPI_BXOR, OFISHIM_OP_BIT_XOR}}};
    for (const auto &[handle, op] : operators) {
        uint32_t types = 0;
        for (unsigned type = 0; type <= OFISHIM_UINT64; ++type)
            types |= ofishim_op_applies(op, static_cast<ofishim_type>(type)) != 0 ? 1U << type : 0;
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
    return std::ranges::count(pair_types(), handle) != 0;
}

std::optional<ofishim_op> operator_of(MPI_Op handle)
{
    if (const auto *found = predefined->find_operator(handle)) return found->op;
    if (handle == MPI_MINLOC || handle == MPI_MAXLOC) return {};
    fail(MPI_ERR_OP, "the operator is not a predefined one");
}

} // namespace ofishim::mpi
