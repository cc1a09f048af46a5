// One run of a job in a fresh folder, and what is kept of it.
#pragma once

#include "tool/text.hpp"

#include <filesystem>

namespace ofishim::tool {

// A command that works from any folder, and the files that must be copied there.
struct PortableJob {
    // Throws if an input is missing.
    PortableJob(Words words, const Words &named_inputs, const std::string &input_stream);

    Words command;
    std::vector<std::filesystem::path> inputs;
    std::filesystem::path standard_input;
};

struct Trial {
    // `launcher` goes before the job's command. `folder` must not exist.
    static Trial run(const std::filesystem::path &folder, const Words &launcher,
                     const PortableJob &job);
    // Of an earlier run().
    static Trial load(const std::filesystem::path &folder);

    // Beside the folder, so that the job cannot overwrite them.
    [[nodiscard]] std::string standard_output() const { return folder.string() + ".out"; }
    [[nodiscard]] std::string standard_error() const { return folder.string() + ".err"; }

    std::filesystem::path folder;
    int status; // As a shell gives it.
    double seconds;
};

} // namespace ofishim::tool
