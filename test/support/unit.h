// CMocka for C++ tests of the library's internals. Include it last: its macros take common names.
#pragma once

#include "base/error.hpp"

#include <csetjmp>
#include <cstdarg>
#include <string>
extern "C" {
#include <cmocka.h>
}
#undef fail

#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)

// `expression` must throw an Error with this status, whose message holds `words`.
#define assert_fails(expression, status, words)                                                    \
    check_fails([&] { (void)(expression); }, status, words, __FILE__, __LINE__)

inline void check_contains(const std::string &text, const std::string &words, const char *file,
                           int line)
{
    if (text.find(words) == std::string::npos) {
        _assert_string_equal(text.c_str(), ("..." + words + "...").c_str(), file, line);
    }
}

template <class Body>
void check_fails(Body &&body, ofishim_status status, const std::string &words, const char *file,
                 int line)
{
    const ofishim_status returned = ofishim::guarded("test", body);
    check_contains(returned == OFISHIM_OK ? "no failure" : ofishim::last_failure(), words, file,
                   line);
    _assert_string_equal(ofishim::status_text(returned), ofishim::status_text(status), file, line);
}
