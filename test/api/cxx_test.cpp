// The C++ header, on two ranks.
#include "support/suite.h"
#undef fail // CMocka's macro, and a member of the standard streams.

#include <ofishim/loader.h>
#include <ofishim/ofishim.hpp>

#include <array>
#include <cstring>
#include <set>
#include <unordered_set>
#include <vector>

namespace {

using namespace ofishim;

template <class... Types>
constexpr bool move_only = (... && (std::is_nothrow_move_constructible_v<Types> &&
                                    std::is_nothrow_move_assignable_v<Types> &&
                                    !std::is_copy_constructible_v<Types>));
static_assert(move_only<Context, Window, Mutexes, Region, Request, Listener, Channel, FabricInfo,
                        Fid<fid_fabric>>);
static_assert(std::is_trivially_copyable_v<Address> && sizeof(Address) == OFISHIM_ADDRESS_SIZE);
static_assert(Lasting<std::vector<int> &> && Lasting<std::span<int>> && !Lasting<std::vector<int>>);
static_assert(!Plain<std::array<iovec, 2>> && !std::is_default_constructible_v<FabricInfo>);

Context open(rank *self)
{
    ofishim_options options = rank_options(self);
    options.open_membership = OFISHIM_SWITCH_ON;
    return Context(options);
}

template <class Step> void assert_throws(ofishim_status status, const char *words, Step &&step)
{
    try {
        step();
    } catch (const Error &error) {
        assert_int_equal(error.status(), status);
        assert_non_null(std::strstr(error.what(), words));
        return;
    }
    assert_false("nothing was thrown");
}

void shareable_memory_is_owned(rank * /*self*/)
{
    Shareable memory = allocate_shareable(100);
    std::byte *base = memory.get();
    assert_true(is_shareable({base, 100}));
    memory.reset();
    assert_false(ofishim_shareable_free(base));
}

void addresses_are_values(rank * /*self*/)
{
    const Address low("192.0.2.1:9");
    const Address high("192.0.2.1:10");
    assert_true(low < high && low != high && low == Address(low.text()));
    assert_int_equal((std::set{low, high, low}.size()), 2);
    assert_int_equal((std::unordered_set{low, high, low}.size()), 2);
    assert_throws(OFISHIM_ERR_ARGUMENT, "no port", [] { (void)Address("192.0.2.1"); });
}

void a_window_asks_for_its_device(rank *self)
{
    setenv("OFISHIM_DEVICE", "off", 1);
    const Context context = open(self);
    unsetenv("OFISHIM_DEVICE");
    assert_throws(OFISHIM_ERR_UNSUPPORTED, "OFISHIM_DEVICE",
                  [&] { Window::on_device(context, 0, 8); });
}

void typed_atomics_signals_and_locks_work(rank *self)
{
    static_assert(type_of<uint16_t> == OFISHIM_UINT16 && type_of<long> == OFISHIM_INT64 &&
                  type_of<std::complex<float>> == OFISHIM_COMPLEX_FLOAT);
    const Context context = open(self);
    const RwLocks locks(context, 1);
    Window window(context, 64);
    const int other = 1 - self->rank;
    locks.lock(other, 0, OFISHIM_LOCK_EXCLUSIVE);
    window.write(other, 8, 1.5);
    window.accumulate(other, 8, std::array{4.0}, OFISHIM_OP_PRODUCT);
    assert_true(window.swap(other, 8, 2.0) == 6);
    assert_true(window.compare_swap(other, 8, 2.0, 3.0) == 2);
    assert_true(window.get_accumulate(other, 8, std::array{9.0}, OFISHIM_OP_MAX)[0] == 3);
    assert_true(window.read<double>(other, 8) == 9);
    window.flush_rank(other);
    locks.unlock(other, 0);

    const auto *words = static_cast<const uint64_t *>(window.base());
    window.write_signal(other, 16, std::array<uint64_t, 1>{42}, 0, 1);
    assert_true(context.wait_word(words[0], OFISHIM_EQUAL, 1, other));
    assert_int_equal(words[2], 42);
    assert_false(context.progress_for([] { return false; }, 1));
    window.free();
    assert_null(window.get());

    context.send(other, 3, std::array{7});
    std::optional<Claim> claim;
    while (!claim) claim = context.claim(other, 3);
    std::array<int, 1> received{};
    context.start_receive(*claim, received).wait();
    assert_int_equal(received[0], 7);
    assert_false(context.next_peer_event().has_value());
    assert_non_null(Region::read_only(context, std::as_bytes(std::span("text"))).get());
}

void windows_and_mutexes_work(rank *self)
{
    Context context = open(self);
    {
        Window first(context, 3 * sizeof(int64_t));
        const Window window = std::move(first);
        const Mutexes mutexes(context, 1);
        const int other = 1 - self->rank;
        ofishim_ticket ticket = OFISHIM_TICKET_DONE;
        const std::array<int64_t, 2> values{5, 6};
        window.write(other, 0, values, &ticket);
        context.wait(ticket);
        window.accumulate(other, 0, values, OFISHIM_INT64);
        assert_int_equal(window.fetch_add(other, 16, 7), 0);
        if (self->rank == 0) mutexes.lock(0, 0);
        window.barrier();
        assert_memory_equal(window.base(), (std::array<int64_t, 3>{10, 12, 7}.data()),
                            window.part(self->rank).length);
        if (self->rank == 1) assert_false(mutexes.try_lock(0, 0));
        window.barrier();
        if (self->rank == 0) mutexes.unlock(0, 0);
        assert_throws(OFISHIM_ERR_RANGE, "", [&] { window.write(other, 16, values); });
    }
    const std::string dump = context.dump(OFISHIM_FORMAT_JSON);
    assert_true(dump.starts_with('{') && dump.size() == std::strlen(dump.c_str()));
    context.close();
    assert_null(context.get());
}

void a_dropped_request_is_canceled(rank *self)
{
    const Context context = open(self);
    const int other = 1 - self->rank;
    std::array<int, 1> dropped{};
    std::array<int, 1> kept{};
    {
        Request request = context.start_receive(other, 1, dropped);
        assert_false(request.test().has_value());
        assert_false(context.probe(other, 1).has_value());
    }
    Request receive = context.start_receive(other, 1, kept);
    rank_barrier(self);
    const std::vector<int> two{42, 43};
    Request send;
    while (!send) send = context.start_send(other, 1, std::array{piece(two)});
    assert_int_equal(send.wait().length, 2 * sizeof(int));
    size_t true_length = 0;
    try {
        receive.wait();
    } catch (const Truncated &truncated) {
        true_length = truncated.envelope().length;
    }
    assert_int_equal(true_length, 2 * sizeof(int));
    assert_null(receive.get());
    assert_true(dropped[0] == 0 && kept[0] == 42);
}

// Rank 1 makes no collective call after the first, so one by rank 0 would never return.
void an_exception_leaves_alone(rank *self)
{
    const auto step = [&] {
        Context context = open(self);
        Window window(context, 8);
        if (self->rank == 0) context.send(2, 0, std::span<char>());
        rank_barrier(self);
        (void)window.release();
        ofishim_abandon(context.release());
    };
    if (self->rank == 1) return step();
    assert_throws(OFISHIM_ERR_ARGUMENT, "ofishim_send", step);
    rank_barrier(self);
}

void an_exception_closes_the_callers_memory(rank *self)
{
    const Context context = open(self);
    std::array<std::byte, 8> memory{};
    assert_throws(self->rank == 0 ? OFISHIM_ERR_RANGE : OFISHIM_ERR_CLOSED, "", [&] {
        const Window window(context, memory);
        if (self->rank == 0) window.write(0, 1, memory);
        rank_barrier(self);
        window.write(0, 0, std::array<int64_t, 1>{-1});
        window.flush();
    });
    for (int meeting = self->rank; meeting < 2; ++meeting) rank_barrier(self);
    assert_true(memory == decltype(memory){});
}

void a_log_hook_may_throw(rank *self)
{
    static int calls = 0;
    ofishim_set_log_hook([](void *, ofishim_log_level, const char *) { throw ++calls; }, nullptr);
    ofishim_options options = rank_options(self);
    options.log_level = OFISHIM_LOG_DEBUG;
    Context(options).close();
    ofishim_set_log_hook(nullptr, nullptr);
    assert_int_not_equal(calls, 0);
}

int closes = 0;
fi_ops counting_ops{};

void raw_objects_are_owned(rank * /*self*/)
{
    const ofishim_fi_table *table = nullptr;
    check(ofishim_load(OFISHIM_FI_HEADER_VERSION, nullptr, &table));
    fi_info *list = nullptr;
    assert_int_equal(table->getinfo(FI_VERSION(1, 15), nullptr, nullptr, 0, nullptr, &list), 0);
    const FabricInfo info(list, {table->freeinfo});
    fid_fabric *opened = nullptr;
    assert_int_equal(table->fabric(info->fabric_attr, &opened, nullptr), 0);

    static const auto real_close = opened->fid.ops->close;
    counting_ops.close = [](fid *object) { return ++closes, real_close(object); };
    opened->fid.ops = &counting_ops;
    {
        Fid<fid_fabric> first(opened);
        const Fid<fid_fabric> second = std::move(first);
    }
    assert_int_equal(closes, 1);
}

} // namespace

int main()
{
    static const rank_case cases[] = {CASE(addresses_are_values),
                                      CASE(shareable_memory_is_owned),
                                      CASE(windows_and_mutexes_work),
                                      CASE(a_window_asks_for_its_device),
                                      CASE(typed_atomics_signals_and_locks_work),
                                      CASE(a_dropped_request_is_canceled),
                                      CASE(an_exception_leaves_alone),
                                      CASE(an_exception_closes_the_callers_memory),
                                      CASE(a_log_hook_may_throw),
                                      CASE(raw_objects_are_owned)};
    suite two_ranks{};
    two_ranks.ranks = 2;
    two_ranks.placements = ONE_HOST;
    two_ranks.cases = cases;
    two_ranks.case_count = COUNT_OF(cases);
    two_ranks.no_context = true;
    return run_suites(&two_ranks, 1);
}
