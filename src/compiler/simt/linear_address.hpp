#pragma once

#include <map>

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// An address as a pointer, plus multiples of indices, plus a constant. The sum is exact: an index is only taken apart
/// where its arithmetic cannot wrap.
class LinearAddress {
 public:
  LinearAddress(const llvm::Value* address, const llvm::DataLayout& layout);

  /// Whether the two differ by `offset` alone.
  bool differs_by_constant(const LinearAddress& other) const { return base_ == other.base_ && has_same_indices(other); }
  bool has_same_indices(const LinearAddress& other) const { return terms_ == other.terms_; }
  const llvm::Value* base() const { return base_; }

  int64_t offset = 0;

 private:
  /// How an index gets to 64 bits.
  enum class Extension { None, Signed, Unsigned };

  void add(const llvm::Value* index, Extension extension, uint64_t scale, unsigned depth);

  const llvm::Value* base_;
  std::map<std::pair<const llvm::Value*, Extension>, uint64_t> terms_;
};

}  // namespace heddle::compiler
