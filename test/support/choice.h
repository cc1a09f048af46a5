// Checking what a job's negotiation chose, and what it said about it.
#pragma once

#include "suite.h"

OFISHIM_BEGIN_DECLS

// Chooses the fake libfabric with these profiles, for this rank.
void use_fake(const char *providers);
// For a case of ON(): chooses the fake's profile of its provider, unless there is a real device.
void choose_provider_of_case(const struct rank *self);
// clang-format off
#define ON(provider, body) {#body "/" provider, body, provider}
// clang-format on

// One of the fake's counters, in this rank.
long fake_count(const char *name);

// What it saw in one of libfabric's variables, or "".
const char *fake_variable(const char *name);

// Opens `self->context` with shared memory off, passes a word around the ranks through it, and
// returns its description. `options` may be null.
ofishim_info open_and_exchange(struct rank *self, ofishim_options *options);
// Opening fails with `status`, and the message holds `words`.
void assert_open_fails(struct rank *self, ofishim_status status, const char *words);

// Collective. Since the ranks began to open, exactly one logged one warning, which holds both.
void assert_one_warning(struct rank *self, const char *words, const char *more_words);
void assert_no_warning(void);

// Why the best candidate of `provider` lost.
const char *why_lost(const struct rank *self, const char *provider);
// Whether `provider` is tcp under any of its names.
bool is_tcp(const char *provider);

#define assert_holds(text, words) check_holds(text, words, __FILE__, __LINE__)
void check_holds(const char *text, const char *words, const char *file, int line);

OFISHIM_END_DECLS
