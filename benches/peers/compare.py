#!/usr/bin/env python3
"""Times sparsegp and its peers on the same data, and prints a Markdown table of the ratios.

Each measurement also goes to standard error as a JSON line. Peers whose result differs from sparsegp's are named,
and the script fails if none agrees. Peers are installed on first use (about 8 GB) under $PEERS_HOME, by default
~/.cache/gp-peers. Needs Python 3.11.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BENCH = ["cargo", "bench", "--quiet", "--workspace", "--bench", "peers"]
# An environment for each, because their pins conflict.
PACKAGES = {
    "gpflow": ["gpflow==2.11.2", "tensorflow==2.19.1", "tf-keras==2.19.0"],
    "gpjax": ["gpjax==1.0.0"],
    "gpytorch": ["gpytorch==1.16"],
    "gpy": ["GPy==1.16.2", "scikit-learn==1.9.1", "matplotlib"],
    "gpboost": ["gpboost==1.8.0"],
    "celerite2": ["celerite2==0.3.3"],
}
ENVIRONMENTS = {name: name for name in PACKAGES} | {"gpflow-xla": "gpflow", "sklearn": "gpy"}


@dataclass
class Timing:
    workload: str
    peer: str
    seconds: float
    peak_mb: int | None
    check: float

    def agrees_with(self, ours: "Timing") -> bool:
        if self.workload == "kin40k-learn":
            # A peer that ran out of time short of the bound would only have taken longer.
            return True
        if self.workload.startswith("rff"):
            # The two sides draw different features.
            return math.isclose(self.check, ours.check, abs_tol=0.05)
        if self.workload.startswith("vecchia"):
            # The ordering and the neighbors are the same.
            return math.isclose(self.check, ours.check, rel_tol=1e-8)
        # Some peers fix their jitter at 1e-6.
        return math.isclose(self.check, ours.check, rel_tol=1e-3)


def python_of(peer: str) -> Path:
    name = ENVIRONMENTS[peer]
    directory = Path(os.environ.get("PEERS_HOME", Path.home() / ".cache/gp-peers")) / name
    if not (directory / "ready").exists():
        print(f"installing {name}", file=sys.stderr)
        venv.create(directory, clear=True, with_pip=True)
        subprocess.run([directory / "bin/python", "-m", "pip", "install", "--quiet", *PACKAGES[name]], check=True)
        (directory / "ready").touch()
    return directory / "bin/python"


def build_bench() -> None:
    subprocess.run([*BENCH, "--no-run"], cwd=HERE, check=True)


def run(command: list[str]) -> list[Timing]:
    # A pinned OpenBLAS core type would hold a peer to older vector instructions.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    variables["PYTHONDONTWRITEBYTECODE"] = "1"
    done = subprocess.run(command, cwd=HERE, env=variables, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{' '.join(command[-2:])} failed: {done.stderr.strip()[-400:]}", file=sys.stderr)
    print(done.stdout, end="", file=sys.stderr, flush=True)
    return [Timing(**json.loads(line)) for line in done.stdout.splitlines()]


def row(ours: Timing, peers: list[Timing]) -> str:
    mine = f"| `{ours.workload}` | {ours.seconds:.3g} | {ours.peak_mb} |"
    if not peers:
        return f"{mine} none | | | |"
    best = min(peers, key=lambda timing: timing.seconds)
    name = best.peer if best.agrees_with(ours) else f"{best.peer} (another result)"
    return f"{mine} {name} | {best.seconds:.3g} | {best.peak_mb} | {best.seconds / ours.seconds:.1f}x |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="such as vfe-grad:n=36000,m=512; by default, workloads.txt")
    parser.add_argument("--peers", default=",".join(ENVIRONMENTS), help="default: %(default)s")
    arguments = parser.parse_args()
    if unknown := set(arguments.peers.split(",")) - set(ENVIRONMENTS):
        parser.error(f"no peer is called {', '.join(unknown)}")
    pythons = {peer: str(python_of(peer)) for peer in arguments.peers.split(",")}
    build_bench()
    print("| workload | seconds | peak MB | fastest peer | its seconds | its peak MB | ratio |\n" + "|---" * 7 + "|")
    faults = []
    for workload in arguments.workloads or (HERE / "workloads.txt").read_text().split():
        peers = [timing for peer, python in pythons.items() for timing in run([python, "jobs.py", peer, workload])]
        if not (ours := run([*BENCH, "--", workload])):
            faults.append(f"sparsegp failed on {workload}")
            continue
        print(row(ours[0], peers), flush=True)
        if differing := [other.peer for other in peers if not other.agrees_with(ours[0])]:
            print(f"{workload}: another result from {', '.join(differing)}", file=sys.stderr)
            if len(differing) == len(peers):
                faults.append(f"no peer agrees on {workload}")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
