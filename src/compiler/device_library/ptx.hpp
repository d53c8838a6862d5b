// PTX instructions that the library defines whole.
//
// An instruction is the function that spells its opcode with underscores, without `.sync`, `.aligned` and the state
// space. Shapes and counts come first, and types last. The parameters are its operands in order: a pointer for
// `[address]` and a reference to an array for
// `{vector}`. The destination is the return value or, if there is none, the first array.
#pragma once

#include "support.hpp"

#define HEDDLE_PTX(Result, spelling) extern "C" __device__ Result __heddle_ptx_##spelling
