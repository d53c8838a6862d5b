#pragma once

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

/// Breaks loads and stores of aggregates, and copies and fills of a known size, into accesses of single elements,
/// which the vectoriser can widen. Long copies that touch no private array stay calls.
void split_memory_operations(llvm::Function& function);

/// Drops the alignment of plain accesses, which the CPU does not need, and maps the scopes of atomics to the CPU's.
void relax_memory_operations(llvm::Function& function);

}  // namespace heddle::compiler
