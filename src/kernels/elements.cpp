#include "kernels/elements.hpp"

#include "base/error.hpp"

namespace ofishim {

const char *name_of(ofishim_type type) noexcept
{
    constexpr std::array<const char *, type_count> names{"OFISHIM_INT32",
                                                         "OFISHIM_INT64",
                                                         "OFISHIM_FLOAT",
                                                         "OFISHIM_DOUBLE",
                                                         "OFISHIM_COMPLEX_FLOAT",
                                                         "OFISHIM_COMPLEX_DOUBLE",
                                                         "OFISHIM_INT8",
                                                         "OFISHIM_INT16",
                                                         "OFISHIM_UINT8",
                                                         "OFISHIM_UINT16",
                                                         "OFISHIM_UINT32",
                                                         "OFISHIM_UINT64",
                                                         "OFISHIM_PAIR_INT32_INT32",
                                                         "OFISHIM_PAIR_FLOAT_INT32",
                                                         "OFISHIM_PAIR_FLOAT_FLOAT",
                                                         "OFISHIM_PAIR_DOUBLE_DOUBLE",
                                                         "OFISHIM_PAIR_DOUBLE_INT32",
                                                         "OFISHIM_PAIR_INT64_INT32",
                                                         "OFISHIM_LONG_DOUBLE"};
    return names[type];
}

const char *name_of(ofishim_op op) noexcept
{
    constexpr std::array<const char *, op_count> names{
        "OFISHIM_OP_SUM",         "OFISHIM_OP_PRODUCT",     "OFISHIM_OP_MIN",
        "OFISHIM_OP_MAX",         "OFISHIM_OP_LOGICAL_AND", "OFISHIM_OP_LOGICAL_OR",
        "OFISHIM_OP_LOGICAL_XOR", "OFISHIM_OP_BIT_AND",     "OFISHIM_OP_BIT_OR",
        "OFISHIM_OP_BIT_XOR",     "OFISHIM_OP_REPLACE",     "OFISHIM_OP_NONE"};
    return names[op];
}

void require_applies(unsigned op, unsigned type)
{
    if (type >= type_count) fail(OFISHIM_ERR_ARGUMENT, "%d is not a type", static_cast<int>(type));
    if (op >= op_count) fail(OFISHIM_ERR_ARGUMENT, "%d is not an operator", static_cast<int>(op));
    const auto known_op = static_cast<ofishim_op>(op);
    const auto known_type = static_cast<ofishim_type>(type);
    if (!applies(known_op, known_type)) {
        fail(OFISHIM_ERR_ARGUMENT, "%s does not apply to %s", name_of(known_op),
             name_of(known_type));
    }
}

} // namespace ofishim
