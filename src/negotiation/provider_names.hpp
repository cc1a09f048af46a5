// What the names in OFISHIM_PROVIDER and FI_PROVIDER stand for.
#pragma once

#include "base/settings.hpp"

#include <rdma/fabric.h>

#include <optional>
#include <string>
#include <string_view>

namespace ofishim {

// A name stands for a whole provider or for one of its layers, with or without "ofi_"; and "tcp"
// stands for "net" too.
bool names_provider(std::string_view name, std::string_view provider);

// The place of the first name that stands for `provider`: 0 if the list prefers none, and nothing
// if it leaves the provider out.
std::optional<size_t> provider_preference(const NameList &list, std::string_view provider);

// Whether `list` or FI_PROVIDER names the provider as one to use.
bool is_requested(const NameList &list, std::string_view provider);

// Whether one of them names this very core provider: "tcp" does not name "net" here.
bool is_named(const NameList &list, std::string_view core);

// Fails with OFISHIM_ERR_SETTING on a name that neither we nor `existing` know.
void check_provider_names(const NameList &list, const fi_info *existing);

// Why none of `existing` goes by `name`; empty if one does.
std::string why_absent(const std::string &name, const fi_info *existing);

// "name: why it is absent", for each absent one among the first `count` that `list` asks for.
std::vector<std::string> absent_providers(const NameList &list, size_t count,
                                          const fi_info *existing);

// What FI_PROVIDER holds that its author cannot have meant, such as a carriage return; or empty.
std::string libfabric_filter_mistake();

// A line to add to `explanation`, after a newline, if FI_PROVIDER is set and it does not say so.
std::string libfabric_filter_note(const std::string &explanation);

// Hooks and helpers, which fi_getinfo lists although they reach no network.
bool is_helper_provider(std::string_view provider);

} // namespace ofishim
