#include "api/handles.hpp"

using namespace ofishim;

ofishim_status ofishim_device_count(int *count) noexcept
{
    return guarded(__func__, [&] {
        *required(count, "count") = 0;
        *count = device::load_driver()->start();
    });
}

ofishim_status ofishim_device_get_info(ofishim_context *context, int device,
                                       ofishim_device_info *info) noexcept
{
    return on(__func__, context, [&](Context &self) {
        checked_struct_size(info, "info");
        const device::Description description = self.devices().describe(device);
        const auto support = [&](bool native) {
            if (self.settings().native_atomics) return OFISHIM_SUPPORT_ABSENT;
            return native ? OFISHIM_SUPPORT_NATIVE : OFISHIM_SUPPORT_EMULATED;
        };
        ofishim_device_info found{};
        description.name.copy(found.name, sizeof found.name - 1);
        found.memory = description.memory;
        found.within_host = support(self.settings().shared_memory);
        found.between_hosts = support(self.available_provider().traits.device_memory);
        write_struct(info, found, "info");
    });
}

ofishim_status ofishim_copy(ofishim_context *context, void *destination, const void *source,
                            size_t length) noexcept
{
    return on(__func__, context, [&](Context &self) {
        if (length == 0) return;
        if (length > PTRDIFF_MAX)
            fail(OFISHIM_ERR_ARGUMENT, "the length is negative: %zd", static_cast<ssize_t>(length));
        self.devices().copy(required(destination, "destination"), required(source, "source"),
                            length);
    });
}
