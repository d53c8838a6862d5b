#pragma once

#include "compiler/ir/flow.hpp"
#include "compiler/ir/target.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Where a gang is in its block.
struct GangPosition {
  /// The first lane's threadIdx or, for a linear gang, a vector of every lane's.
  std::array<llvm::Value*, 3> thread{};
  llvm::Value* private_memory = nullptr;
};

/// What each value of the scalar code has become in the gang's code.
///
/// A value with a stride is kept as scalar bases. Its vector, like that of an address, is only built where it is
/// asked for, so that most are never built at all.
class GangValues {
 public:
  GangValues(Builder& builder, const Target& target, const Gang& gang, const Divergence& divergence)
      : builder(builder), target(target), gang(gang), divergence(divergence) {}

  Builder& builder;
  const Target& target;
  const Gang& gang;
  const Divergence& divergence;

  void move_to(const GangPosition& position) { position_ = position; }

  /// Emits an instruction that has no effects, or a load that is uniform.
  void compute(llvm::Instruction& instruction);
  void set_scalar(llvm::Value* value, llvm::Value* scalar) { forms_[value] = {.bases = {scalar}}; }
  void set_vector(llvm::Value* value, llvm::Value* vector) { forms_[value] = {.vector = vector}; }

  llvm::Value* scalar(llvm::Value* uniform) { return base(uniform, 0); }
  llvm::Value* base(llvm::Value* value, unsigned row);
  /// The scalar test that a Likely value is affine this time. True for any other.
  llvm::Value* holds(llvm::Value* value);
  llvm::Value* vector(llvm::Value* value);
  llvm::Value* thread_index_vector(unsigned axis);
  /// The instruction that gives `value`, if its vector has been put off.
  llvm::Instruction* deferred(llvm::Value* value) const;

  /// A scalar test that implies `condition` is `outcome` in every lane, and rarely misses. Null if there is none.
  llvm::Value* surely(llvm::Value* condition, bool outcome);

  // A phi or a parameter is kept in a variable: as its bases if it is affine, and otherwise as a vector.
  llvm::Type* kept_type(const llvm::Value* merged) const;
  llvm::Value* kept_form(const llvm::Value* merged, llvm::Value* incoming);
  void restore(const llvm::Value* merged, llvm::Value* kept);
  /// As restore(), but a vector is only loaded where it is used. Its lanes must stay as they are until then.
  void restore_from(const llvm::Value* merged, llvm::Value* address);

  /// `instruction` on other operands, in scalar form.
  llvm::Value* apply(llvm::Instruction& instruction, llvm::function_ref<llvm::Value*(llvm::Value*)> operand);
  /// `value` plus an integer, in bytes if it is a pointer.
  llvm::Value* advance(llvm::Value* value, llvm::Value* distance);
  llvm::Value* advance(llvm::Value* value, int64_t distance);

  /// Stack space for one short-lived use. Uses that overlap need different `index`es.
  llvm::AllocaInst* temporary(llvm::Type* type, unsigned index);

 private:
  struct Forms {
    llvm::SmallVector<llvm::Value*, 2> bases = {};  ///< One per row, or one for all.
    llvm::Value* holds = nullptr;
    llvm::Value* vector = nullptr;
    llvm::Value* address = nullptr;
    /// Set while the vector is put off. Then `vector` is a copy that is good only in `built_in`.
    bool is_deferred = false;
    llvm::BasicBlock* built_in = nullptr;
  };

  bool compute_register(llvm::Instruction& instruction);
  Forms compute_bases(llvm::Instruction& instruction, Shape shape);
  Forms decide_bases(llvm::Instruction& instruction, Shape shape);
  llvm::Value* wide_base(llvm::Value* value, unsigned row, llvm::Type* type, bool is_signed, unsigned depth = 0);
  llvm::Value* last_of(llvm::Value* value, unsigned row);
  llvm::Value* does_not_wrap(llvm::Value* value, unsigned row, bool is_signed);
  llvm::Value* spread(llvm::ArrayRef<llvm::Value*> bases, int64_t stride);
  llvm::Value* widen_instruction(llvm::Instruction& instruction);
  bool is_worth_deferring(llvm::Instruction& instruction) const;
  unsigned rows_of(Shape shape) const { return shape.per_row ? gang.rows() : 1; }

  GangPosition position_;
  llvm::DenseMap<const llvm::Value*, Forms> forms_;
  llvm::DenseMap<std::pair<llvm::Type*, unsigned>, llvm::AllocaInst*> temporaries_;
};

/// Whether compute() can give a vector for `instruction`.
bool has_vector_form(const llvm::Instruction& instruction, const Divergence& divergence);

}  // namespace heddle::compiler
