#pragma once

namespace llvm {
class Module;
}

namespace heddle::frontend {

/// Makes device code reach each `__managed__` variable through a pointer, as abi::kManagedSuffix describes. It works on
/// Clang's output, so both kinds of device get the same. False if there are none. Throws UsageError.
bool indirect_managed_variables(llvm::Module& module);

}  // namespace heddle::frontend
