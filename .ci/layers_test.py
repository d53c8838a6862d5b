"""Tests of layers.py, on small trees."""

import graphlib
import tempfile
import unittest
from pathlib import Path

import layers

HEADERS = [
    "include/cuda/cuda_runtime.h",
    "include/heddle/result.hpp",
    "include/heddle/stream.hpp",
    "src/backend/cpu/cpu_blas.hpp",
    "src/backend/cpu/scheduler.hpp",
    "src/core/backend.hpp",
    "src/runtime/server.hpp",
]


def problems(file: str, text: str) -> list[str]:
    """Those of a tree that has `HEADERS` and this file."""
    with tempfile.TemporaryDirectory() as folder:
        for name, contents in {**dict.fromkeys(HEADERS, ""), "tests/fixture.hpp": "", file: text}.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(contents)
        return layers.problems(Path(folder))


class Layers(unittest.TestCase):
    def test_a_layer_may_use_those_below_it_and_the_system(self) -> None:
        for file, line in [
            ("src/runtime/a.cpp", '#include "core/backend.hpp"'),
            ("src/runtime/a.cpp", '#include "server.hpp"'),
            ("src/core/a.cpp", '#include "heddle/result.hpp"'),
            ("src/core/a.cpp", "#include <vector>"),
            ("src/core/a.cpp", '// #include "runtime/server.hpp"'),
            ("src/compiler/simt/a.cpp", "#include <llvm/IR/Module.h>"),
            ("src/cuda/libraries/a.cpp", '#include "backend/cpu/cpu_blas.hpp"'),
            ("tools/heddle/a.cpp", '#include "backend/cpu/scheduler.hpp"'),
        ]:
            with self.subTest(file=file, line=line):
                self.assertEqual(problems(file, line), [])

    def test_any_other_include_is_reported_however_it_is_spelt(self) -> None:
        for file, line in [
            ("src/core/a.cpp", '#include "runtime/server.hpp"'),
            ("src/core/a.cpp", "  #  include<runtime/server.hpp>  // Why not?"),
            ("src/core/a.def", '#include "../runtime/server.hpp"'),
            ("src/core/a.cpp", '#include "heddle/stream.hpp"'),
            ("src/core/a.cpp", '#include "../../tests/fixture.hpp"'),
            ("src/runtime/a.cpp", "#include <cuda_runtime.h>"),
            ("src/runtime/a.cpp", "#include <llvm/ADT/StringRef.h>"),
            ("src/backend/nvidia/a.cpp", '#include "backend/cpu/cpu_blas.hpp"'),
            ("src/cuda/a.cpp", '#include "backend/cpu/cpu_blas.hpp"'),
            ("src/linalg/a.cpp", '#include "backend/cpu/scheduler.hpp"'),
            ("include/heddle/a.hpp", '#include "core/backend.hpp"'),
        ]:
            with self.subTest(file=file, line=line):
                (problem,) = problems(file, "\n" + line)
                self.assertRegex(problem, f"^{file}:2: the layer '.+' may not include ")

    def test_a_new_folder_must_be_given_a_layer(self) -> None:
        (problem,) = problems("src/backend/vulkan/a.cpp", "")
        self.assertIn("is in no layer", problem)

    def test_no_two_layers_may_use_each_other(self) -> None:
        graph = {layer: used - {layer} for layer, used in layers.MAY_USE.items()}
        self.assertCountEqual(graphlib.TopologicalSorter(graph).static_order(), layers.PARTS)


if __name__ == "__main__":
    unittest.main()
