// Adds the tests of core/check_abi.hpp to scalar code. They are then vectorised with the rest of it.
#pragma once

#include "compiler/ir/llvm.hpp"
#include "compiler/lower/program.hpp"
#include "core/check_abi.hpp"

namespace heddle::compiler {

/// Declares what instrument() will call, so that the device library's definitions get linked.
void declare_check_functions(llvm::Module& module);

/// For a linked module that has not been optimised, since LLVM may remove an access that is out of bounds. It does the
/// inlining that has been chosen, and then needs it done again.
void instrument(llvm::Module& module, const ProgramInfo& program, abi::Checks checks);

/// Removes the tests that have turned out never to fail.
void drop_passed_checks(llvm::Function& function);

/// Tells the runtime of the program that this module is linked into to start its checker.
void define_checks_wanted(llvm::Module& module, abi::Checks checks);

}  // namespace heddle::compiler
