// What keeps the kernel from starting a file, where its own error would mislead.
#pragma once

#include "tool/program/elf_file.hpp"

namespace ofishim::tool {

// Each is empty if the file can start. A doubt is added to `warnings`.
std::string obstacle_to_script(const std::string &path, Words &warnings);
std::string obstacle_to_program(const ElfFile &file);

} // namespace ofishim::tool
