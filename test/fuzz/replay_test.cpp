// Runs each fuzz target without libFuzzer: on its seeds, on every truncation and many changes of
// them, and on the inputs that once broke it, which are test/fuzz/findings/TARGET-*.
#include "fuzz/target.hpp"

#include <fstream>
#include <glob.h>
#include <iterator>

#include "support/job.h" // Last, for its macros.

using namespace ofishim::fuzz;

namespace {

int count_refused_changes(const Target &target, const std::string &seed)
{
    int refused = 0;
    for (size_t at = 0; at < seed.size(); at++) {
        refused += target.run(seed.substr(0, at)) ? 0 : 1;
        for (const int bits : {0x01, 0x10, 0x80, 0xff}) {
            std::string changed = seed;
            changed[at] = static_cast<char>(changed[at] ^ bits);
            refused += target.run(changed) ? 0 : 1;
        }
    }
    return refused;
}

void replay(void **state)
{
    const Target &target = *static_cast<const Target *>(*state);
    for (const std::string &seed : target.seeds()) {
        assert_true(target.run(seed));
        assert_true(count_refused_changes(target, seed) > 0);
    }
    glob_t findings{};
    glob((std::string("test/fuzz/findings/") + target.name + "-*").c_str(), 0, nullptr, &findings);
    for (size_t i = 0; i < findings.gl_pathc; i++) {
        std::ifstream file(findings.gl_pathv[i]);
        target.run(std::string(std::istreambuf_iterator<char>(file), {}));
    }
    globfree(&findings);
}

} // namespace

int main()
{
    CMUnitTest tests[targets.size()];
    for (size_t i = 0; i < targets.size(); i++) {
        tests[i] = {targets[i]->name, replay, nullptr, nullptr, const_cast<Target *>(targets[i])};
    }
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
