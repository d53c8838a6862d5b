// What the translators of instructions work with.
#pragma once

#include "compiler/ptx/registers.hpp"

namespace heddle::compiler::ptx {

/// One instruction, while it is translated. Its translator takes each modifier and operand that it understands, and
/// finish() refuses any that is left, so that none is silently ignored. All members may throw a Refusal.
class Step {
 public:
  using Values = llvm::SmallVector<llvm::Value*, 4>;

  /// `library` is the device library, of which only the declarations are read.
  Step(Builder& builder, const Line& line, Names& names, const llvm::Module& library);
  void finish() const;
  [[noreturn]] void refuse(const llvm::Twine& reason = {}) const;

  /// The opcode without its modifiers.
  llvm::StringRef name() const { return name_; }
  bool has(llvm::StringRef modifier) const { return is_contained(modifiers_, modifier); }
  bool take(llvm::StringRef modifier) { return !take_any({modifier}).empty(); }
  /// The first of the instruction's modifiers that is among `choices`, or nothing.
  llvm::StringRef take_any(llvm::ArrayRef<llvm::StringRef> choices);
  /// The same, but there must be one.
  llvm::StringRef take_one(llvm::ArrayRef<llvm::StringRef> choices);
  /// Drops what only tunes a GPU's caches, and the operand that goes with it.
  void take_cache_hints();
  /// Takes a state space, and says whether it is shared memory. All the others lie in the one address space.
  bool take_shared_space();
  Type take_type();
  /// What the instruction promises of memory's order: NotAtomic if it says nothing.
  llvm::AtomicOrdering take_ordering();
  /// The threads to which it promises that. On a CPU every scope beyond the block is the whole system.
  llvm::SyncScope::ID take_scope();
  bool has_real_type() const;
  /// Takes all modifiers, and joins them to the name with underscores, types last.
  std::string take_spelling();

  size_t operands_left() const { return operands_.size(); }
  const Operand& take_operand();
  /// Takes the next operand and reads it.
  llvm::Value* source(Type type) { return read(take_operand(), type); }
  /// Takes the next operand, which is in brackets, and gives a pointer.
  llvm::Value* address(bool is_shared);
  llvm::Value* shared_base() { return call("__heddle_shared_base", {}); }

  /// A vector's elements are packed, the first one lowest.
  llvm::Value* read(const Operand& operand, Type type);
  /// A vector's elements get equal parts. A wider register is filled by extension.
  void write(const Operand& operand, llvm::Value* value, bool is_signed = false);
  /// The parts of a vector, of which there must be `count`. One may stand without braces.
  llvm::ArrayRef<Operand> elements(const Operand& operand, size_t count) const;
  /// Writes `d` or `d|p`.
  void write_pair(const Operand& operand, llvm::Value* first, llvm::Value* second);

  /// Null if the device library has no such function.
  const llvm::Function* find_function(const llvm::Twine& function) const;
  /// Calls the device library, with arguments reinterpreted as it wants them.
  llvm::Value* call(const llvm::Twine& function, llvm::ArrayRef<llvm::Value*> arguments);

  Builder& builder;
  Names& names;
  const Scope scope;

 private:
  llvm::Value* read_name(const std::string& name);

  const llvm::Module& library_;
  llvm::StringRef opcode_, name_;
  llvm::SmallVector<llvm::StringRef> modifiers_;
  llvm::ArrayRef<Operand> operands_;
};

// Each translates a family of instructions, and returns false without taking anything if `step` is not of it.
bool translate_comparison(Step& step);
bool translate_control(Step& step);
bool translate_floating(Step& step);
bool translate_integer(Step& step);
bool translate_memory(Step& step);
bool translate_video(Step& step);

/// Translates an instruction that the device library defines whole: see device_library/ptx.hpp.
void translate_by_library(Step& step);

/// The `float` or `double` that a scalar of a real type stands for. `flushes` is `.ftz`.
llvm::Value* widen(Step& step, llvm::Value* value, Type type, bool flushes);

}  // namespace heddle::compiler::ptx
