// Where PTX's registers live. Each is an integer in memory, which SROA turns into a value after inlining.
#pragma once

#include <llvm/ADT/StringMap.h>

#include <map>

#include "compiler/ir/llvm.hpp"
#include "compiler/ptx/syntax.hpp"

namespace heddle::compiler::ptx {

struct Type {
  enum class Kind { Bits, Unsigned, Signed, Predicate, Float, Half, Bfloat };
  Kind kind;
  unsigned bits;       ///< Of one element.
  unsigned count = 1;  ///< 2 for a packed pair.

  static std::optional<Type> named(llvm::StringRef name);
  bool is_signed() const { return kind == Kind::Signed; }
  bool is_real() const { return kind >= Kind::Float; }
  bool is_narrow() const { return kind > Kind::Float; }
  unsigned total_bits() const { return bits * count; }
  /// `float`, `double`, or for all else an integer.
  llvm::Type* in(llvm::LLVMContext& context) const;
};

inline constexpr Type kPredicate = {Type::Kind::Predicate, 1}, kWord = {Type::Kind::Unsigned, 32};

/// The bits of `value` as a `type`, cut or extended if need be.
llvm::Value* reinterpret(Builder& builder, llvm::Value* value, llvm::Type* type, bool is_signed = false);

struct Register {
  llvm::Value* storage;
  llvm::IntegerType* type;
};

/// The registers that outlive a statement: the carry flag, and those declared outside any closed braces. The next
/// statement may be in another inline function, so they are global variables until inlining is over.
class LastingRegisters {
 public:
  explicit LastingRegisters(llvm::Module& module) : module_(module) {}

  /// From now on the names that `statement` leaves behind mean its registers.
  void declare(const Statement& statement);
  std::optional<Register> find(llvm::StringRef name) const;
  Register carry_flag() { return variable("carry flag", 1); }

  /// Gives each function its own copy of those that it uses.
  static void make_local(llvm::Module& module);

 private:
  Register variable(llvm::StringRef name, unsigned bits);

  llvm::Module& module_;
  llvm::StringMap<Register> latest_;
};

/// The registers and labels of one statement.
class Names {
 public:
  /// `builder` is at the start of the function that the statement becomes.
  Names(Builder& builder, const Statement& statement, LastingRegisters& lasting);

  /// A new register that holds zero.
  Register add_register(Builder& builder, Scope scope, const std::string& name, unsigned bits);
  std::optional<Register> find_register(Scope scope, const std::string& name) const;
  llvm::BasicBlock* label(Scope scope, const std::string& name) const;
  Register carry_flag() { return lasting_.carry_flag(); }

  /// The C++ operands that are pointers and that the statement cannot change.
  llvm::StringMap<llvm::Value*> pointers;

 private:
  template <class T>
  using Table = std::map<std::pair<Scope, std::string>, T>;
  template <class T>
  const T* look_up(const Table<T>& table, Scope scope, const std::string& name) const;

  const Statement& statement_;
  LastingRegisters& lasting_;
  Table<Register> registers_;
  Table<llvm::BasicBlock*> labels_;
};

}  // namespace heddle::compiler::ptx
