/**
 * @file
 * The C ABI for C++20, in headers alone: move-only owners, spans, and exceptions.
 *
 * Each member has the contract and thread safety of the C function that it names. A failure throws
 * ofishim::Error, and ::OFISHIM_AGAIN comes back as false or as an empty optional. Destroy whatever
 * was made from a Context before the Context. For a call that is not here, pass an owner's `get()`
 * to the C function, and its status to check().
 */
#ifndef OFISHIM_OFISHIM_HPP
#define OFISHIM_OFISHIM_HPP

#include <ofishim/remote.hpp>

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <vector>

struct fi_info;

namespace ofishim {
// Renamed whenever a struct grows, so that libraries built with two releases share no inline code.
inline namespace v1 {

/** ::ofishim_address, for use in maps and sets too. */
struct Address : ofishim_address {
    /** No address. */
    Address() noexcept : ofishim_address{} {}
    /** A copy of @p plain. */
    Address(const ofishim_address &plain) noexcept : ofishim_address(plain) {}
    /** ofishim_address_parse(). */
    explicit Address(const std::string &text) : ofishim_address{}
    {
        check(ofishim_address_parse(text.c_str(), this));
    }
    /** ofishim_address_print(). */
    [[nodiscard]] std::string text() const
    {
        char printed[OFISHIM_ADDRESS_TEXT_SIZE];
        check(ofishim_address_print(this, printed, sizeof printed));
        return printed;
    }
    /** ofishim_address_compare(). */
    std::strong_ordering operator<=>(const Address &other) const noexcept
    {
        return ofishim_address_compare(this, &other) <=> 0;
    }
    /** ofishim_address_compare(). */
    bool operator==(const Address &other) const noexcept { return std::is_eq(*this <=> other); }
};

/** @cond */
namespace detail {

inline bool check_receipt(ofishim_status status, const ofishim_envelope &envelope)
{
    if (status == OFISHIM_ERR_TRUNCATED) throw Truncated(envelope);
    return check(status);
}

// An exception may have left only this rank, so no collective call is made while one is in flight.
inline void end_context(ofishim_context *context) noexcept
{
    if (std::uncaught_exceptions() == 0) return (void)ofishim_close(context);
    ofishim_abandon(context);
}
inline void end_window(ofishim_window *window) noexcept
{
    if (std::uncaught_exceptions() == 0) return (void)ofishim_window_free(window);
    ofishim_window_abandon(window);
}
inline void end_mutexes(ofishim_mutexes *mutexes) noexcept
{
    if (std::uncaught_exceptions() == 0) (void)ofishim_mutexes_free(mutexes);
}
inline void end_rwlocks(ofishim_rwlocks *locks) noexcept
{
    if (std::uncaught_exceptions() == 0) (void)ofishim_rwlocks_free(locks);
}
inline void keep(ofishim_window * /*window*/) noexcept {}
inline void end_request(ofishim_request *request) noexcept
{
    (void)ofishim_request_cancel(request);
    (void)ofishim_request_wait(request, nullptr);
}

} // namespace detail
/** @endcond */

/**
 * A send or receive. If it is destroyed unfinished, it is canceled and waited for, to free its
 * buffer. A long send cannot be canceled, so that lasts until its peer receives it or is lost.
 */
class Request : public Owner<ofishim_request, detail::end_request> {
public:
    using Owner::Owner;
    /** ofishim_request_wait(), after which this is empty. */
    ofishim_envelope wait()
    {
        auto envelope = sized<ofishim_envelope>();
        settle(ofishim_request_wait(get(), &envelope), envelope);
        return envelope;
    }
    /** ofishim_request_test(); this is empty unless nothing is returned. */
    std::optional<ofishim_envelope> test()
    {
        auto envelope = sized<ofishim_envelope>();
        const bool over = settle(ofishim_request_test(get(), &envelope), envelope);
        return over ? std::optional(envelope) : std::nullopt;
    }
    /** ofishim_request_cancel(). */
    void cancel() const { check(ofishim_request_cancel(get())); }

private:
    bool settle(ofishim_status status, const ofishim_envelope &envelope)
    {
        if (status != OFISHIM_AGAIN && status != OFISHIM_ERR_ARGUMENT) (void)release();
        return detail::check_receipt(status, envelope);
    }
};

/** A message that Context::claim() has taken out of matching, to be received once. */
struct Claim {
    ofishim_envelope envelope; /**< Its sender, tag and length. */
    ofishim_message *message;  /**< For ofishim_receive_claimed(). */
};

/** ofishim_address_space(), which stays the context's. */
using AddressSpace = Remote<Owner<ofishim_window, detail::keep>>;

/** An open context. It closes collectively, except that an exception in flight abandons it. */
class Context : public Owner<ofishim_context, detail::end_context> {
public:
    /** ofishim_open(). */
    explicit Context(const ofishim_options &options = sized<ofishim_options>())
    {
        make(ofishim_open, &options);
    }
    /** ofishim_close(), for a caller who wants to know how it went. */
    void close() { check(ofishim_close(release())); }

    /** ofishim_get_job_info(). */
    [[nodiscard]] ofishim_job_info job_info() const
    {
        return detail::fetch<ofishim_job_info>(ofishim_get_job_info, get());
    }
    /** ofishim_get_info(). */
    [[nodiscard]] ofishim_info info() const
    {
        return detail::fetch<ofishim_info>(ofishim_get_info, get());
    }
    /** ofishim_get_address(). */
    [[nodiscard]] Address address() const
    {
        return detail::fetch<Address>(ofishim_get_address, get());
    }
    /** ofishim_peer_add(). */
    [[nodiscard]] int add_peer(const Address &address) const
    {
        return detail::fetch<int>(ofishim_peer_add, get(), &address);
    }
    /** ofishim_peer_remove(). */
    void remove_peer(int peer) const { check(ofishim_peer_remove(get(), peer)); }
    /** ofishim_peer_monitor(). */
    void monitor_peer(int peer) const { check(ofishim_peer_monitor(get(), peer)); }
    /** ofishim_peer_next_event(). */
    [[nodiscard]] std::optional<ofishim_peer_event> next_peer_event(int64_t timeout_ms = 0) const
    {
        auto event = sized<ofishim_peer_event>();
        const bool found = check(ofishim_peer_next_event(get(), timeout_ms, &event));
        return found ? std::optional(event) : std::nullopt;
    }
    /** ofishim_progress_for(); false if the time ran out. */
    template <class Condition>
    [[nodiscard]] bool progress_for(Condition condition, int64_t timeout_ms) const
    {
        const auto call = [](void *user) -> int { return (*static_cast<Condition *>(user))(); };
        return check(ofishim_progress_for(get(), call, &condition, timeout_ms));
    }
    /** ofishim_wait_word(); false if the time ran out. */
    bool wait_word(const uint64_t &word, ofishim_comparison comparison, uint64_t value,
                   int peer = OFISHIM_ANY_PEER, int64_t timeout_ms = OFISHIM_FOREVER) const
    {
        return check(ofishim_wait_word(get(), &word, comparison, value, peer, timeout_ms, nullptr));
    }
    /** ofishim_while_waiting(). */
    void while_waiting(void (*function)(void *user), void *user = nullptr) const
    {
        check(ofishim_while_waiting(get(), function, user));
    }
    /** ofishim_hold(); false if a fence on the earlier hold ran out of time. */
    [[nodiscard]] bool hold(uint64_t name) const { return check(ofishim_hold(get(), name)); }
    /** ofishim_fence_hold(). */
    void fence_hold(int peer, uint64_t name, int64_t timeout_ms = OFISHIM_FOREVER) const
    {
        check(ofishim_fence_hold(get(), peer, name, timeout_ms));
    }
    /** ofishim_progress(). */
    void progress() const { check(ofishim_progress(get())); }
    /** ofishim_assist(). */
    [[nodiscard]] bool assist() const noexcept { return ofishim_assist(get()) != 0; }
    /** ofishim_dump(). */
    [[nodiscard]] std::string dump(ofishim_format format = OFISHIM_FORMAT_TEXT) const
    {
        std::string text;
        size_t length = 0;
        ofishim_status status = OFISHIM_OK;
        do {
            text.resize(2 * length); // It may grow between two calls.
            status = ofishim_dump(get(), format, text.data(), text.size(), &length);
        } while (status == OFISHIM_ERR_TRUNCATED);
        check(status);
        text.resize(length - 1);
        return text;
    }

    /** ofishim_address_space(). */
    [[nodiscard]] AddressSpace address_space() const
    {
        return AddressSpace(ofishim_address_space(get()));
    }
    /** ofishim_key_import(). */
    [[nodiscard]] ofishim_key_info import_key(const ofishim_key &key) const
    {
        return detail::fetch<ofishim_key_info>(ofishim_key_import, get(), &key);
    }
    /** ofishim_key_forget(). */
    void forget_key(const ofishim_key &key) const { check(ofishim_key_forget(get(), &key)); }
    /** ofishim_wait(). */
    void wait(ofishim_ticket ticket) const { check(ofishim_wait(get(), ticket)); }
    /** ofishim_request_from_ticket(). */
    [[nodiscard]] Request request_for(ofishim_ticket ticket) const
    {
        return Request(detail::fetch<ofishim_request *>(ofishim_request_from_ticket, get(), ticket,
                                                        nullptr, nullptr));
    }
    /** ofishim_get_descriptor(). */
    [[nodiscard]] int descriptor() const
    {
        return detail::fetch<int>(ofishim_get_descriptor, get());
    }
    /** ofishim_flush_peer(). */
    void flush(int peer) const { check(ofishim_flush_peer(get(), peer)); }
    /** ofishim_flush_all(). */
    void flush() const { check(ofishim_flush_all(get())); }

    /** ofishim_send(). */
    template <Plain Range> void send(int peer, uint64_t tag, const Range &data) const
    {
        const iovec bytes = piece(data);
        check(ofishim_send(get(), peer, tag, bytes.iov_base, bytes.iov_len));
    }
    /** ofishim_receive(); it can throw Truncated. */
    template <Lasting Range>
    ofishim_envelope receive(int peer, uint64_t tag, Range &&buffer,
                             uint64_t mask = OFISHIM_EXACT_TAG) const
    {
        const std::span bytes = std::as_writable_bytes(std::span(buffer));
        auto envelope = sized<ofishim_envelope>();
        detail::check_receipt(
            ofishim_receive(get(), peer, tag, mask, bytes.data(), bytes.size(), &envelope),
            envelope);
        return envelope;
    }
    /** ofishim_probe(). */
    [[nodiscard]] std::optional<ofishim_envelope> probe(int peer, uint64_t tag,
                                                        uint64_t mask = OFISHIM_EXACT_TAG) const
    {
        auto envelope = sized<ofishim_envelope>();
        const bool found = check(ofishim_probe(get(), peer, tag, mask, &envelope));
        return found ? std::optional(envelope) : std::nullopt;
    }
    /** ofishim_claim(). */
    [[nodiscard]] std::optional<Claim> claim(int peer, uint64_t tag,
                                             uint64_t mask = OFISHIM_EXACT_TAG) const
    {
        Claim found{sized<ofishim_envelope>(), nullptr};
        check(ofishim_claim(get(), peer, tag, mask, &found.envelope, &found.message));
        return found.message != nullptr ? std::optional(found) : std::nullopt;
    }
    /** ofishim_receive_claimed(). */
    template <Lasting Range>
    [[nodiscard]] Request start_receive(const Claim &claimed, Range &&buffer) const
    {
        const std::span bytes = std::as_writable_bytes(std::span(buffer));
        return Request(detail::fetch<ofishim_request *>(ofishim_receive_claimed, get(),
                                                        claimed.message, bytes.data(), bytes.size(),
                                                        nullptr, nullptr));
    }
    /** ofishim_send_start(); the request is empty if it must be tried again. */
    [[nodiscard]] Request start_send(int peer, uint64_t tag, std::span<const iovec> pieces) const
    {
        return Request(detail::fetch<ofishim_request *>(
            ofishim_send_start, get(), peer, tag, pieces.data(), pieces.size(), nullptr, nullptr));
    }
    /** ofishim_receive_start(). */
    template <Lasting Range>
    [[nodiscard]] Request start_receive(int peer, uint64_t tag, Range &&buffer,
                                        uint64_t mask = OFISHIM_EXACT_TAG) const
    {
        const std::span bytes = std::as_writable_bytes(std::span(buffer));
        return Request(detail::fetch<ofishim_request *>(ofishim_receive_start, get(), peer, tag,
                                                        mask, bytes.data(), bytes.size(), nullptr,
                                                        nullptr));
    }

    /** ofishim_channel_poll(). */
    [[nodiscard]] std::optional<ofishim_event> poll_channels(int64_t timeout_ms = 0) const
    {
        auto event = sized<ofishim_event>();
        const bool found = check(ofishim_channel_poll(get(), timeout_ms, &event));
        return found ? std::optional(event) : std::nullopt;
    }
    /** ofishim_channel_descriptor(). */
    [[nodiscard]] int channel_descriptor() const
    {
        return detail::fetch<int>(ofishim_channel_descriptor, get());
    }
};

/** The deleter of a Shareable. */
struct FreeShareable {
    /** ofishim_shareable_free(). */
    void operator()(std::byte *base) const noexcept { (void)ofishim_shareable_free(base); }
};
/** Memory that the ranks of this host can map. Destroy the windows on it first. */
using Shareable = std::unique_ptr<std::byte, FreeShareable>;
/** ofishim_shareable_allocate(). The result may be null. */
inline Shareable allocate_shareable(size_t length, size_t alignment = 0) noexcept
{
    return Shareable(static_cast<std::byte *>(ofishim_shareable_allocate(length, alignment)));
}
/** ofishim_is_shareable(). */
inline bool is_shareable(std::span<const std::byte> memory) noexcept
{
    return ofishim_is_shareable(memory.data(), memory.size()) != 0;
}

/** A window. It is freed collectively, except that an exception in flight abandons it. */
class Window : public Remote<Owner<ofishim_window, detail::end_window>> {
public:
    /** ofishim_window_allocate(). */
    Window(const Context &context, size_t length, const ofishim_group *group = nullptr)
    {
        make(ofishim_window_allocate, context.get(), group, length, nullptr);
    }
    /** ofishim_window_create(). */
    Window(const Context &context, std::span<std::byte> memory,
           const ofishim_group *group = nullptr)
    {
        make(ofishim_window_create, context.get(), group, memory.data(), memory.size(), nullptr);
    }
    /** ofishim_window_allocate() on the GPU with the number @p device. */
    static Window on_device(const Context &context, int device, size_t length,
                            const ofishim_group *group = nullptr)
    {
        const ofishim_memory_options options{sizeof options, OFISHIM_MEMORY_DEVICE, device, 0};
        Window window;
        window.make(ofishim_window_allocate, context.get(), group, length, &options);
        return window;
    }
    /** ofishim_window_create_dynamic(). */
    static Window dynamic(const Context &context, const ofishim_group *group = nullptr)
    {
        Window window;
        window.make(ofishim_window_create_dynamic, context.get(), group);
        return window;
    }
    /** ofishim_window_attach(). */
    void attach(std::span<std::byte> memory) const
    {
        check(ofishim_window_attach(get(), memory.data(), memory.size()));
    }
    /** ofishim_window_detach(). */
    void detach(const void *base) const { check(ofishim_window_detach(get(), base)); }
    /** ofishim_window_free(), after which this is empty. */
    void free() { check(ofishim_window_free(release())); }
    /** ofishim_window_base(). */
    [[nodiscard]] void *base() const noexcept { return ofishim_window_base(get()); }
    /** ofishim_window_get_part(). */
    [[nodiscard]] ofishim_window_part part(int rank) const
    {
        return detail::fetch<ofishim_window_part>(ofishim_window_get_part, get(), rank);
    }
    /** ofishim_flush_window(). */
    void flush() const { check(ofishim_flush_window(get())); }
    /** ofishim_window_barrier(). */
    void barrier() const { check(ofishim_window_barrier(get())); }

private:
    Window() = default;
};

/** Mutexes. They are freed collectively, or left to their context by an exception in flight. */
class Mutexes : public Owner<ofishim_mutexes, detail::end_mutexes> {
public:
    /** ofishim_mutexes_create(). */
    Mutexes(const Context &context, size_t count, const ofishim_group *group = nullptr)
    {
        make(ofishim_mutexes_create, context.get(), group, count);
    }
    /** ofishim_mutex_lock(). */
    void lock(int rank, size_t index) const { check(ofishim_mutex_lock(get(), rank, index)); }
    /** ofishim_mutex_try_lock(). */
    [[nodiscard]] bool try_lock(int rank, size_t index) const
    {
        return check(ofishim_mutex_try_lock(get(), rank, index));
    }
    /** ofishim_mutex_unlock(). */
    void unlock(int rank, size_t index) const { check(ofishim_mutex_unlock(get(), rank, index)); }
    /** ofishim_mutex_release(). */
    void release(int rank, size_t index) const { check(ofishim_mutex_release(get(), rank, index)); }
};

/** Shared and exclusive locks, which are freed as Mutexes are. */
class RwLocks : public Owner<ofishim_rwlocks, detail::end_rwlocks> {
public:
    /** ofishim_rwlocks_create(). */
    RwLocks(const Context &context, size_t count, const ofishim_group *group = nullptr)
    {
        make(ofishim_rwlocks_create, context.get(), group, count);
    }
    /** ofishim_rwlock_lock(). */
    void lock(int rank, size_t index, ofishim_lock_mode mode) const
    {
        check(ofishim_rwlock_lock(get(), rank, index, mode));
    }
    /** ofishim_rwlock_try_lock(). */
    [[nodiscard]] bool try_lock(int rank, size_t index, ofishim_lock_mode mode) const
    {
        return check(ofishim_rwlock_try_lock(get(), rank, index, mode));
    }
    /** ofishim_rwlock_unlock(). */
    void unlock(int rank, size_t index) const { check(ofishim_rwlock_unlock(get(), rank, index)); }
    /** ofishim_rwlock_lock_all(). */
    void lock_all(size_t index) const { check(ofishim_rwlock_lock_all(get(), index)); }
    /** ofishim_rwlock_unlock_all(). */
    void unlock_all(size_t index) const { check(ofishim_rwlock_unlock_all(get(), index)); }
};

/** A team. Its calls are collective, but freeing it is not. */
class Team : public Owner<ofishim_team, ofishim_team_free> {
public:
    /** ofishim_team_create(). */
    explicit Team(const Context &context,
                  const ofishim_team_options &options = sized<ofishim_team_options>())
    {
        make(ofishim_team_create, context.get(), &options);
    }
    /** ofishim_team_create(), for a list of members. */
    Team(const Context &context, std::span<const int> peers)
    {
        auto options = sized<ofishim_team_options>();
        const int none = 0;
        options.peers = peers.empty() ? &none : peers.data();
        options.peer_count = peers.size();
        make(ofishim_team_create, context.get(), &options);
    }
    /** ofishim_team_group(). */
    [[nodiscard]] ofishim_group group() const noexcept { return ofishim_team_group(get()); }
    /** ofishim_team_barrier(). */
    void barrier() const { check(ofishim_team_barrier(get())); }
    /** ofishim_team_sync(). */
    void sync() const { check(ofishim_team_sync(get())); }
    /** ofishim_team_sync_window(). */
    void sync(ofishim_window *window) const { check(ofishim_team_sync_window(get(), window)); }
    /** ofishim_team_broadcast(). */
    template <Lasting Range> void broadcast(Range &&buffer, int root) const
    {
        const std::span bytes = std::as_writable_bytes(std::span(buffer));
        check(ofishim_team_broadcast(get(), bytes.data(), bytes.size(), root));
    }
    /** ofishim_team_reduce(), in place. Each of the @p values is one element of @p type. */
    template <Lasting Range>
    void reduce(Range &&values, ofishim_type type, ofishim_op op = OFISHIM_OP_SUM) const
    {
        const std::span all(values);
        check(ofishim_team_reduce(get(), all.data(), all.data(), all.size(), type, op));
    }
    /** ofishim_team_allgather(), of one value from each member. */
    template <class Value>
    requires std::is_trivially_copyable_v<Value>
    [[nodiscard]] std::vector<Value> allgather(const Value &mine) const
    {
        std::vector<Value> all(static_cast<size_t>(group().size));
        check(ofishim_team_allgather(get(), &mine, all.data(), sizeof mine));
        return all;
    }
};

/** Memory that is registered for remote access. */
class Region : public Owner<ofishim_region, ofishim_region_release> {
public:
    /** ofishim_region_register(). */
    Region(const Context &context, std::span<std::byte> memory)
    {
        make(ofishim_region_register, context.get(), memory.data(), memory.size(), nullptr);
    }
    /** ofishim_region_register() with ::OFISHIM_MEMORY_READ_ONLY. */
    static Region read_only(const Context &context, std::span<const std::byte> memory)
    {
        auto options = sized<ofishim_memory_options>();
        options.flags = OFISHIM_MEMORY_READ_ONLY;
        Region region;
        region.make(ofishim_region_register, context.get(), const_cast<std::byte *>(memory.data()),
                    memory.size(), &options);
        return region;
    }
    /** ofishim_region_export(). */
    [[nodiscard]] ofishim_key key() const
    {
        return detail::fetch<ofishim_key>(ofishim_region_export, get());
    }

private:
    Region() = default;
};

/** Accepts incoming connections. */
class Listener : public Owner<ofishim_listener, ofishim_listener_close> {
public:
    /** ofishim_listener_open(). */
    explicit Listener(const Context &context, const std::optional<Address> &address = {},
                      void *user = nullptr)
    {
        make(ofishim_listener_open, context.get(), address ? &*address : nullptr, user);
    }
    /** ofishim_listener_get_address(). */
    [[nodiscard]] Address address() const
    {
        return detail::fetch<Address>(ofishim_listener_get_address, get());
    }
};

/** One end of a connection. `Channel(event.channel)` takes over an incoming one. */
class Channel : public Owner<ofishim_channel, ofishim_channel_close> {
public:
    using Owner::Owner;
    /** ofishim_channel_connect(). */
    Channel(const Context &context, const Address &address,
            const ofishim_channel_options &options = sized<ofishim_channel_options>())
    {
        make(ofishim_channel_connect, context.get(), &address, &options);
    }
    /** ofishim_channel_accept(). */
    void accept(const ofishim_channel_options &options = sized<ofishim_channel_options>()) const
    {
        check(ofishim_channel_accept(get(), &options));
    }
    /** ofishim_channel_get_info(). */
    [[nodiscard]] ofishim_channel_info info() const
    {
        return detail::fetch<ofishim_channel_info>(ofishim_channel_get_info, get());
    }
    /** ofishim_channel_send(). */
    [[nodiscard]] bool send(std::span<const iovec> pieces, unsigned flags = 0) const
    {
        return check(ofishim_channel_send(get(), pieces.data(), pieces.size(), flags));
    }
    /** ofishim_channel_send_zero_copy(). */
    [[nodiscard]] bool send_zero_copy(std::span<const iovec> pieces, void *cookie,
                                      unsigned flags = 0) const
    {
        return check(
            ofishim_channel_send_zero_copy(get(), pieces.data(), pieces.size(), flags, cookie));
    }
    /** ofishim_channel_shutdown(). */
    void shutdown() const { check(ofishim_channel_shutdown(get())); }
};

/** The bytes of an ::OFISHIM_EVENT_MESSAGE. */
inline std::span<const std::byte> message(const ofishim_event &event) noexcept
{
    return {static_cast<const std::byte *>(event.data), event.length};
}

/** Frees an `fi_info` list by the table of loader.h that made it. */
class InfoFreer {
public:
    /** Takes the table's `freeinfo`. */
    InfoFreer(void (*freeinfo)(fi_info *)) noexcept : freeinfo_(freeinfo) {}
    /** Frees @p list. */
    void operator()(fi_info *list) const noexcept { freeinfo_(list); }

private:
    void (*freeinfo_)(fi_info *);
};
/** Owns a raw list: `FabricInfo hints(table->allocinfo(), {table->freeinfo})`. */
using FabricInfo = std::unique_ptr<fi_info, InfoFreer>;

/** Closes any libfabric object, as `fi_close` does. */
struct FidCloser {
    /** Closes @p object. */
    template <class Object> void operator()(Object *object) const noexcept
    {
        (void)object->fid.ops->close(&object->fid);
    }
};
/** Owns a raw `fid_fabric`, `fid_domain`, `fid_ep` and so on. Declare parents before children. */
template <class Object> using Fid = std::unique_ptr<Object, FidCloser>;

} // namespace v1
} // namespace ofishim

// Doxygen cannot place a specialisation in `std`.
/** @cond */
template <> struct std::hash<ofishim::v1::Address> {
    size_t operator()(const ofishim::v1::Address &address) const noexcept
    {
        return ofishim_address_hash(&address);
    }
};
/** @endcond */

#endif
