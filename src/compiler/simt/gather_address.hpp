#pragma once

#include "compiler/simt/gang_values.hpp"

namespace heddle::compiler {

/// A vector of addresses as `base + unit * indices`. The indices are signed, and have 32 bits where that is exact: a
/// gather or scatter then takes half the instructions.
struct GatherAddress {
  static GatherAddress of(GangValues& values, llvm::Value* address);

  /// Of `indices`, or of some other index or vector of them.
  llvm::Value* pointers(Builder& builder) const { return at(builder, indices); }
  llvm::Value* at(Builder& builder, llvm::Value* index) const {
    // To LLVM, nothing can be reached from a null pointer.
    if (!base) return builder.CreateIntToPtr(index, index->getType()->getWithNewType(builder.getPtrTy()));
    return builder.CreateGEP(llvm::ArrayType::get(builder.getInt8Ty(), unit), base, index);
  }

  llvm::Value* base;  ///< Null if the indices are whole addresses.
  uint64_t unit;
  llvm::Value* indices;
};

}  // namespace heddle::compiler
