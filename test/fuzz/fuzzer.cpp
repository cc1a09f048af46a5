// libFuzzer's entry points. TEST_FUZZ_TARGET names the target; its seeds go to the corpus folder,
// which is the last argument.
#include "fuzz/target.hpp"

#include <cstdint>
#include <fstream>

using namespace ofishim::fuzz;

namespace {
const Target *chosen;
}

extern "C" int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *name = std::getenv("TEST_FUZZ_TARGET");
    for (const Target *target : targets) {
        if (name != nullptr && std::string_view(name) == target->name) chosen = target;
    }
    require(chosen != nullptr, "TEST_FUZZ_TARGET names a target");
    int count = 0;
    for (const std::string &seed : chosen->seeds()) {
        std::ofstream((*argv)[*argc - 1] + ("/seed-" + std::to_string(++count))) << seed;
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chosen->run({reinterpret_cast<const char *>(data), size});
    return 0;
}
