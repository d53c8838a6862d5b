// Builds with heddlecc, unless the cache has the result. Nothing here loads LLVM.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "core/os/subprocess.hpp"

namespace heddle::cache {

/// The abi::Image that `heddlecc --device-image` exports.
inline constexpr const char* kDeviceImageSymbol = "heddle_image";

struct Build {
  /// The program or library. Empty if the build failed.
  std::optional<std::string> product;
  /// What the compiler printed. A cached build repeats it.
  std::string log;
  bool cached = false;
};

/// What `heddlecc --cache-entry` prints. With no record of its inputs, a product is used once and not kept.
std::string pack_build(std::string_view product, const std::optional<std::string>& input_record);

/// The build that `request` describes. On a miss, calls `compile`, which prints as `heddlecc --cache-entry` does.
///
/// `request` must cover the compiler's path, its flags and its working folder. The files that it reads, its own
/// build, the processor and the environment are covered here.
Build cached_build(std::string request, const std::function<os::Finished()>& compile);

}  // namespace heddle::cache
