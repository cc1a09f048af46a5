// What the launcher says that it started. An MPI that cannot talk to its launcher makes a job of
// one rank from each process, and only this shows it.
#pragma once

#include "base/launchers.h"

#include <cstdio>
#include <optional>
#include <string>

namespace ofishim {

struct Launch {
    int size;
    int rank;
    int rank_on_host;
    bool by_slurm;

    // Empty if no launcher that we know started this process.
    static std::optional<Launch> find()
    {
        for (const launcher &names : launchers) {
            const Launch launch{number_in(names.size), number_in(names.rank),
                                number_in(names.rank_on_host), names.kind == LAUNCHER_SLURM};
            // What is typed into the shell of `srun --pty` runs once, however many tasks there are.
            const bool is_typed = launch.by_slurm && number_in("SLURM_PTY_PORT") >= 0;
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

private:
    static int number_in(const char *variable)
    {
        return static_cast<int>(launcher_number(variable));
    }
};

// Of all the processes that were launched, only the first one prints.
inline void warn_if_job_was_split(int world_size)
{
    const std::optional<Launch> launch = Launch::find();
    if (!launch || launch->rank != 0 || world_size >= launch->size) return;
    (void)std::fprintf(stderr, "ofishim: warning: %s\nCure: %s\n",
                       launch->mismatch(world_size).c_str(), launch->cure());
}

} // namespace ofishim
