// A C++ program's exception passes into libofishim, which has a C++ library of its own.
#include <ofishim/ofishim.hpp>

#include <cstdio>
#include <stdexcept>

int main() // NOLINT(bugprone-exception-escape)
{
    const ofishim::Context context(ofishim::sized<ofishim_options>());
    const auto condition = [](void *) -> int { throw std::runtime_error("from the program"); };
    if (ofishim_progress_until(context.get(), condition, nullptr) == OFISHIM_OK) return 1;
    std::puts(ofishim_last_error());
}
