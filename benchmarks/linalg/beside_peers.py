#!/usr/bin/env python3
"""Times Heddle's linear algebra beside NumPy and SciPy, or with --gpu beside CuPy and PyTorch. Every operand is in host
memory, and Heddle's results are checked against the peers'."""

import argparse
import ctypes
import importlib
import os
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

# These hold an old OpenBLAS to a safe kernel, and would slow both sides' current ones.
for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
    os.environ.pop(variable, None)
if "HEDDLE_THREADS" in os.environ:
    os.environ["OPENBLAS_NUM_THREADS"] = os.environ["HEDDLE_THREADS"]

np, linalg, sparse = map(importlib.import_module, ("numpy", "scipy.linalg", "scipy.sparse"))

AUTO, CPU, GPU = 1, 2, 3
Tensor: TypeAlias = Any  # Of any of the peers, none of which is needed to check the types.
Timer = Callable[[int], float]
random = np.random.default_rng(1)


@dataclass
class Case:
    operation: str  # Its name in operations.cpp.
    inputs: list[Tensor]
    # The ways to write it with the peers. The fastest counts, and the first gives the result to check against.
    peers: list[Callable[[], Tensor]]
    # A way that works only for weights of one sign, which is shown apart.
    special: Callable[[], Tensor] | None = None


class Array(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("shape", ctypes.c_ssize_t * 3), ("strides", ctypes.c_ssize_t * 3))


def describe(array: Tensor) -> Array:
    array = array[None, :, None] if array.ndim == 1 else array[None] if array.ndim == 2 else array
    return Array(array.ctypes.data, array.shape, tuple(stride // array.itemsize for stride in array.strides))


def make_case(spec: str) -> Case:
    """`spec` is an operation and its sizes, with `F` for column-major and `f32` for float32, such as `gram 9x3 F`."""
    operation, shape, *options = spec.split()
    sizes = [int(size) for size in shape.split("x")]
    dtype = np.float32 if "f32" in options else np.float64

    def draw(*shape: int) -> Tensor:
        return random.random(shape[::-1], dtype).T if "F" in options else random.random(shape, dtype)

    def positive_definite(*shape: int) -> Tensor:
        a = draw(*shape, shape[-1])
        a += np.swapaxes(a, -1, -2) + 2 * shape[-1] * np.eye(shape[-1], dtype=dtype)
        return a

    def into(function: Callable[..., Tensor], *arguments: Tensor) -> Callable[[], Tensor]:
        return partial(function, *arguments, out=function(*arguments))

    def cross(x: Tensor, w: Tensor, y: Tensor) -> Tensor:
        return x.T @ (y * w[:, None])

    n, p, q = (*sizes, 1, 1)[:3]
    if operation in ("product", "transposed_product"):
        a = draw(n, p) if operation == "product" else draw(p, n).T
        b = draw(p) if q == 1 else draw(p, q)
        return Case("product", [a, b], [into(np.matmul, a, b)])
    if operation == "batched_product":
        a, b = draw(n, p, p), draw(n, p, p)
        return Case(operation, [a, b], [into(np.matmul, a, b)])
    if operation == "gram":
        x, w = draw(n, p), draw(n) - (0.25 if "signed" in options else 0)

        def by_roots() -> Tensor:
            z = x * np.sqrt(w)[:, None]
            return z.T @ z

        return Case(operation, [x, w], [lambda: cross(x, w, x)], None if "signed" in options else by_roots)
    if operation == "cross":
        x, w, y = draw(n, p), draw(n), draw(n, q)
        return Case(operation, [x, w, y], [lambda: cross(x, w, y)])
    if operation == "hessian":
        x, y, w11, w12, w22 = draw(n, p), draw(n, q), draw(n), draw(n), draw(n)

        def blocks() -> Tensor:
            corner = cross(x, w12, y)
            return np.block([[cross(x, w11, x), corner], [corner.T, cross(y, w22, y)]])

        return Case(operation, [x, y, w11, w12, w22], [blocks])
    if operation == "leverage":
        x, w, factor = draw(n, p), draw(n), np.linalg.cholesky(positive_definite(p))
        solve = partial(linalg.solve_triangular, factor, lower=True, check_finite=False)

        def finish(z: Tensor) -> Tensor:
            return w * np.einsum("ij,ij->i", z, z)

        ways = [lambda: finish(solve(x.T).T), lambda: finish(x @ solve(np.eye(p, dtype=dtype)).T)]
        return Case(operation, [x, w, factor], ways)
    if operation == "batched_cholesky":
        a = positive_definite(n, p)
        return Case(operation, [a], [lambda: np.linalg.cholesky(a)])
    if operation.startswith("sparse"):
        columns = np.sort(random.integers(0, n, (n, p), np.int32)).ravel()
        csr = sparse.csr_array((draw(n * p), columns, np.arange(0, n * p + 1, p, np.int32)), (n, n))
        left, b = csr if operation == "sparse" else csr.T, draw(n) if q == 1 else draw(n, q)
        return Case(operation, [csr.indptr, csr.indices, csr.data, b], [lambda: left @ b])
    a, b = positive_definite(n), draw(n, p)
    factorise = partial(linalg.cholesky, a, check_finite=False)
    if operation == "cholesky":
        return Case(operation, [a], [lambda: factorise(lower=True), factorise, lambda: np.linalg.cholesky(a)])
    if operation == "triangular":
        return Case(operation, [a, b], [lambda: linalg.solve_triangular(a, b, lower=True, check_finite=False)])
    if operation == "eigen":
        ways = [lambda: np.linalg.eigh(a)[0], lambda: linalg.eigh(a, check_finite=False, driver="evd")]
        return Case(operation, [a, np.empty((n, n), dtype, order="F" if "F" in options else "C")], ways)
    return Case(operation, [a, b], [lambda: linalg.cho_solve((factorise(lower=True), True), b, check_finite=False)])


def timer_of(function: Callable[[], Tensor]) -> Timer:
    def timer(repeats: int) -> float:
        start = time.perf_counter()
        for _ in range(repeats):
            function()
        return (time.perf_counter() - start) / repeats

    return timer


def heddle_timer(library: ctypes.CDLL, case: Case, policy: int) -> Timer:
    wanted = case.peers[0]()
    out = np.empty_like(wanted)
    arrays = (Array * (len(case.inputs) + 1))(*map(describe, [*case.inputs, out]))

    def timer(repeats: int) -> float:
        seconds: float = library.heddle_time(case.operation.encode(), arrays, out.itemsize, policy, repeats)
        if seconds < 0:
            sys.exit(1)
        return seconds

    timer(1)
    if not np.abs(out - wanted).max() <= 2000 * np.finfo(out.dtype).eps * np.abs(wanted).max():
        sys.exit(f"Heddle's {case.operation} differs from the peer's")
    return timer


def best_times(timers: list[Timer], rounds: int) -> list[float]:
    """The least of each, taking turns. OpenBLAS's threads spin after a call, so each turn waits them out."""
    best = [float("inf")] * len(timers)
    for _ in range(rounds):
        for index, timer in enumerate(timers):
            time.sleep(0.15)
            first = timer(1)
            repeats = max(1, int(5e-3 / first))
            best[index] = min([best[index], first] + [timer(repeats) for _ in range(min(5, int(0.1 / first)))])
    return best


CPU_CASES = """
    gram 10000x32, gram 100000x64, gram 1000000x64, gram 200000x256, gram 20000x1024, gram 300007x21 F,
    gram 300007x50 signed, gram 300007x100 f32, leverage 10000x32, leverage 1000000x64, leverage 200000x256,
    leverage 300007x21 F, leverage 300007x100 f32, cross 300007x50x3, hessian 300007x30x12,
    product 8x8x8, product 64x64x64, product 128x128x128, product 256x256x256, product 1024x1024x1024,
    product 2048x2048x2048, product 777x1301x513 f32, transposed_product 60x200003x45, product 500x500,
    product 3001x3001, product 300007x50 F, transposed_product 50x300007, batched_product 5000x8,
    batched_product 200x100, cholesky 64, cholesky 256, cholesky 1024, cholesky 3001 F, batched_cholesky 5000x8,
    batched_cholesky 200x100, triangular 2000x1, triangular 1000x300, solve 100x1, solve 2000x4, refined_solve 2000x1,
    eigen 100, eigen 700, sparse 300007x12, sparse_transposed 300007x12, sparse 100003x12x8"""

GPU_CASES = """
    product 2048x2048x2048, product 4096x4096x4096, product 8192x8192x8192, gram 100000x64, gram 1000000x64,
    gram 1000000x256, gram 200000x1024, cholesky 4096"""


def compare_on_cpu(library: ctypes.CDLL, specs: list[str], rounds: int) -> None:
    print(f"{'ms':34}{'Heddle':>10}{'peers':>10}{'speed-up':>10}{'over ZᵀZ':>10}")
    for spec in specs:
        case = make_case(spec)
        others = [*case.peers, *([case.special] if case.special else [])]
        ours, *theirs = best_times([heddle_timer(library, case, CPU), *map(timer_of, others)], rounds)
        special = f"{theirs.pop() / ours:9.2f}x" if case.special else ""
        print(f"{spec:34}{ours * 1e3:10.4g}{min(theirs) * 1e3:10.4g}{min(theirs) / ours:9.2f}x{special}", flush=True)


def gpu_peers(case: Case) -> Iterator[Timer]:
    """CuPy and PyTorch, where they are installed, with the copies that they need."""

    def run(module: ModuleType, upload: Callable[[Tensor], Tensor], download: Callable[[Tensor], Tensor]) -> Tensor:
        a, *rest = map(upload, case.inputs)
        if case.operation == "cholesky":
            return download(module.linalg.cholesky(a))
        return download(a @ rest[0] if case.operation == "product" else a.T @ (a * rest[0][:, None]))

    for name in ("cupy", "torch"):
        try:
            module = importlib.import_module(name)
        except ImportError:
            continue
        if name == "cupy":
            yield timer_of(partial(run, module, module.asarray, module.asnumpy))
        else:
            yield timer_of(partial(run, module, partial(module.as_tensor, device="cuda"), module.Tensor.cpu))


def compare_on_gpu(library: ctypes.CDLL, specs: list[str], rounds: int, largest: int) -> None:
    print(f"{'ms':34}{'Heddle':>10}{'peers':>10}{'speed-up':>10}")
    ratios = []
    for spec in specs:
        case = make_case(spec)
        ours, *theirs = best_times([heddle_timer(library, case, GPU), *gpu_peers(case)], rounds)
        beside = f"{min(theirs) * 1e3:10.4g}{min(theirs) / ours:9.2f}x" if theirs else "  (no CuPy or PyTorch)"
        print(f"{spec:34}{ours * 1e3:10.4g}{beside}", flush=True)
        ratios += [min(theirs) / ours] if theirs else []
    if ratios:
        print(f"{'geometric mean':54}{statistics.geometric_mean(ratios):9.2f}x")

    print(f"\n{'product, ms':14}{'CPU':>10}{'GPU':>10}{'auto':>10}{'over the better':>17}")
    for n in (n for n in (round(8 * 2 ** (step / 2)) for step in range(21)) if n <= largest):
        case = make_case(f"product {n}x{n}x{n}")
        cpu, gpu, auto = best_times([heddle_timer(library, case, policy) for policy in (CPU, GPU, AUTO)], rounds)
        print(
            f"{n:<14}{cpu * 1e3:10.4g}{gpu * 1e3:10.4g}{auto * 1e3:10.4g}{auto / min(cpu, gpu) - 1:17.1%}", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as 'gram 5000x40 F f32', in place of the usual ones")
    parser.add_argument("--only", default="", help="a regular expression that picks among the cases")
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--largest", type=int, default=8192, help="the order up to which --gpu checks dispatch")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--library", type=Path, default=Path(__file__).parent / "../../build/lib/liblinalg_benchmark.so"
    )
    arguments = parser.parse_args()
    library = ctypes.CDLL(str(arguments.library.resolve()))
    library.heddle_time.restype = ctypes.c_double
    usual = [spec.strip() for spec in (GPU_CASES if arguments.gpu else CPU_CASES).split(",")]
    specs = [spec for spec in arguments.cases or usual if re.search(arguments.only, spec)]
    if arguments.gpu:
        compare_on_gpu(library, specs, arguments.rounds, arguments.largest)
    else:
        compare_on_cpu(library, specs, arguments.rounds)


if __name__ == "__main__":
    main()
