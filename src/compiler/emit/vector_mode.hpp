#pragma once

#include "compiler/emit/variant.hpp"

#include "compiler/ir/ir_dump.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/lower/program.hpp"
#include "compiler/simt/traits.hpp"

namespace heddle::compiler {

struct VectorVariants {
  /// Most specialised first. Unless `fit_any_block`, some blocks fit none.
  std::vector<Variant> variants;
  bool fit_any_block = false;
  /// The slow spots of the first variant or, if there is none, the reason.
  std::vector<Diagnostic> remarks;
};

/// Vectorises a lowered kernel that has no obstacle, for each known block shape, for classes of shapes if others are
/// expected, and for any launch. The kernel is not changed.
VectorVariants emit_vector_variants(llvm::Function& kernel, const KernelTraits& traits, const KernelInfo& info,
                                    const Target& target, IrDump& dump);

}  // namespace heddle::compiler
