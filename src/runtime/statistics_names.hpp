// Where each rank's statistics go. Others may write to that folder, so nothing that is found under
// one of these names is followed, waited for or overwritten.
#pragma once

#include "base/descriptor.hpp"
#include "base/group.hpp"
#include "base/log.hpp"

#include <string>

namespace ofishim {

// A folder gets "stats.RANK.json". In a job of several ranks, "run.json" becomes "run.RANK.json".
class StatisticsNames {
public:
    struct File {
        std::string path;
        Descriptor descriptor; // None for a stream.
    };

    // `setting` is an absolute path.
    StatisticsNames(const std::string &setting, const Group &group);

    // So that a mistyped path stops a job at its start, and does not lose its figures at the end.
    void require_writable() const;
    // This rank's stream, or an empty file. What had its name goes to a folder named after `job`,
    // or else stays, and the file gets another name.
    [[nodiscard]] File claim(const std::string &job, const Log &log) const;

private:
    [[nodiscard]] std::string path_of(int rank, const std::string &mark = "") const;
    [[nodiscard]] bool is_stream() const;

    std::string stem_;
    std::string ending_;
    int rank_;
    int size_;
    bool numbered_;
};

// To append to a stream that claim() gave, without waiting for a reader. Sets errno and gives -1
// if that fails.
int open_statistics_stream(const std::string &path);

} // namespace ofishim
