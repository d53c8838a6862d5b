#include "bitcode.hpp"

// The bitcode reader wants its input aligned to a word.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    "heddle_device_library_begin:\n"
    ".incbin \"" HEDDLE_DEVICE_LIBRARY_BITCODE
    "\"\n"
    "heddle_device_library_end:\n"
    ".popsection");

extern "C" __attribute__((visibility("hidden"))) const char heddle_device_library_begin[], heddle_device_library_end[];

namespace heddle::compiler {

std::string_view device_library_bitcode() { return {heddle_device_library_begin, heddle_device_library_end}; }

}  // namespace heddle::compiler
