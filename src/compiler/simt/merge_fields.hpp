#pragma once

#include "compiler/simt/argument_test.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

/// Joins a thread's loads, or stores, of neighbouring fields into one access, where threads are not neighbours
/// themselves: an array of structs then costs an access for each struct and not for each field.
///
/// The access is of one integer if the fields fit, and otherwise of an array of integers. Returns whether that may
/// have left the kernel's analyses out of date.
///
/// Given `conditions` to add to, it may take two arrays that are indexed alike to be the same or well apart.
bool merge_fields(const RegionTree& kernel, const Divergence& divergence,
                  llvm::SmallVectorImpl<ArgumentCondition>* conditions);

}  // namespace heddle::compiler
