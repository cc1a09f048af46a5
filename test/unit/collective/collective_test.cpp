// How a team's members are grouped into nodes, and how one member's data meets its receives.
#include "collective/layout.hpp"
#include "collective/receive_queue.hpp"

#include <algorithm>

#include "support/unit.h"

namespace {

using namespace ofishim;
using namespace ofishim::collective;

void members_with_one_label_make_a_node_under_the_first(void **)
{
    const Layout layout(std::array{0, 1, 0, 3, 1}, 4);
    assert_int_equal(layout.node_count(), 3);
    assert_true(std::ranges::equal(layout.order(), std::array{0, 2, 1, 4, 3}));
    assert_true(std::ranges::equal(layout.local_members(), std::array{1, 4}));
    assert_int_equal(layout.leader(layout.own_node()), 1);
    assert_int_equal(layout.start(layout.node_of(3)), 4);
    assert_false(layout.is_in_rank_order() || layout.is_flat());
}

void in_a_flat_layout_every_member_leads(void **)
{
    const Layout layout = Layout::flat(3, 2);
    assert_true(layout.is_flat() && layout.is_in_rank_order());
    assert_true(std::ranges::equal(layout.local_members(), std::array{2}));
}

constexpr collective::Call broadcast{.bytes = 4, .kind = Kind::broadcast};

void deliver(ReceiveQueue &queue, const collective::Call &call, const std::string &data)
{
    const DataRecord head{head_of<DataRecord>(RecordKind::data, {}, data.size()), call};
    const std::string record =
        std::string(reinterpret_cast<const char *>(&head), sizeof head) + data;
    queue.deliver(std::as_bytes(std::span(record)));
}

Receive receive_into(std::string &text)
{
    return {broadcast, std::as_writable_bytes(std::span(text))};
}

void early_and_late_records_fill_their_receives_in_order(void **)
{
    ReceiveQueue queue;
    for (const char *piece : {"ab", "cd", "e"}) deliver(queue, broadcast, piece);
    std::string text = "....";
    Receive first = receive_into(text);
    queue.post(first);
    assert_true(first.done && text == "abcd" && queue.has_early());

    Receive second = receive_into(text);
    queue.post(second);
    assert_false(second.done || queue.has_early());
    deliver(queue, broadcast, "fgh");
    assert_true(second.done && text == "efgh" && !second.other_call);
}

void data_of_another_call_or_too_much_data_is_not_written(void **)
{
    constexpr collective::Call other_root{.bytes = 4, .root = 1, .kind = Kind::broadcast};
    for (const auto &[call, data] :
         {std::pair(other_root, "abcd"), std::pair(broadcast, "abcde")}) {
        ReceiveQueue queue;
        std::string text = "....";
        Receive receive = receive_into(text);
        queue.post(receive);
        deliver(queue, call, data);
        assert_true(receive.done && receive.other_call == call && text == "....");
    }
}

void a_canceled_receive_is_left_alone(void **)
{
    ReceiveQueue queue;
    std::string text = "....";
    Receive receive = receive_into(text);
    queue.post(receive);
    queue.cancel();
    deliver(queue, broadcast, "abcd");
    assert_true(!receive.done && text == "...." && queue.has_early());
}

void a_peers_call_has_a_name_whatever_it_holds(void **)
{
    assert_contains(describe(broadcast), "a broadcast of 4 bytes from member 0");
    assert_contains(describe({.kind = Kind::reduce, .type = 200}), "an unknown call");
    assert_contains(describe({.kind = static_cast<Kind>(200)}), "an unknown call");
}

} // namespace

int main()
{
    const CMUnitTest tests[] = {
        cmocka_unit_test(members_with_one_label_make_a_node_under_the_first),
        cmocka_unit_test(in_a_flat_layout_every_member_leads),
        cmocka_unit_test(early_and_late_records_fill_their_receives_in_order),
        cmocka_unit_test(data_of_another_call_or_too_much_data_is_not_written),
        cmocka_unit_test(a_canceled_receive_is_left_alone),
        cmocka_unit_test(a_peers_call_has_a_name_whatever_it_holds),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
