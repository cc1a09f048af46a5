// Collective records, which a context sends itself while a team waits for the operands of a sum.
#include "collective/team.hpp"
#include "fuzz/lone_context.hpp"

namespace ofishim::fuzz {
namespace {

using namespace collective;

constexpr TeamId team{7, 0};
constexpr size_t count = 4;
constexpr collective::Call sum{.bytes = count * sizeof(int64_t),
                               .kind = Kind::reduce,
                               .type = OFISHIM_INT64,
                               .op = OFISHIM_OP_SUM};

std::vector<std::string> seeds()
{
    const std::string half(sum.bytes / 2, 'x');
    const std::string data =
        bytes_of(DataRecord{head_of<DataRecord>(RecordKind::data, team, half.size()), sum}) + half;
    return {data + data + data,
            bytes_of(RollRecord{head_of<RollRecord>(RecordKind::roll_call, team), 1, 0}),
            bytes_of(RollRecord{head_of<RollRecord>(RecordKind::presence, team), 1, 2}),
            bytes_of(FailureRecord{head_of<FailureRecord>(RecordKind::failure, team),
                                   {1, OFISHIM_ERR_PEER, {"lost"}}})};
}

bool run(std::string_view input)
{
    std::array<int64_t, 3 * count> arena{}; // The result lies between two margins.
    const LoneContext lone;
    Context &context = *unwrap(lone.get());
    Receive receive{sum, std::as_writable_bytes(std::span(arena).subspan(count, count)),
                    context.engine().kernels().reducer(OFISHIM_OP_SUM, OFISHIM_INT64)};
    collective::Inbox *inbox = nullptr;
    {
        const ProgressGuard guard(context.transport().mutex());
        uint64_t key = team.key;
        inbox = &context.team_services().dispatcher.open(key);
        inbox->sources[0].queue.post(receive);
    }
    const bool accepted = lone.deliver(wire::Family::collective, input);

    const ProgressGuard guard(context.transport().mutex());
    require(inbox->failure.text.back() == '\0', "a failure's text ends");
    require(!receive.other_call || !describe(*receive.other_call).empty(), "any call has a name");
    for (size_t index = 0; index < count; ++index)
        require(arena[index] == 0 && arena[2 * count + index] == 0, "only the result is written");
    return accepted;
}

} // namespace

const Target collective_target{"collective", seeds, run};

} // namespace ofishim::fuzz
