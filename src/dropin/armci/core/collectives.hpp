// Collectives over a group. Each first completes the caller's transfers, and none ends before all
// members have entered it: programs written for ComEx use them as a fence and a barrier.
#pragma once

#include "dropin/armci/core/group.hpp"

namespace ofishim::armci {

enum class Number { int32, int64, real32, real64 };

void barrier(const Group &group);
void broadcast(const Group &group, void *buffer, int bytes, int root);
void reduce(const Group &group, void *values, int count, const char *operation, Number type);
// Gives all members the record of the contributor whose leading number is the "min" or "max".
void select_record(const Group &group, void *record, int bytes, const char *operation, Number type,
                   bool contributes);

} // namespace ofishim::armci
