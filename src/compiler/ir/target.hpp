// What the passes may know about an instruction set. No pass asks which architecture it is compiling for.
#pragma once

#include <span>
#include <string_view>

#include "core/cpu_abi.hpp"

namespace heddle::compiler {

struct Target {
  abi::Isa isa;
  std::string_view name;
  std::string_view cpu;       ///< As LLVM names it.
  std::string_view features;  ///< Tuning beyond what `cpu` implies.
  unsigned vector_bytes;
  unsigned vector_registers;
  /// The most lanes in a gang, where the kernel leaves the choice open.
  unsigned lanes;
  /// Lane masks have registers of their own, and masked accesses, scatters included, cost no more than plain ones.
  bool has_mask_registers = false;
  /// The smallest element that can be loaded or stored under a mask, or 0.
  unsigned smallest_masked_bytes = 0;
  bool has_gathers = false;
  /// When every lane is on, a load for each is faster than the instruction.
  bool has_slow_gathers = false;
  /// Worth the compile time of code specialised for full gangs and for block shapes.
  bool specialises = false;
  /// The letter of libmvec's functions for `vector_bytes`, or 0 to call libm lane by lane.
  char vector_math_letter = 0;
};

/// The targets of the architecture that the compiler runs on, best first.
std::span<const Target> targets();

}  // namespace heddle::compiler
