#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// The lanes that are running, as a vector of i1. It is never poison, whatever the idle lanes of other values hold.
class Mask {
 public:
  explicit Mask(llvm::Value* lanes) : lanes_(lanes) {}

  static Mask full(Builder& builder, unsigned lanes) {
    return Mask(builder.CreateVectorSplat(lanes, builder.getTrue()));
  }
  static Mask empty(Builder& builder, unsigned lanes) {
    return Mask(builder.CreateVectorSplat(lanes, builder.getFalse()));
  }
  static Mask from_bits(Builder& builder, llvm::Value* bits) {
    return Mask(builder.CreateBitCast(
        bits, llvm::FixedVectorType::get(builder.getInt1Ty(), bits->getType()->getIntegerBitWidth())));
  }

  llvm::Value* lanes() const { return lanes_; }
  unsigned size() const { return llvm::cast<llvm::FixedVectorType>(lanes_->getType())->getNumElements(); }
  /// Known at compile time to have every lane on.
  bool is_full() const { return llvm::PatternMatch::match(lanes_, llvm::PatternMatch::m_AllOnes()); }

  llvm::Value* bits(Builder& builder) const {
    llvm::Type* type = builder.getIntNTy(size());
    return is_full() ? llvm::Constant::getAllOnesValue(type) : builder.CreateBitCast(lanes_, type);
  }
  llvm::Value* any(Builder& builder) const { return builder.CreateIsNotNull(bits(builder)); }
  llvm::Value* all(Builder& builder) const { return builder.CreateIsNull(builder.CreateNot(bits(builder))); }

  /// The number of the lowest lane that is on. There must be one.
  llvm::Value* first(Builder& builder) const {
    return builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, bits(builder), builder.getTrue());
  }

  Mask where(Builder& builder, llvm::Value* condition) const {
    return Mask(is_full() ? condition : builder.CreateLogicalAnd(lanes_, condition));
  }
  Mask joined(Builder& builder, Mask other) const { return Mask(builder.CreateOr(lanes_, other.lanes_)); }

  /// `on` in the running lanes and `off` in the others. Both may be aggregates of vectors.
  llvm::Value* blend(Builder& builder, llvm::Value* on, llvm::Value* off) const;

 private:
  llvm::Value* lanes_;
};

}  // namespace heddle::compiler
