#include "tool/doctor/job.hpp"

#include "tool/doctor/mpi_calls.h"
#include "tool/installation.hpp"
#include "tool/program/runtimes.hpp"

#include <algorithm>
#include <dlfcn.h>
#include <thread>
#include <unistd.h>

namespace ofishim::tool {
namespace {

// A rank may sit out several of the library's timeouts before it answers.
constexpr int timeouts_for_reply = 6;

// A failure may be this host's alone, and the other ranks would wait in MPI_Init for ever.
void *load(const std::string &path)
{
    void *library = dlopen(path.c_str(), RTLD_NOW | RTLD_GLOBAL);
    if (library != nullptr) return library;
    const std::string message = "MPI does not load on " + host_name() + ": " + dlerror() +
                                "\nCure: load the MPI's module, or name a program that uses it: "
                                "ofishim doctor PROGRAM";
    refuse_without_mpi(message.c_str());
}

// Returns its family, or nothing if the program shows no MPI that we could use.
std::string load_mpi_of(const std::string &program)
{
    if (program.empty()) return "";
    try {
        const ElfFile file(find_program(program));
        const LinkMap libraries(file, Search{});
        const Mpi mpi = find_mpi(libraries);
        if (mpi.family == nullptr || mpi.holder->user == nullptr || !has_dropin(mpi.family->folder))
            return "";
        load(mpi.holder->file->path());
        return mpi.family->folder;
    } catch (const BadFile &) {
        return ""; // The check of the program says what is wrong with it.
    }
}

bool is_started_by(launcher_kind kind)
{
    return std::ranges::any_of(launchers, [kind](const launcher &names) {
        return names.kind == kind && launcher_number(names.rank) >= 0;
    });
}

// Open MPI ends the process if it cannot reach its launcher, so it is tried only where it may.
std::string family_for(const Launch &launch)
{
    const auto folder = [](int family) { return mpi_families[family].folder; };
    Words families{folder(FAMILY_MPICH), folder(FAMILY_STANDARD_ABI)};
    if (is_started_by(LAUNCHER_PMIX) || is_started_by(LAUNCHER_OPEN_MPI))
        families.insert(is_started_by(LAUNCHER_PMI) ? families.end() : families.begin(),
                        folder(FAMILY_OPEN_MPI));
    for (const std::string &family : families)
        if (has_dropin(family)) return family;
    throw JobFault("this ofishim has no MPI that works with the launcher, so it cannot join the " +
                       std::to_string(launch.size) + " processes",
                   launch.by_slurm && !any_armci_dropin().empty() ? launch.cure()
                                                                  : rebuild_with_mpi_cure);
}

const mpi_calls *load_calls(const Launch &launch, const std::string &program)
{
    std::string family = load_mpi_of(program);
    if (family.empty()) family = family_for(launch);
    const std::string path = dropin_folder(family) + "/" MPI_CALLS_FILE;
    const void *calls = dlsym(load(path), MPI_CALLS_SYMBOL);
    if (calls == nullptr) throw JobFault(path + " is not ofishim's", reinstall_cure);
    return static_cast<const mpi_calls *>(calls);
}

} // namespace

Job::Job(const Launch &launch, const std::string &program, std::chrono::seconds timeout)
    : mpi_(load_calls(launch, program)), reply_timeout_(timeout * timeouts_for_reply)
{
    mpi_->start(&rank_, &size_);
    if (size_ >= launch.size) return;
    finish();
    throw JobFault(launch.mismatch(size_), launch.cure());
}

void Job::send(int rank, std::string_view bytes) const
{
    mpi_->send(rank, bytes.data(), static_cast<int>(bytes.size()));
}

bool Job::is_over(int rank, Clock::time_point start) const
{
    return mpi_->probe(rank) >= 0 || (rank_ == 0 && Clock::now() - start > reply_timeout_);
}

std::string Job::receive(int rank, Clock::time_point start) const
{
    // Sleeps grow with the wait, so that ranks with nothing to do leave the cores to the others.
    constexpr Clock::duration longest_sleep = std::chrono::milliseconds(20);
    while (!is_over(rank, start))
        std::this_thread::sleep_for(std::min((Clock::now() - start) / 8, longest_sleep));
    const int length = mpi_->probe(rank);
    if (length < 0)
        throw JobFault("rank " + std::to_string(rank) + " has not answered through MPI for " +
                           std::to_string(reply_timeout_.count()) + " s",
                       "check that its host runs, and that MPI reaches it from the first host; "
                       "`ofishim ping` tests that link without MPI");
    std::string bytes(static_cast<size_t>(length), '\0');
    mpi_->receive(rank, bytes.data(), length);
    return bytes;
}

void Job::require_length(const std::string &bytes, size_t length)
{
    if (bytes.size() != length)
        throw JobFault("the hosts' copies of ofishim do not understand each other",
                       "install the same release on every host");
}

void Job::finish() const
{
    mpi_->finish();
}

void Job::abort(int status) const
{
    (void)std::fflush(nullptr);
    let_launcher_read(STDOUT_FILENO);
    mpi_->abort(status);
    _exit(status);
}

} // namespace ofishim::tool
