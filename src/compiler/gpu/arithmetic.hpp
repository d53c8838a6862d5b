// Chooses the instructions and the accuracy of a GPU's floating-point arithmetic.
#pragma once

#include "compiler/gpu/gpu_compiler.hpp"
#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// The function through which libdevice asks about its target.
inline constexpr llvm::StringLiteral kReflect = "__nvvm_reflect";

/// Makes `__builtin_sinf` mean `sinf`, and so on, since LLVM has no such instructions for a GPU. Runs before libdevice
/// is linked.
void use_libdevice_for_builtins(llvm::Module& module);

/// Gives a conversion to an integer nvcc's result where that is out of range: it saturates at 32 or 64 bits, and is
/// then truncated. LLVM would saturate at 16, and take a known value for undefined.
void saturate_conversions(llvm::Module& module);

/// Makes `sinf` mean `__sinf`, and so on. Runs before libdevice is linked.
void use_approximate_functions(llvm::Module& module);

/// Runs after libdevice is linked, which asks how accurate to be. LLVM would answer that square roots and quotients
/// need not be correctly rounded.
void set_accuracy(llvm::Module& module, const GpuArithmetic& arithmetic);

/// Makes `__hfma` and `__hfma2` one instruction. The headers compute them in doubles, as the CPU must.
void use_native_narrow_fma(llvm::Module& module);

}  // namespace heddle::compiler
