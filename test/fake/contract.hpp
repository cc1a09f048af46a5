// What every call into the fake shares: the lock, the report of a broken rule, injected failures.
#pragma once

#include "base/mutex.hpp"

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <array>
#include <cstring>
#include <exception>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace fake {

using ofishim::Lock;
using ofishim::Mutex;

// Prints the rule and aborts.
[[noreturn, gnu::format(printf, 1, 2)]] void broken(const char *pattern, ...);
[[gnu::format(printf, 2, 3)]] void require(bool holds, const char *pattern, ...);

// Guards all of the fake's state.
Mutex &state_lock();

// Read through fake_fabric_count().
struct Counters {
    long failures = 0;
    long objects = 0;
    long addresses = 0;
    long sends = 0;
    long writes = 0;
    long reads = 0;
    long atomics = 0;
    long domains = 0;
    long registrations = 0;
    long dmabufs = 0;
    long device_addresses = 0;
    long error_events = 0;
    long waitable_queues = 0;
    long sized_queues = 0;
};
Counters &counters();

// Keeps the FI_ and PSM3_ variables that are set now, for fake_fabric_variable().
void note_variables();
std::map<std::string, std::string> &noted_variables();

// The same sequence in every run.
uint64_t random_below(uint64_t bound);

// Takes up TEST_FAKE_FAIL_CALL and TEST_FAKE_BROKEN. Only calls that begin an open do this, so that
// a test may change its environment while a progress thread runs.
void read_faults();
bool must_fail(std::string_view provider, std::string_view call);

// Runs one call that can fail. `body` returns 0, a count or a negative code.
template <class Body> auto fallible(std::string_view provider, std::string_view call, Body body)
{
    using Result = decltype(body());
    const Lock lock(state_lock());
    try {
        return must_fail(provider, call) ? Result{-FI_EIO} : body();
    } catch (const std::exception &) {
        return Result{-FI_ENOMEM};
    }
}

// A table of calls whose slots all report that they are not modelled, until they are filled.
template <class Table> Table blank_table()
{
    using Slot = void (*)();
    std::array<Slot, sizeof(Table) / sizeof(Slot)> slots{};
    slots.fill([] { broken("the fake does not model this call; a debugger shows which it is"); });
    Table table;
    std::memcpy(&table, slots.data(), sizeof table);
    table.size = sizeof table;
    return table;
}

// Anything with a fid. It knows what it was opened from or bound to, which fixes the closing order.
class Object {
public:
    Object(const Object &) = delete;
    Object &operator=(const Object &) = delete;
    virtual ~Object();

    void use(Object &other);
    void require_unused() const;

protected:
    explicit Object(const char *kind);

private:
    const char *kind_;
    std::vector<Object *> used_;
    std::vector<Object *> users_;
};

// The object behind a handle. `Type` derives from `Type::Handle`, whose first member is the fid.
template <class Type> Type &object_of(fid *handle)
{
    if (handle == nullptr || handle->fclass != Type::fid_class)
        broken("a handle of the wrong class was passed");
    return *static_cast<Type *>(reinterpret_cast<typename Type::Handle *>(handle));
}

// The calls on `Type`'s fid: closing, and its own bind() and control() where it has them.
template <class Type> fid make_fid(void *context)
{
    static fi_ops calls = [] {
        auto table = blank_table<fi_ops>();
        table.close = [](fid *handle) {
            const Lock lock(state_lock());
            Type &object = object_of<Type>(handle);
            object.require_unused();
            delete &object;
            return 0;
        };
        if constexpr (requires { &Type::bind; }) {
            table.bind = [](fid *handle, fid *other, uint64_t flags) {
                Type &object = object_of<Type>(handle);
                return fallible(object.profile.provider, "fi_bind",
                                [&] { return object.bind(other, flags); });
            };
        }
        if constexpr (requires { &Type::control; }) {
            table.control = [](fid *handle, int command, void *argument) {
                Type &object = object_of<Type>(handle);
                const auto body = [&] { return object.control(command, argument); };
                if (command == FI_UNMAP_KEY) { // Like closing, it is not made to fail.
                    const Lock lock(state_lock());
                    return body();
                }
                return fallible(object.profile.provider,
                                command == FI_ENABLE ? "fi_enable" : "fi_control", body);
            };
        }
        return table;
    }();
    return {Type::fid_class, context, &calls};
}

} // namespace fake
