// The shapes of the blocks that a source launches each kernel with. They only decide which code is built: a launch
// checks its block against each variant, and the last fits any.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "heddle/dim3.hpp"

namespace llvm {
class Function;
}

namespace heddle::compiler {

struct BlockShapes {
  std::vector<Dim3> known;
  /// Some launch has a shape that is chosen at run time, or no launch was seen.
  bool others_expected = true;
};

/// `bitcode` with its kernels marked. Each line of `listing` has a kernel's mangled name and then, after single spaces,
/// shapes such as `16x16x1`, or `?` for one that is not known.
std::string note_block_shapes(std::string bitcode, std::string_view listing);

BlockShapes noted_block_shapes(const llvm::Function& kernel);

}  // namespace heddle::compiler
