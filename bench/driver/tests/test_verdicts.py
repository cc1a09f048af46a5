import unittest
from pathlib import Path

from ..arithmetic import byte_size, cache_excess, doublings, geometric_mean, number, ratio
from ..figures import Figures, Sample
from ..findings import Check, Verdict
from ..model import Fabric, Figure, Placement, Role, Runtime, Setup
from ..schedule import plan
from ..suites import sweeps, transfers

ONE, TWO = Placement.ONE_HOST, Placement.TWO_HOSTS
FABRIC = Fabric("1.17", "net", Path("/lib/libfabric.so.1.20"))
OURS = Runtime("ofishim 1.17", Role.OURS, Path(), FABRIC)
BARE = Runtime("libfabric 1.17", Role.FLOOR, Path(), FABRIC)
LOOPS = Runtime("loops", Role.FLOOR, Path())
FIRST, SECOND = (Runtime(name, Role.PEER, Path()) for name in ("first", "second"))
EVERYONE = [OURS, FIRST, SECOND, BARE, LOOPS]


def figures_of(placement: Placement, *runs: tuple[Runtime, dict[str, float]]) -> Figures:
    figures = Figures()
    for runtime, times in runs:
        for row, time in times.items():
            figures.add(Sample(placement, runtime, 1, Figure(row, time, "us")))
    return figures


def every_row(time: float, **others: float) -> dict[str, float]:
    return dict.fromkeys(transfers.ROWS, time) | others


def transfers_checks(placement: Placement, *runs: tuple[Runtime, dict[str, float]]) -> list[Check]:
    return transfers.assess(Setup(EVERYONE, [placement]), figures_of(placement, *runs)).checks


class Arithmetic(unittest.TestCase):
    def test_missing_figures_give_no_ratio(self) -> None:
        self.assertEqual([ratio(3, 2), ratio(None, 2), ratio(3, None)], [1.5, None, None])

    def test_geometric_mean(self) -> None:
        self.assertAlmostEqual(geometric_mean([0.5, 8, None]) or 0, 2)
        self.assertIsNone(geometric_mean([None]))

    def test_numbers_have_three_digits(self) -> None:
        values = [0.04126, 2, 99.96, 245073.4, 0.00002, -0.5, None]
        texts = ["0.0413", "2.00", "100", "245,073", "0", "-0.500", "–"]
        self.assertEqual(list(map(number, values)), texts)
        self.assertEqual(list(map(byte_size, [8, 2048, 64 << 20])), ["8 B", "2 KiB", "64 MiB"])

    def test_only_doublings_are_compared(self) -> None:
        steps = doublings({8: 1, 16: 3, 64: 30}, {}, 1)
        self.assertEqual([(step.size, step.raw, step.net) for step in steps], [(16, 3, 3)])

    def test_a_cache_edge_excuses_its_own_time_and_no_more(self) -> None:
        loops = {8: 1.0, 16: 4.0}
        self.assertEqual(doublings({8: 1, 16: 4}, loops, 1)[0].net, 2)
        self.assertEqual(doublings({8: 20, 16: 80}, loops, 2)[0].net, 3.8)

    def test_a_cache_edge_reaches_one_step_either_way(self) -> None:
        loops = {size: size * (1 if size < 128 else 3) for size in (8, 16, 32, 64, 128, 256, 512)}
        excesses = [cache_excess(loops, size) for size in (32, 64, 128, 256, 512)]
        self.assertEqual(excesses, [0, 128, 256, 512, 0])


class Targets(unittest.TestCase):
    def test_best_samples_meet_the_fastest_peer_of_each_row(self) -> None:
        mean, rows, _ = transfers_checks(
            ONE,
            (OURS, every_row(9)),
            (OURS, every_row(1)),
            (FIRST, every_row(4, get_8B=0.5)),
            (SECOND, every_row(8, put_8B=2)),
        )
        self.assertAlmostEqual(mean.value or 0, 4 ** (16 / 18))
        self.assertEqual(mean.verdict, Verdict.MET)
        self.assertEqual((rows.value, rows.verdict), (0.5, Verdict.MISSED))
        self.assertEqual(rows.detail, "get_8B 0.500")

    def test_a_peer_without_figures_leaves_a_target_open(self) -> None:
        mean, rows, floor = transfers_checks(ONE, (OURS, every_row(1)), (FIRST, every_row(4)))
        self.assertEqual([mean.verdict, rows.verdict], [Verdict.PARTIAL] * 2)
        self.assertEqual(floor.verdict, Verdict.UNMEASURED)

    def test_a_slow_row_passes_only_near_bare_libfabric(self) -> None:
        peers = [(peer, every_row(5, get_8B=1)) for peer in (FIRST, SECOND)]
        for bare, verdict in ((1.8, Verdict.MET), (1.7, Verdict.MISSED)):
            checks = transfers_checks(TWO, (OURS, every_row(2)), (BARE, {"read_8B": bare}), *peers)
            self.assertEqual(checks[1].verdict, verdict)

    def test_floors_are_upper_limits(self) -> None:
        ours = every_row(1, acc_64x64=1.4, put_8B=50)
        floor = transfers_checks(ONE, (OURS, ours), (LOOPS, every_row(1)))[2]
        self.assertEqual((floor.verdict, floor.detail), (Verdict.MISSED, "acc_64x64 1.40"))

    def test_a_cliff_is_named(self) -> None:
        times = {f"{op}_{8 << n}": 2.0**n for op in sweeps.OPERATIONS for n in range(14)}
        setup = Setup(EVERYONE, [ONE])
        (even,) = sweeps.WIDTHS.assess(setup, figures_of(ONE, (OURS, times))).checks
        self.assertEqual((even.value, even.verdict), (2, Verdict.MET))
        times["get_65536"] *= 1.5
        (cliff,) = sweeps.WIDTHS.assess(setup, figures_of(ONE, (OURS, times))).checks
        self.assertEqual((cliff.verdict, cliff.detail), (Verdict.MISSED, "get 64 KiB 3.00"))

    def test_runtimes_take_turns(self) -> None:
        turns = plan(Setup([OURS, FIRST, SECOND], [ONE]), [transfers.SUITE], 3)
        self.assertEqual("".join(turn.job.runtime.name[0] for turn in turns), "ofsfsosof")
