"""Run clang-tidy on the translation units of a finished build that have changed since they last passed.

The most recently committed go first, so a time limit that cuts the run short leaves out only the oldest code.
"""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
PASSED = BUILD / "tidy-passed"
TIDY = "clang-tidy-22"

Verdict = Literal["passed", "failed", "unchanged", "out of time"]


@dataclass(frozen=True)
class Unit:
    source: Path
    command: str
    files: frozenset[Path]

    def stamp(self) -> Path:
        """A file that exists if this unit, exactly as it is now, has passed."""
        parts = [output_of(TIDY, "--version"), self.command, *map(content_hash, sorted(self.files))]
        return PASSED / hashlib.sha256("\0".join(parts).encode()).hexdigest()


@cache
def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, capture_output=True, text=True).stdout


@cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def project_headers() -> dict[Path, set[Path]]:
    """For each source, the project's files that ninja saw it include."""
    headers: dict[Path, set[Path]] = {}
    for record in output_of("ninja", "-C", str(BUILD), "-t", "deps").split("\n\n"):
        paths = [Path(os.path.normpath(BUILD / line.strip())) for line in record.splitlines() if line.startswith(" ")]
        if paths:
            headers.setdefault(paths[0], set()).update(p for p in paths if p.is_relative_to(ROOT) and p.exists())
    return headers


def find_units() -> list[Unit]:
    headers = project_headers()
    units = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        if source.is_relative_to(ROOT) and not source.is_relative_to(BUILD):
            settings = {path for folder in source.parents if (path := folder / ".clang-tidy").exists()}
            units[source] = Unit(source, entry["command"], frozenset({source, *settings, *headers.get(source, ())}))
    return list(units.values())


def newest_first(units: list[Unit]) -> list[Unit]:
    uncommitted = output_of("git", "diff", "--name-only", "HEAD")
    history = (uncommitted + output_of("git", "log", "--name-only", "--format=")).splitlines()
    age = {ROOT / name: position for position, name in reversed(list(enumerate(history)))}
    return sorted(units, key=lambda unit: (min(age.get(path, -1) for path in unit.files), age.get(unit.source, -1)))


def check(unit: Unit, deadline: float | None, again: bool) -> Verdict:
    if not again and unit.stamp().exists():
        return "unchanged"
    remaining = None if deadline is None else deadline - time.monotonic()
    if remaining is not None and remaining <= 0:
        return "out of time"
    try:
        command = [TIDY, "--quiet", "-p", str(BUILD), str(unit.source)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=remaining)
    except subprocess.TimeoutExpired:
        return "out of time"
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
        return "failed"
    unit.stamp().touch()
    return "passed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="also check the units that have passed before")
    parser.add_argument("--seconds", type=float, help="stop after this long")
    arguments = parser.parse_args()

    PASSED.mkdir(exist_ok=True)
    deadline = None if arguments.seconds is None else time.monotonic() + arguments.seconds
    units = newest_first(find_units())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: check(unit, deadline, arguments.all), units))
    for unit, verdict in zip(units, verdicts, strict=True):
        if verdict == "out of time":
            print(f"not checked: {unit.source.relative_to(ROOT)}")
    print("clang-tidy:", ", ".join(f"{count} {verdict}" for verdict, count in Counter(verdicts).items()))
    return int("failed" in verdicts)


if __name__ == "__main__":
    sys.exit(main())
