#include "compiler/ir/target.hpp"

#include <array>

namespace heddle::compiler {

namespace {

#if defined(__x86_64__)
constexpr auto kTargets = std::to_array<Target>({
    {.isa = abi::Isa::Avx512,
     .name = "avx512",
     .cpu = "x86-64-v4",
     .features = "-prefer-256-bit,+prfchw",
     .vector_bytes = 64,
     .vector_registers = 32,
     .lanes = 64,
     .has_mask_registers = true,
     .smallest_masked_bytes = 1,
     .has_gathers = true,
     .specialises = true,
     .vector_math_letter = 'e'},
    {.isa = abi::Isa::Avx2,
     .name = "avx2",
     .cpu = "x86-64-v3",
     .features = "+fast-gather,+prfchw",  // Haswell, which lacks prefetchw, takes it as no operation.
     .vector_bytes = 32,
     .vector_registers = 16,
     .lanes = 64,
     .smallest_masked_bytes = 4,
     .has_gathers = true,
     .has_slow_gathers = true,
     .specialises = true,
     .vector_math_letter = 'd'},
    {.isa = abi::Isa::Baseline,
     .name = "baseline",
     .cpu = "x86-64",
     .features = "+cx16",  // CUB's scans load and store 16 bytes atomically.
     .vector_bytes = 16,
     .vector_registers = 16,
     .lanes = 8,
     .vector_math_letter = 'b'},
});
#else
constexpr auto kTargets = std::to_array<Target>({
    {.isa = abi::Isa::Baseline,
     .name = "baseline",
     .cpu = "generic",
     .features = "",
     .vector_bytes = 16,
     .vector_registers = 32,
     .lanes = 16,
     .specialises = true},
});
#endif

}  // namespace

std::span<const Target> targets() { return kTargets; }

}  // namespace heddle::compiler
