#include "api/choice.hpp"
#include "api/handles.hpp"
#include "runtime/dump.hpp"

using namespace ofishim;

ofishim_status ofishim_open(const ofishim_options *options, ofishim_context **context) noexcept
{
    clear_result(context);
    return on_group_of(__func__, options, [&](const Group &group) {
        auto opened = Context::open(group, [&] {
            required(context, "context");
            const ofishim_options known = read_struct(options, "options");
            if (known.reserved != 0)
                fail(OFISHIM_ERR_UNSUPPORTED, "`options->reserved` is not zero");
            return known;
        });
        *context = reinterpret_cast<ofishim_context *>(opened.release());
    });
}

ofishim_status ofishim_close(ofishim_context *context) noexcept
{
    const std::unique_ptr<Context> closing(unwrap(context));
    return closing ? on(__func__, context, [](Context &self) { self.finish(); }) : OFISHIM_OK;
}

void ofishim_abandon(ofishim_context *context) noexcept
{
    delete unwrap(context);
}

ofishim_status ofishim_get_info(const ofishim_context *context, ofishim_info *info) noexcept
{
    return on(__func__, context, [&](Context &self) { write_struct(info, self.info(), "info"); });
}

ofishim_status ofishim_get_job_info(const ofishim_context *context, ofishim_job_info *info) noexcept
{
    return on(__func__, context,
              [&](const Context &self) { write_struct(info, self.job_info(), "info"); });
}

ofishim_status ofishim_get_candidate(const ofishim_context *context, size_t index,
                                     ofishim_candidate *candidate) noexcept
{
    return on(__func__, context, [&](Context &self) {
        write_candidate(self.available_provider().candidates, index, candidate);
    });
}

ofishim_status ofishim_progress(ofishim_context *context) noexcept
{
    return on(__func__, context, [](Context &self) {
        if (self.transport().progress().serve_event_loop()) return;
        ProgressLock lock(self.transport().progress());
        lock.poll();
    });
}

ofishim_status ofishim_get_descriptor(ofishim_context *context, int *descriptor) noexcept
{
    return on(__func__, context, [&](Context &self) {
        required(descriptor, "descriptor");
        const ProgressGuard guard(self.transport().mutex());
        *descriptor = self.transport().progress().event_descriptor();
    });
}

int ofishim_assist(ofishim_context *context) noexcept
{
    return context != nullptr && unwrap(context)->transport().progress().assist() ? 1 : 0;
}

ofishim_status ofishim_while_waiting(ofishim_context *context, void (*function)(void *user),
                                     void *user) noexcept
{
    return on(__func__, context, [&](Context &self) {
        const ProgressGuard guard(self.transport().mutex());
        self.transport().progress().set_idle_hook({function, user});
    });
}

ofishim_status ofishim_save_statistics(ofishim_context *context) noexcept
{
    return on(__func__, context, [](Context &self) { self.save_statistics(); });
}

ofishim_status ofishim_dump(ofishim_context *context, ofishim_format format, char *text,
                            size_t capacity, size_t *length) noexcept
{
    return on(__func__, context, [&](Context &self) {
        required(length, "length");
        if (capacity != 0) required(text, "text")[0] = '\0';
        if (number_in(format) > OFISHIM_FORMAT_JSON) {
            fail(OFISHIM_ERR_ARGUMENT, "%u is not a format", number_in(format));
        }
        const Report report = dump(self);
        const std::string written = format == OFISHIM_FORMAT_JSON ? report.json() : report.text();
        *length = written.size() + 1;
        if (*length > capacity) {
            fail(OFISHIM_ERR_TRUNCATED, "the dump needs %zu bytes, and the buffer has %zu", *length,
                 capacity);
        }
        std::memcpy(text, written.c_str(), *length);
    });
}
