// What the launcher says that it started. An MPI that cannot talk to its launcher makes a job of
// one rank from each process, and only this shows it.
#pragma once

#include <array>
#include <cstdio>
#include <cstdlib>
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
        struct Variables {
            const char *size, *rank, *rank_on_host;
            bool of_slurm;
        };
        // Inside an allocation, mpirun's ranks inherit Slurm's variables from its daemons.
        constexpr std::array<Variables, 4> launchers{{
            {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", false},
            {"PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID", false},
            {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID", true},
            {"PMI_SIZE", "PMI_RANK", "PMI_LOCAL_RANK", false},
        }};
        for (const Variables &names : launchers) {
            const Launch launch{number_in(names.size), number_in(names.rank),
                                number_in(names.rank_on_host), names.of_slurm};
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
        const char *text = std::getenv(variable); // NOLINT(concurrency-mt-unsafe)
        const bool is_number = text != nullptr && *text >= '0' && *text <= '9';
        return is_number ? static_cast<int>(std::strtol(text, nullptr, 10)) : -1;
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
