// Tells a debugger where to find the variables that have no fixed address on the CPU.
#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"

namespace heddle::compiler {

/// By symbol.
using DeviceVariables = llvm::StringMap<llvm::DIGlobalVariableExpression*>;

/// Before lowering: describes `threadIdx` and its like, `__shared__` variables and static locals as local variables of
/// the debuggable functions, each reached through a pointer on the stack. The type of an `extern __shared__`
/// array is sought among those that are `known`.
///
/// Returns the variables of the whole device, whose places are not yet known.
DeviceVariables describe_as_locals(llvm::Module& module, const llvm::DebugInfoFinder& known);

/// After lowering: describes those by their offsets from a pointer to the globals of the device that last ran a thread.
void describe_device_variables(llvm::Module& module, const DeviceVariables& variables, const ProgramInfo& program);

}  // namespace heddle::compiler
