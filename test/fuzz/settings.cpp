// Settings. An input is lines of NAME=value, which become the whole environment.
#include "base/settings.hpp"
#include "base/setting_value.hpp"
#include "fuzz/target.hpp"
#include "negotiation/interfaces.hpp"
#include "negotiation/provider_names.hpp"

#include <algorithm>
#include <cstring>
#include <unistd.h>
#include <utility>

namespace ofishim::fuzz {
namespace {

std::vector<std::string> seeds()
{
    return {"OFISHIM_PROVIDER= 'TCP;ofi_rxm, shm' \nOFISHIM_INTERFACE=^eth*,10.0.0.0/8,fe80::/10",
            "OFISHIM_TIMEOUT=1.5 min\nOFISHIM_LOG=Debug\nOFISHIM_STATS=on\nOFISHIM_LIBRARY=\"a b\"",
            "OFISHIM_ATOMICS=native\nOFISHIM_PROGRESS=manual\nOFISHIM_SHARED_MEMORY=no",
            "COMEX_OFI_PROVIDER=^psm3\nCOMEX_OFI_NATIVE_ATOMICS=1\nCOMEX_OFI_LOG_LEVEL=4",
            "OFISHIM_TIMEOUT=250ms\nOFISHIM_PROVIDR=tcp\nFI_PROVIDER=^tcp\nOFISHIM_COMPAT=off"};
}

void read_all()
{
    const Settings settings = read_settings(ofishim_options{});
    require(settings.timeout >= Duration::zero() && settings.timeout <= longest_timeout,
            "a timeout cannot overflow a deadline");
    check_interface_names(settings.interfaces);
    check_provider_names(settings.providers, nullptr);
    (void)is_requested(settings.providers, "tcp;ofi_rxm");
    (void)read_shim_settings();
}

bool run(std::string_view input)
{
    std::string text(input);
    std::ranges::replace(text, '\n', '\0');
    std::vector<char *> variables;
    for (size_t at = 0; at < text.size(); at += std::strlen(&text[at]) + 1) {
        variables.push_back(&text[at]);
    }
    variables.push_back(nullptr);
    char **const own = std::exchange(environ, variables.data());
    const bool accepted = accepts(OFISHIM_ERR_SETTING, read_all);
    environ = own;
    return accepted;
}

} // namespace

const Target settings_target{"settings", seeds, run};

} // namespace ofishim::fuzz
