#include "runtime/status_file.hpp"

#include <cerrno>
#include <sys/stat.h>

namespace ofishim {

StatusFile::StatusFile(const Group &group)
    : file_(create_memory_file(sizeof(StatusRecord), StatusRecord::file_name)), mapping_(file_),
      record_(new (mapping_.data()) StatusRecord{})
{
    fchmod(file_.get(), S_IRUSR);
    StatusRecord &record = *record_;
    record.process = getpid();
    record.rank = group.rank();
    record.size = group.size();
    record.opened_at = record.ticked_at = record.synchronised_at = Clock::now();
    record.named_peer = unknown_peer;
    set_name(record.program, program_invocation_short_name);
    gethostname(record.host.data(), record.host.size() - 1);
    record.format.store(StatusRecord::current_format, std::memory_order_release);
}

void set_name(StatusRecord::Name &name, std::string_view text) noexcept
{
    name[text.copy(name.data(), name.size() - 1)] = '\0';
}

} // namespace ofishim
