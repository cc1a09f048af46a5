// What the entry points share. Files in this folder are compiled once for each ABI, and take its
// constants from whichever armci.h is on the include path.
#pragma once

#include "dropin/armci/core/transfer.hpp"

#include <armci.h>

// Makes `name` a weak alias of `target`, so that a profiler can replace it.
#define WEAK_ALIAS(name, target)                                                                   \
    extern "C" [[gnu::weak, gnu::alias(#target)]] decltype(target) name // NOLINT
#define PROFILED(name) WEAK_ALIAS(ARMCI_##name, PARMCI_##name)

inline ofishim::armci::Pieces as_pieces(const armci_giov_t &list)
{
    return {list.src_ptr_array, list.dst_ptr_array, list.ptr_array_len, list.bytes};
}

#include <ofishim/device.h>

namespace ofishim::armci {

[[gnu::always_inline]] inline Accumulate accumulate(int type, const void *scale)
{
    switch (type) {
    case ARMCI_ACC_INT: return {{}, OFISHIM_INT32, scale};
    case ARMCI_ACC_LNG: return {{}, OFISHIM_INT64, scale};
    case ARMCI_ACC_FLT: return {{}, OFISHIM_FLOAT, scale};
    case ARMCI_ACC_DBL: return {{}, OFISHIM_DOUBLE, scale};
    case ARMCI_ACC_CPL: return {{}, OFISHIM_COMPLEX_FLOAT, scale};
    case ARMCI_ACC_DCP: return {{}, OFISHIM_COMPLEX_DOUBLE, scale};
    default:
        fail("%d is not an accumulate type; was the program compiled for the other ARMCI ABI?",
             type);
    }
}

[[gnu::always_inline]] inline int read_modify_write(int operation, void *local, void *remote,
                                                    int addend, int proc,
                                                    const char *call = __builtin_FUNCTION())
{
    const auto apply = [&](auto *function, ofishim_type type, int64_t operand) {
        const Access access(proc);
        check(function(state.space, proc, remote_address(remote), type, operand, local, nullptr),
              call);
        return 0;
    };
    // The local word may be on a device.
    const auto swap = [&](ofishim_type type, auto word) {
        check(ofishim_copy(state.context, &word, local, sizeof word), call);
        return apply(ofishim_swap, type, word);
    };
    required(static_cast<char *>(local), "the local word of a read-modify-write");
    switch (operation) {
    case ARMCI_FETCH_AND_ADD: return apply(ofishim_fetch_add, OFISHIM_INT32, addend);
    case ARMCI_FETCH_AND_ADD_LONG: return apply(ofishim_fetch_add, OFISHIM_INT64, addend);
    case ARMCI_SWAP: return swap(OFISHIM_INT32, int32_t{});
    case ARMCI_SWAP_LONG: return swap(OFISHIM_INT64, int64_t{});
    default:
        fail("%d is not a read-modify-write; was the program compiled for the other ARMCI ABI?",
             operation);
    }
}

// Defined by each ABI.
bool start(MPI_Comm comm); // False on a progress rank, for which ARMCI is then over.
int group_id(const ARMCI_Group *group);
ARMCI_Group group_with_id(int id);

} // namespace ofishim::armci
