#!/usr/bin/env python3
"""Checks that random kernels give the same results vectorised as they do a thread at a time.

Kernel N depends on the seed N alone. Exits with 1 on any difference, crash or hang, and with 77 if this processor can
run none of the instruction sets asked for.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from kernels import KernelWriter
from reducible import drop_unused_declarations, reduce, render

HERE = Path(__file__).resolve().parent
NEEDED_FEATURES = {
    "avx512": {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"},
    "avx2": {"avx2", "fma", "bmi2"},
    "baseline": set(),
}
REFERENCE = ["--cpu=baseline", "--cpu-mode=threads"]
SKIPPED = 77
# A run that vectorises fewer of its kernels than this proves too little.
LEAST_VECTORISED = 0.8


@dataclass(frozen=True)
class Outcome:
    """What a command printed. `problem` is empty if it succeeded."""

    output: str
    problem: str


@dataclass(frozen=True)
class Failure:
    stage: str
    detail: str


def execute(command: list[str], seconds: int) -> Outcome:
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=seconds, check=False)
    except subprocess.TimeoutExpired:
        return Outcome("", f"still running after {seconds} seconds")
    output = done.stdout + done.stderr
    return Outcome(output, f"exit status {done.returncode}\n{output[-2000:]}" if done.returncode else "")


def program_text(kernels: list[str]) -> str:
    return '#include "harness.hpp"\n\n' + "\n".join(map(drop_unused_declarations, kernels))


@dataclass
class Checker:
    compiler: Path
    folder: Path
    vectorised: int = 0

    def build(self, name: str, kernels: list[str], flags: list[str]) -> Outcome:
        source = self.folder / "kernels.cu"
        source.write_text(program_text(kernels))
        # Where a multiply and an add fuse depends on the instruction set.
        command = [str(self.compiler), "-std=c++20", "-w", "--fmad=false", f"-I{HERE}", "--cpu-report", *flags]
        return execute([*command, str(source), "-o", str(self.folder / name)], 60 + 20 * len(kernels))

    def run(self, name: str, seed: int) -> Outcome:
        return execute([str(self.folder / name), f"kernel_{seed}"], 30)

    def check(self, kernels: dict[int, str], isas: list[str]) -> dict[tuple[int, str], Failure]:
        """The failures, by seed and instruction set."""
        sources = list(kernels.values())
        if problem := self.build("threads", sources, REFERENCE).problem:
            return self.blame(kernels, isas, Failure("compiling for threads", problem))
        expected = {seed: self.run("threads", seed) for seed in kernels}
        failures: dict[tuple[int, str], Failure] = {}
        for isa in isas:
            built = self.build(isa, sources, [f"--cpu={isa}"])
            if built.problem:
                failures |= self.blame(kernels, [isa], Failure("compiling", built.problem))
                continue
            self.vectorised += len(re.findall(r": vectorised", built.output))
            for seed, reference in expected.items():
                if failure := compare(reference, self.run(isa, seed)):
                    failures[seed, isa] = failure
        return failures

    def blame(self, kernels: dict[int, str], isas: list[str], failure: Failure) -> dict[tuple[int, str], Failure]:
        """Finds the kernels that keep a program from compiling, and checks the others."""
        items = list(kernels.items())
        if len(items) == 1:
            return {(items[0][0], isas[0]): failure}
        halves = dict(items[: len(items) // 2]), dict(items[len(items) // 2 :])
        return self.check(halves[0], isas) | self.check(halves[1], isas) or {(items[0][0], isas[0]): failure}

    def shrink(self, seed: int, isa: str, failure: Failure) -> str:
        def still_fails(source: str) -> bool:
            found = self.check({seed: source}, [isa]).get((seed, isa))
            return found is not None and found.stage == failure.stage

        return render(reduce(KernelWriter(seed).write(), still_fails))


def compare(reference: Outcome, seen: Outcome) -> Failure | None:
    if reference.problem:
        return Failure("running threads", reference.problem)
    if seen.problem:
        return Failure("running", seen.problem)
    if seen.output != reference.output:
        return Failure("comparing", f"a thread at a time:\n{reference.output}vectorised:\n{seen.output}")
    return None


def runnable(isas: list[str]) -> list[str]:
    features = set(Path("/proc/cpuinfo").read_text().split())
    for isa in isas:
        if not NEEDED_FEATURES[isa] <= features:
            print(f"{isa}: skipped, since this processor lacks it")
    return [isa for isa in isas if NEEDED_FEATURES[isa] <= features]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--compiler", type=Path, default=HERE.parents[1] / "build/bin/heddlecc", help="heddlecc")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="how many kernels")
    parser.add_argument("--batch", type=int, default=20, help="kernels per program")
    parser.add_argument("--cpu", nargs="+", choices=list(NEEDED_FEATURES), default=list(NEEDED_FEATURES), help="sets")
    parser.add_argument("--reduce", action="store_true", help="shrink each failing kernel, and print it")
    parser.add_argument("--print", action="store_true", help="print the program, and run nothing")
    options = parser.parse_args()
    if options.seed < 0 or options.count < 1 or options.batch < 1:
        parser.error("--seed must be at least 0, and --count and --batch at least 1")
    return options


def main() -> int:
    options = parse_arguments()
    seeds = range(options.seed, options.seed + options.count)
    if options.print:
        print(program_text([render(KernelWriter(seed).write()) for seed in seeds]), end="")
        return 0
    isas = runnable(options.cpu)
    if not isas:
        return SKIPPED
    failed: set[int] = set()
    vectorised = 0
    with tempfile.TemporaryDirectory() as folder:
        for first in range(0, len(seeds), options.batch):
            checker = Checker(options.compiler, Path(folder))
            batch = {seed: render(KernelWriter(seed).write()) for seed in seeds[first : first + options.batch]}
            failures = checker.check(batch, isas)
            vectorised += checker.vectorised
            for (seed, isa), failure in failures.items():
                print(f"seed {seed}, {isa}: failed while {failure.stage}: {failure.detail}", flush=True)
                if options.reduce and seed not in failed:
                    print(program_text([checker.shrink(seed, isa, failure)]), flush=True)
                failed.add(seed)
    share = vectorised / (len(seeds) * len(isas))
    print(f"{len(seeds)} kernels on {', '.join(isas)}: {len(failed)} failed, {share:.0%} vectorised")
    return 1 if failed or share < LEAST_VECTORISED else 0


if __name__ == "__main__":
    sys.exit(main())
