// The memory file that holds a context's StatusRecord.
#pragma once

#include "base/group.hpp"
#include "base/status_record.hpp"
#include "memory/mapping.hpp"

#include <string_view>

namespace ofishim {

class StatusFile {
public:
    explicit StatusFile(const Group &group);

    [[nodiscard]] StatusRecord &record() const noexcept { return *record_; }

private:
    Descriptor file_;
    Mapping mapping_;
    StatusRecord *record_;
};

// Cuts `text` to fit.
void set_name(StatusRecord::Name &name, std::string_view text) noexcept;

} // namespace ofishim
