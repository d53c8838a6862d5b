"""Checks Heddle's headers for cuBLAS, cuSOLVER, cuSPARSE and cuRAND. On a GPU their types are how NVIDIA's functions
are called, so each signature and enumerator must be the toolkit's. Each function must also be in both libraries."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

LIBRARIES = {"cublas": "cublas_v2.h", "cusolver": "cusolverDn.h", "cusparse": "cusparse.h", "curand": "curand.h"}
INCLUDES = "".join(f"#include <{header}>\n" for header in LIBRARIES.values())


def output_of(*command: str | Path, text: str = "") -> str:
    return subprocess.run(command, input=text, text=True, check=True, stdout=subprocess.PIPE).stdout


def missing_from(symbols: set[str], *nm_arguments: str | Path) -> list[str]:
    listed = output_of("nm", "--defined-only", *nm_arguments)
    return sorted(symbols - set(re.findall(r" T (\w+)", listed)))


def facts(compiler: str, include: Path, functions: set[str], enumerators: set[str]) -> set[str]:
    """Each function's mangled type, and each enumerator's value."""
    lines = [f'printf("{name} %s\\n", type_of({name}));' for name in functions]
    lines += [f'printf("{name} %d\\n", int({name}));' for name in enumerators]
    source = INCLUDES + (
        "#include <cstdio>\n#include <typeinfo>\n"
        "#define type_of(f) typeid(decltype(f)).name()\n"
        f"int main() {{ {' '.join(lines)} }}"
    )
    # The three that C++ overloads are picked by their new form.
    source = re.sub(r"type_of\((cublasGemm\w*Ex)\)", r"typeid(decltype(newer(\1))).name()", source)
    overloads = "".join(
        f"template <{', '.join(f'class P{i}' for i in range(count))}> auto newer(cublasStatus_t (*f)("
        f"{', '.join(f'P{i}' for i in range(count))}, cublasComputeType_t, cublasGemmAlgo_t)) -> decltype(f);\n"
        for count in (17, 18, 21)
    )
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "facts"
        source = source.replace("int main", overloads + "int main")
        output_of(compiler, "-w", "-isystem", include, "-x", "c++", "-", "-o", program, text=source)
        return set(output_of(program).splitlines())


def main(compiler: str, ours: Path, archive: Path, toolkit: Path) -> list[str]:
    output_of(compiler, "-Wall", "-Werror", "-fsyntax-only", "-I", ours, "-x", "c", "-", text=INCLUDES)
    text = output_of(compiler, "-E", "-P", "-I", ours, "-x", "c++", "-", text=INCLUDES)
    labels = {"".join(re.findall(r'"(\w*)"', label)) for label in re.findall(r"__asm__\(([^)]*)\)", text)}
    functions = {
        label.removeprefix("heddle_") for label in labels if re.match(f"heddle_({'|'.join(LIBRARIES)})", label)
    }
    enumerators = set(re.findall(r"\b(?:CUBLAS|CUSOLVER|CUSPARSE|CURAND|CUDA_[RC])_\w+", text))
    assert len(functions) > 200 and len(enumerators) > 200
    problems = [f"Heddle lacks {name}" for name in missing_from({"heddle_" + name for name in functions}, archive)]
    if not (toolkit / "include/cusolverDn.h").exists():
        if not problems:
            print("skipped the comparison: no CUDA toolkit is installed")
        return problems

    differing = facts(compiler, ours, functions, enumerators) ^ facts(
        compiler, toolkit / "include", functions, enumerators
    )
    for library in LIBRARIES:
        wanted = {name for name in functions if name.startswith(library)}
        problems += [f"NVIDIA lacks {name}" for name in missing_from(wanted, "-D", toolkit / f"lib64/lib{library}.so")]
    return problems + [f"only one side has {fact}" for fact in sorted(differing)]


if __name__ == "__main__":
    sys.exit("\n".join(main(sys.argv[1], *map(Path, sys.argv[2:]))) or None)
