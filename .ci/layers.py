"""Check that each file of the product includes only what its layer may use."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

ROOT = Path(__file__).resolve().parent.parent
CHECKED_FOLDERS = ("include", "src", "tools")
BUILD_FILES = (".cmake", ".map", ".txt")
INCLUDE_PATH = ("src", "include", "include/cuda")
INCLUDE = re.compile(r'\s*#\s*include(?:_next)?\s*([<"])([^>"]+)[>"]')

# The files and folders of each layer. The longest match decides. A file with no layer is an error.
PARTS = {
    "values": [
        "include/cuda/detail/home.h",
        "include/cuda/heddle_error_codes.def",
        "include/heddle/basic_error.hpp",
        "include/heddle/cuda_rt_error.hpp",
        "include/heddle/diagnostic.hpp",
        "include/heddle/dim3.hpp",
        "include/heddle/error.hpp",
        "include/heddle/launch_config.hpp",
        "include/heddle/matrix_view.hpp",
        "include/heddle/properties.hpp",
        "include/heddle/result.hpp",
        "include/heddle/source.hpp",
    ],
    "C++ headers": ["include/heddle"],
    "CUDA headers": ["include/cuda", "include/heddlecc"],
    "core": ["src/core"],
    "compiler": ["src/compiler"],
    "LLVM": ["clang", "lld", "llvm", "llvm-c"],
    "CPU back end": ["src/backend/cpu"],
    "CPU maths": [
        "src/backend/cpu/blas_library.hpp",
        "src/backend/cpu/blas_routines.hpp",
        "src/backend/cpu/cpu_blas.hpp",
        "src/backend/cpu/host_resources.hpp",
        "src/backend/cpu/parallel.hpp",
    ],
    "NVIDIA back end": ["src/backend/nvidia"],
    "NVIDIA maths": ["src/backend/nvidia/library.hpp", "src/backend/nvidia/math_library.hpp"],
    "list of back ends": ["src/backend/discover.cpp"],
    "runtime": ["src/runtime"],
    "linear algebra": ["src/linalg"],
    "CUDA runtime": ["src/cuda"],
    "CUDA libraries": ["src/cuda/libraries"],
    "tools": ["tools"],
}

# What each layer may include, beside itself. A back end's maths headers are all of it that the layers above may see:
# linear algebra on the CPU works without the runtime, and CUDA's libraries pass their arguments to NVIDIA's.
CORE = {"values", "core"}
RUNTIME = CORE | {"C++ headers", "runtime"}
MAY_USE: dict[str, set[str]] = {
    "values": set(),
    "C++ headers": {"values"},
    "CUDA headers": {"values"},
    "core": CORE,
    "compiler": CORE | {"CUDA headers", "LLVM"},
    "CPU maths": CORE,
    "CPU back end": CORE | {"CPU maths"},
    "NVIDIA maths": CORE | {"CUDA headers"},
    "NVIDIA back end": CORE | {"CUDA headers", "NVIDIA maths"},
    "list of back ends": CORE | {"CPU back end", "CPU maths", "NVIDIA back end"},
    "runtime": RUNTIME,
    "linear algebra": RUNTIME | {"CPU maths"},
    "CUDA runtime": RUNTIME | {"CUDA headers"},
    "CUDA libraries": RUNTIME | {"CUDA headers", "CUDA runtime", "CPU maths", "NVIDIA maths"},
    "tools": set(PARTS) - {"LLVM"},
}

LAYER_OF_PART = {PurePosixPath(part): layer for layer, parts in PARTS.items() for part in parts}


def layer_of(path: PurePosixPath) -> str | None:
    return next((LAYER_OF_PART[part] for part in (path, *path.parents) if part in LAYER_OF_PART), None)


def resolve(root: Path, includer: PurePosixPath, name: str, is_quoted: bool) -> PurePosixPath | None:
    """The project's file that an include names, as the compiler would find it."""
    for folder in ((includer.parent,) if is_quoted else ()) + INCLUDE_PATH:
        path = PurePosixPath(os.path.normpath(PurePosixPath(folder, name)))
        if (root / path).is_file():
            return path
    return None


def problems_in(root: Path, path: PurePosixPath) -> Iterator[str]:
    layer = layer_of(path)
    if layer is None:
        yield f"{path}: it is in no layer; give it one in .ci/layers.py"
        return
    for number, line in enumerate((root / path).read_text(errors="replace").splitlines(), start=1):
        if not (include := INCLUDE.match(line)):
            continue
        own_file = resolve(root, path, include[2], is_quoted=include[1] == '"')
        used = layer_of(own_file or PurePosixPath(include[2]))
        if (own_file or used == "LLVM") and used != layer and used not in MAY_USE[layer]:
            yield f"{path}:{number}: the layer '{layer}' may not include {include[2]}, which is in '{used or 'none'}'"


def problems(root: Path) -> list[str]:
    files = (file for folder in CHECKED_FOLDERS for file in sorted((root / folder).rglob("*")) if file.is_file())
    paths = (PurePosixPath(file.relative_to(root)) for file in files if file.suffix not in BUILD_FILES)
    return [problem for path in paths for problem in problems_in(root, path)]


if __name__ == "__main__":
    sys.exit("\n".join(problems(ROOT)) or None)
