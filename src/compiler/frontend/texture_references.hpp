#pragma once

namespace llvm {
class Module;
}

namespace heddle::frontend {

/// Turns each texture or surface reference in Clang's output into an ordinary variable, which holds the handle of an
/// object. False if there are none. Throws UsageError.
bool lower_texture_references(llvm::Module& module);

}  // namespace heddle::frontend
