#include "fake/contract.hpp"

#include "base/text.hpp"
#include "fake/profile.hpp"

#include <cstdio>
#include <cstdlib>
#include <string>
#include <unistd.h>

namespace fake {
namespace {

struct Faults {
    long failing_call = 0;
    long calls = 0;
    std::vector<std::string> broken;
};

// Never destroyed: a NIC's thread may outlive exit().
Faults &faults()
{
    static auto *const instance = new Faults;
    return *instance;
}

[[noreturn]] void report(const std::string &rule)
{
    (void)std::fprintf(stderr, "fake libfabric: broken rule: %s\n", rule.c_str());
    std::abort();
}

} // namespace

void broken(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    const std::string rule = ofishim::vformat(pattern, arguments);
    va_end(arguments);
    report(rule);
}

void require(bool holds, const char *pattern, ...)
{
    if (holds) return;
    va_list arguments;
    va_start(arguments, pattern);
    const std::string rule = ofishim::vformat(pattern, arguments);
    va_end(arguments);
    report(rule);
}

Mutex &state_lock()
{
    static Mutex lock;
    return lock;
}

Counters &counters()
{
    static Counters instance;
    return instance;
}

std::map<std::string, std::string> &noted_variables()
{
    static auto &variables = *new std::map<std::string, std::string>;
    return variables;
}

void note_variables()
{
    for (char **entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const size_t sign = text.find('=');
        if (text.starts_with("FI_") || text.starts_with("PSM3_"))
            noted_variables().emplace(text.substr(0, sign), text.substr(sign + 1));
    }
}

uint64_t random_below(uint64_t bound)
{
    static uint64_t state = 0;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (state >> 16) % bound;
}

void read_faults()
{
    const char *text = std::getenv("TEST_FAKE_FAIL_CALL");
    const long failing_call = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    if (failing_call != faults().failing_call) faults().calls = 0;
    faults().failing_call = failing_call;
    faults().broken = listed_in("TEST_FAKE_BROKEN");
}

bool must_fail(std::string_view provider, std::string_view call)
{
    bool fails = ++faults().calls == faults().failing_call;
    for (const std::string_view entry : faults().broken) {
        const size_t colon = entry.find(':');
        const std::string_view which = colon == entry.npos ? "fi_domain" : entry.substr(colon + 1);
        if (entry.substr(0, colon) == core_name(provider) && which == call) fails = true;
    }
    if (fails) ++counters().failures;
    return fails;
}

Object::Object(const char *kind) : kind_(kind)
{
    ++counters().objects;
}

Object::~Object()
{
    for (Object *other : used_) std::erase(other->users_, this);
    --counters().objects;
}

void Object::use(Object &other)
{
    used_.push_back(&other);
    other.users_.push_back(this);
}

void Object::require_unused() const
{
    if (!users_.empty()) broken("%s was closed before its %s", kind_, users_.back()->kind_);
}

} // namespace fake
