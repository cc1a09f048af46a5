// ofishim doctor: the machine's findings and the program's, each with its cure.
#include "tool/commands.hpp"
#include "tool/machine.hpp"
#include "tool/plan.hpp"

#include <cstdio>

namespace ofishim::tool {
namespace {

// Returns whether any is a fault.
bool print(const std::string &title, const Findings &findings)
{
    std::printf("%s\n", title.c_str());
    for (const Finding &finding : findings) std::fputs(to_text(finding).c_str(), stdout);
    return has_fault(findings);
}

} // namespace

int doctor(const DoctorOptions &options)
{
    const std::string path = options.program.empty() ? "" : find_program(options.program);
    const bool machine_fails = !options.skip_machine && print("This machine", check_machine());
    const bool program_fails =
        !path.empty() && print(shell_quote(path), plan_for(path, Purpose::explain).findings);
    return machine_fails || program_fails ? 1 : 0;
}

} // namespace ofishim::tool
