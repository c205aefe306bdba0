#!/usr/bin/env python3
"""Times the Python package beside the Rust library, scikit-learn and GPflow, and prints a Markdown table.

Run it with a Python that has the package installed. Rust and Python take turns, and the median of their
ratios counts, since the speed of a shared machine drifts.
"""

import argparse
import sys
from statistics import median

from compare import BENCH, Timing, build_bench, python_of, run

WORKLOADS = [
    "exact-fit:n=100",
    "exact-learn:n=100",
    "exact-query:n=100,q=1000",
    "vfe-fit:n=1000000,m=128",
    "vfe-learn:n=20000,m=128",
    "nystrom-fit:n=1000000,m=128",
    "vfe-predict:n=10000,m=128,q=1000000",
    "vfe-query:n=10000,m=128,q=1000",
]
PEERS = {"scikit-learn": ["sklearn"], "GPflow": ["gpflow", "gpflow-xla"]}


def check_results(timings: list[Timing], reference: Timing) -> None:
    for timing in timings:
        if not timing.agrees_with(reference):
            sys.exit(f"{timing.workload}: {timing.peer} gave {timing.check}, and Rust {reference.check}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=WORKLOADS, help="as for compare.py")
    parser.add_argument("--rounds", type=int, default=5, help="turns for Rust and Python (default: %(default)s)")
    parser.add_argument("--no-peers", action="store_true", help="leave out scikit-learn and GPflow")
    arguments = parser.parse_args()
    build_bench()
    print(f"| workload | Rust | Python | ratio | {' | '.join(PEERS)} |\n|---" + "|--:" * 5 + "|")
    for workload in arguments.workloads:
        rust: list[Timing] = []
        python: list[Timing] = []
        for _ in range(arguments.rounds):
            rust += run([*BENCH, "--", workload])
            python += run([sys.executable, "jobs.py", "binding", workload])
        if not rust or not python:
            sys.exit(f"sparsegp failed on {workload}")
        check_results(python, rust[0])
        cells: list[float | None] = [median(it.seconds for it in side) for side in (rust, python)]
        cells.append(median(own.seconds / other.seconds for own, other in zip(python, rust, strict=True)))
        for names in PEERS.values():
            commands = [] if arguments.no_peers else [[str(python_of(it)), "jobs.py", it, workload] for it in names]
            timings = [timing for command in commands for timing in run(command)]
            check_results(timings, rust[0])
            cells.append(min((timing.seconds for timing in timings), default=None))
        print(f"| `{workload}` | {' | '.join('' if it is None else f'{it:.3g}' for it in cells)} |", flush=True)


if __name__ == "__main__":
    main()
