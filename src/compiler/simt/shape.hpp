// How a value varies across the lanes of a gang, and how each instruction's shape follows from its operands'.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/simt/gang.hpp"

namespace heddle::compiler {

struct Shape {
  enum class Kind : uint8_t {
    Unknown,  ///< Not reached yet.
    Affine,   ///< Lane k of a row holds that row's base plus k * stride.
    Likely,   ///< Affine whenever a scalar test passes, as it nearly always does.
    Varying,
  };
  /// How the emitter gets the bases.
  enum class Rule : uint8_t {
    Apply,   ///< The instruction itself, applied to its operands' bases.
    Add,     ///< Their sum.
    Extend,  ///< wide_base().
    Check,   ///< As Apply, if applying it to the row's last lane confirms the stride.
    Decide,  ///< As Apply, if its first operand, which is an edge test, is the same for the whole gang.
  };

  Kind kind = Kind::Unknown;
  Rule rule = Rule::Apply;
  bool per_row = false;   ///< Rows may have different bases.
  uint8_t zero_bits = 0;  ///< Trailing zero bits in every base.
  int64_t stride = 0;
  /// Its test may fail at the edge of a row or an array, and not only if an index overflows.
  bool has_edges = false;

  static Shape affine(int64_t stride, unsigned zero_bits = 0, bool per_row = false) {
    return {Kind::Affine, Rule::Apply, per_row, static_cast<uint8_t>(std::min(zero_bits, 64U)), stride};
  }
  static Shape varying() { return {.kind = Kind::Varying}; }

  bool is_affine() const { return kind == Kind::Affine; }
  bool has_bases() const { return kind == Kind::Affine || kind == Kind::Likely; }
  bool is_nearly_certain() const { return has_bases() && !has_edges; }
  bool is_uniform() const { return is_affine() && stride == 0 && !per_row; }

  friend bool operator==(const Shape&, const Shape&) = default;
};

/// The most precise shape that covers both.
Shape join(Shape a, Shape b);

/// LLVM folds `t / 16 * 4` into `(t >> 2) & ~3`, whose first step has no shape. This spells out the quotient again.
void expose_quotients(llvm::Function& kernel);

/// The shapes of a kernel's values, with the rules that relate them.
class ShapeTable {
 public:
  /// Without a gang, "uniform" means the same for the whole block.
  explicit ShapeTable(std::optional<Gang> gang) : gang_(gang) {}

  bool is_for_gang() const { return gang_.has_value(); }
  unsigned row_lanes() const { return gang_ ? gang_->row_lanes : 1; }
  Shape operator[](const llvm::Value* value) const;
  /// Returns whether that changed anything.
  bool set(const llvm::Value* value, Shape shape) { return std::exchange(shapes_[value], shape) != shape; }

  /// The shape of anything but a phi, from its operands' present shapes.
  Shape derive(const llvm::Instruction& instruction) const;

  /// Why extending an integer keeps its stride.
  enum class Proof {
    None,
    Direct,    ///< No lane wraps, so extend the base.
    Signed,    ///< An idle lane may be negative, so sign-extend the base.
    Operands,  ///< The instruction cannot overflow, so extend its operands and apply it to those.
  };
  Proof prove_extension(const llvm::Value* value, bool is_signed, unsigned depth = 0) const;

  /// Whether `condition` varies, but only in a gang that an edge runs through, as `x > 0 && x < width` does.
  bool is_edge_test(const llvm::Value* condition) const;

  /// The shape of a selection, an extension or a phi whose outcome an edge test decides.
  Shape derive_decided(const llvm::Instruction& choice) const;

 private:
  Shape derive_call(const llvm::CallInst& call) const;
  Shape derive_strided(const llvm::Instruction& instruction) const;
  Shape derive_address(const llvm::GetElementPtrInst& gep) const;
  Shape derive_bitwise(const llvm::Instruction& instruction) const;
  Shape derive_division(const llvm::Instruction& instruction) const;
  Shape derive_comparison(const llvm::ICmpInst& comparison) const;
  /// How far a row's last lane is from its first.
  uint64_t span(Shape shape) const;
  /// The bits in which the lanes of a row differ, if the base has none of them set.
  std::optional<uint64_t> lane_bits(Shape shape) const;

  std::optional<Gang> gang_;
  llvm::DenseMap<const llvm::Value*, Shape> shapes_;
};

}  // namespace heddle::compiler
