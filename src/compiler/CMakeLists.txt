# Source to kernel image. The only code that links LLVM.
