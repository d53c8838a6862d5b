#pragma once

#include "compiler/simt/gang_values.hpp"
#include "compiler/simt/mask.hpp"

namespace heddle::compiler {

/// Emits the warp functions of one run of one region, in registers. The gang must be a warp.
class WarpFunctions {
 public:
  /// Construct it where the region starts.
  explicit WarpFunctions(GangValues& values);

  void widen(llvm::CallInst& call, Mask mask);

 private:
  void check_named_lanes(llvm::CallInst& call, Mask mask);
  llvm::Value* shuffle(llvm::Value* value, llvm::Value* source);

  GangValues& values_;
  struct Missed {
    /// Lanes that an earlier call named but went on without, and the lanes that made that call.
    llvm::AllocaInst *lanes, *by;
  };
  /// A `__syncwarp` only ever meets another.
  Missed by_barriers_, by_exchanges_;
};

}  // namespace heddle::compiler
