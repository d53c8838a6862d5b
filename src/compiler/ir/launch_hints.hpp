// What a source's launches show of each kernel's blocks and arguments. Hints only decide which code is built: a launch
// is checked against each variant, and the last fits any.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heddle/dim3.hpp"

namespace llvm {
class Function;
}

namespace heddle::compiler {

/// An integer that every launch passes, as a parameter or as a field of one.
struct ConstantArgument {
  unsigned position, offset, bytes;
  std::int64_t value;
};

struct LaunchHints {
  std::vector<Dim3> blocks;
  /// Some launch has a shape that is chosen at run time, or no launch was seen.
  bool other_blocks_expected = true;
  std::vector<ConstantArgument> arguments;
};

/// `bitcode` with its kernels marked. Each line of `listing` has a kernel's mangled name and then, after single spaces,
/// shapes such as `16x16x1`, `?` for a shape that is not known, and arguments as `position+offset:bytes=value`.
std::string note_launch_hints(std::string bitcode, std::string_view listing);

LaunchHints noted_launch_hints(const llvm::Function& kernel);

}  // namespace heddle::compiler
