// The commands of bin/ofishim. Each returns the exit status, or throws with a message for the user.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace ofishim::tool {

constexpr int usage_status = 2;

// A failure that has an exit status other than 1.
struct Exit : std::runtime_error {
    Exit(int code, const std::string &message) : std::runtime_error(message), status(code) {}
    int status;
};

struct InfoOptions {
    std::string provider;
    bool json = false;
};
int info(const InfoOptions &options);

struct RunOptions {
    std::string provider;
    std::string dropin;       // Empty: work it out from the program.
    char **command = nullptr; // The program and its arguments, ending in a null pointer.
};
[[noreturn]] void run(const RunOptions &options);

struct CompareOptions {
    std::vector<std::string> patterns;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs; // Empty: the standard output and error.
    std::string standard_input;
    std::string reference; // Empty: run the job on its own runtime too.
    std::string provider;
    double tolerance = 1e-6;
    double relative_tolerance = 1e-9;
    bool only_matching = false;
    bool json = false;
    char **command = nullptr; // As for run.
};
int compare(const CompareOptions &options);

struct DoctorOptions {
    std::string program; // Empty: only the machine.
    bool skip_machine = false;
    bool json = false;
    bool strict = false;  // A warning fails too.
    size_t partners = 16; // Under a launcher: how many other hosts each one is tested with.
    int timeout_seconds = 10;
};
int doctor(const DoctorOptions &options);

int status();

struct ReportOptions {
    std::string path;
    std::string output; // Empty: beside the statistics.
};
int report(const ReportOptions &options);

constexpr size_t longest_ping = size_t{16} << 20;
struct PingOptions {
    std::string provider;
    std::string address; // Empty, for a server: a free port on the chosen interface.
    bool listen = false;
    bool once = false;
    size_t count = 1000;
    size_t size = 8;
    int timeout_seconds = 10;
};
int ping(const PingOptions &options);

} // namespace ofishim::tool
