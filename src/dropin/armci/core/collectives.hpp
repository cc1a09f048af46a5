// Collectives over a group. Each first completes the caller's transfers, and none ends before all
// members have entered it: programs written for ComEx use them as a fence and a barrier.
#pragma once

#include "dropin/armci/core/group.hpp"

namespace ofishim::armci {

void barrier(const Group &group);
void broadcast(const Group &group, void *buffer, int bytes, int root);
// `type` is a signed integer or a real number, of 32 or 64 bits.
void reduce(const Group &group, void *values, int count, const char *operation, ofishim_type type);
// Gives all members the record of the contributor whose leading number is the "min" or "max".
void select_record(const Group &group, void *record, int bytes, const char *operation,
                   ofishim_type type, bool contributes);

} // namespace ofishim::armci
