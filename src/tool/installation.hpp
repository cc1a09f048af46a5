// Where this copy of ofishim keeps its libraries, wherever its prefix has been moved.
#pragma once

#include "tool/text.hpp"

namespace ofishim::tool {

// The folder of the libofishim that was installed with this program.
std::string library_folder();

Words dropin_names();
// The folder of the drop-in with one of those names; it may not exist.
std::string dropin_folder(const std::string &name);
Words installed_dropins();
bool has_dropin(const std::string &name);
// The name of an installed drop-in for some MPI; empty if there is none.
std::string any_armci_dropin();

} // namespace ofishim::tool
