// The operations that stand for CUDA's execution model between lowering and emission. Each is a call by name.
#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

enum class Primitive {
  None,
  // Registers: pure, without arguments, and constant for the life of a thread.
  ThreadX,
  ThreadY,
  ThreadZ,
  BlockX,
  BlockY,
  BlockZ,
  BlockDimX,
  BlockDimY,
  BlockDimZ,
  GridDimX,
  GridDimY,
  GridDimZ,
  WarpLane,
  GangLane,
  Context,
  Arguments,
  Globals,
  Shared,
  GangPrivate,  ///< The private arrays of all the threads in a gang.
  // See device_library/primitives.hpp.
  Barrier,
  WarpBarrier,
  Shuffle,
  Ballot,
  ActiveMask,
  IsShared,
  FailAssertion,
  Print,
  Allocate,
  Release,
  Now,
  Poll,
  GridBarrier,
  DeviceRuntime,
  Check,
  Libm,
  /// Ends the kernel with the abi::Stop that is its argument.
  Stop,
  /// Lets the block's other threads run, without waiting for them.
  Yield,
  /// Whether every lane of the gang is running this very call. Only ever the condition of a branch.
  WholeGang,
  /// Its argument, as the lowest running lane of the gang has it.
  FirstLane,
  /// Does nothing, but LLVM may neither copy its block nor move an access past it.
  Rejoin,
  /// Ends a region. Its arguments are the next region's number, then that region's arguments.
  Suspend,
};

inline constexpr llvm::StringLiteral kLibmPrefix = "__heddle_libm_";

Primitive primitive_of(const llvm::Function& function);
/// None unless `value` is a call to a primitive.
Primitive primitive_of(const llvm::Value* value);

constexpr bool is_register(Primitive p) { return p >= Primitive::ThreadX && p <= Primitive::GangPrivate; }
constexpr bool is_warp_function(Primitive p) { return p >= Primitive::WarpBarrier && p <= Primitive::ActiveMask; }
/// The register `axis` places after an X register.
constexpr Primitive along(Primitive x, unsigned axis) {
  return static_cast<Primitive>(static_cast<unsigned>(x) + axis);
}

llvm::Function* declare_register(llvm::Module& module, Primitive which);
llvm::CallInst* read_register(Builder& builder, Primitive which);
/// Calls WholeGang, or a primitive that returns nothing.
llvm::CallInst* call_primitive(Builder& builder, Primitive which, llvm::ArrayRef<llvm::Value*> arguments = {});

llvm::CallInst* read_first_lane(Builder& builder, llvm::Value* integer);

/// Whether `pointer` is certain to derive from the address that `base` gives.
bool points_into(const llvm::Value* pointer, Primitive base);

/// If `value` is loaded straight from the packed arguments, where it is among them.
std::optional<int64_t> argument_offset(const llvm::Value* value);
/// That of the argument from which `pointer` derives.
std::optional<int64_t> pointer_argument_of(const llvm::Value* pointer);
llvm::Value* load_pointer_argument(Builder& builder, int64_t offset);

}  // namespace heddle::compiler
