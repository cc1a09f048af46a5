// A program's use of plain libfabric through the loader's table.
#pragma once

#include <ofishim/loader.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

// Asserts that a message gets from an endpoint on loopback to itself.
void send_a_message_to_self(const ofishim_fi_table *fi);

// Asserts that loading `library` fails with a message that holds `words`.
void assert_load_fails(const char *library, const char *words);
