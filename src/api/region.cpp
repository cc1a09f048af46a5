#include "api/handles.hpp"

using namespace ofishim;

ofishim_status ofishim_region_register(ofishim_context *context, void *base, size_t length,
                                       const ofishim_memory_options *options,
                                       ofishim_region **region) noexcept
{
    clear_result(region);
    return on(__func__, context, [&](Context &self) {
        ofishim_region *&made = *required(region, "region");
        const MemoryOptions known = read_memory_options(options, OFISHIM_MEMORY_READ_ONLY);
        made = reinterpret_cast<ofishim_region *>(&self.handles().make<Region>(
            self.services(), base, length, known.flags != 0, known.device));
    });
}

ofishim_status ofishim_region_release(ofishim_region *region) noexcept
{
    if (region == nullptr) return OFISHIM_OK;
    return guarded(__func__, [&] { reinterpret_cast<Region *>(region)->release(); });
}

ofishim_status ofishim_region_export(const ofishim_region *region, ofishim_key *key) noexcept
{
    return guarded(__func__, [&] {
        *required(key, "key") =
            encode(reinterpret_cast<const Region *>(required(region, "region"))->key());
    });
}

ofishim_status ofishim_key_import(ofishim_context *context, const ofishim_key *key,
                                  ofishim_key_info *info) noexcept
{
    return on(__func__, context, [&](Context &self) {
        const Key decoded = decode(*required(key, "key"));
        if (info != nullptr) checked_struct_size(info, "info");
        const ofishim_key_info imported = self.imports().add(decoded);
        if (info != nullptr) write_struct(info, imported, "info");
    });
}

ofishim_status ofishim_key_forget(ofishim_context *context, const ofishim_key *key) noexcept
{
    return on(__func__, context,
              [&](Context &self) { self.imports().forget(decode(*required(key, "key"))); });
}
