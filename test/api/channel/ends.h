// The two ends of a channel under test: rank 0 listens, and rank 1 connects.
#pragma once

#include "support/suite.h"

enum { PATIENCE_MS = 60000, LONGEST = 65536 };

bool skipped(struct rank *self);
bool skipped_in_emulator(void);
bool on_verbs(struct rank *self);
ofishim_event next_event(struct rank *self);
ofishim_event expect(struct rank *self, ofishim_event_kind kind, ofishim_status status);
// Rank 0 gets a listener. Both get its address.
ofishim_listener *listen_on_rank_0(struct rank *self, ofishim_address *address);
ofishim_channel *join(struct rank *self, const ofishim_address *address,
                      ofishim_channel_options options);
ofishim_channel *pair_with(struct rank *self, ofishim_channel_options options);
ofishim_channel *pair(struct rank *self);
// Rank 1 shuts down, and both see that.
void part(struct rank *self, ofishim_channel *channel);
// Message `number` is a stretch of this.
unsigned char *text_of(size_t number);
size_t length_of(size_t number);
void expect_text(struct rank *self, size_t number, size_t length);
void send_text(struct rank *self, ofishim_channel *channel, size_t number, size_t length,
               unsigned flags);
// Sends until the receiver, which is not polling, holds the sender back. Returns how many.
size_t send_until_stuck(struct rank *self, ofishim_channel *channel, size_t *returned);
