/**
 * @file
 * All of ofishim's C ABI, except loader.h and negotiation.h, which need libfabric's headers, and
 * mpi.h, which needs MPI's.
 */
#ifndef OFISHIM_OFISHIM_H
#define OFISHIM_OFISHIM_H

#include <ofishim/atomic.h>
#include <ofishim/channel.h>
#include <ofishim/collective.h>
#include <ofishim/context.h>
#include <ofishim/device.h>
#include <ofishim/layout.h>
#include <ofishim/mutex.h>
#include <ofishim/peer.h>
#include <ofishim/region.h>
#include <ofishim/rma.h>
#include <ofishim/rwlock.h>
#include <ofishim/status.h>
#include <ofishim/sync.h>
#include <ofishim/tagged.h>
#include <ofishim/window.h>

#endif
