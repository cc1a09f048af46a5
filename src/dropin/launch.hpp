// What a process learns from its launcher and its environment.
#pragma once

#include "base/launchers.h"

#include <algorithm>
#include <cstdio>
#include <optional>
#include <string>
#include <sys/utsname.h>

namespace ofishim {

// What the launcher says that it started. An MPI that cannot talk to its launcher makes a job of
// one rank from each process, and only this shows it.
struct Launch {
    long size;
    long rank;
    long rank_on_host;
    bool by_slurm;

    // Empty if no launcher that we know started this process.
    static std::optional<Launch> find()
    {
        for (const launcher &names : launchers) {
            const Launch launch{launcher_number(names.size), launcher_number(names.rank),
                                launcher_number(names.rank_on_host), names.kind == LAUNCHER_SLURM};
            // What is typed into the shell of `srun --pty` runs once, however many tasks there are.
            const bool is_typed = launch.by_slurm && launcher_number("SLURM_PTY_PORT") >= 0;
            if (launch.size > 0 && launch.rank >= 0 && launch.rank_on_host >= 0 && !is_typed)
                return launch;
        }
        return std::nullopt;
    }

    [[nodiscard]] std::string mismatch(int world_size) const
    {
        return std::string(by_slurm ? "Slurm" : "mpirun") + " launched " + std::to_string(size) +
               " processes, but MPI has made separate jobs of " + std::to_string(world_size) +
               (world_size == 1 ? " rank" : " ranks") + " from them";
    }

    [[nodiscard]] const char *cure() const
    {
        return by_slurm ? "give srun --mpi=pmix for Open MPI, or --mpi=pmi2 for the MPICH family; "
                          "`srun --mpi=list` shows which it has"
                        : "use the mpirun of the MPI that the program was built with";
    }
};

inline std::string host_name()
{
    utsname system{};
    uname(&system);
    return system.nodename;
}

// A variable's value, without the spaces and quotes that job scripts leave around it.
inline std::string setting(const char *name)
{
    const char *text = std::getenv(name); // NOLINT(concurrency-mt-unsafe)
    std::string_view value = text != nullptr ? text : "";
    constexpr std::string_view padding = " \t\r\n'\"";
    value.remove_prefix(std::min(value.find_first_not_of(padding), value.size()));
    return std::string(value.substr(0, value.find_last_not_of(padding) + 1));
}

// Of all the processes that were launched, only the first one prints.
inline void warn_if_job_was_split(int world_size)
{
    const std::optional<Launch> launch = Launch::find();
    if (!launch || launch->rank != 0 || world_size >= launch->size) return;
    (void)std::fprintf(stderr, "ofishim: warning: %s\nCure: %s\n",
                       launch->mismatch(world_size).c_str(), launch->cure());
}

} // namespace ofishim
