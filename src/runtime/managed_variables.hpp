// `__managed__` variables, which live in host memory. See abi::kManagedSuffix for how the compiler describes them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/image.hpp"
#include "heddle/result.hpp"

namespace heddle::runtime {

struct ManagedVariable {
  std::string name;
  /// It starts a page, and has the initial value. A variable that host code has is moved there before any use.
  std::span<std::byte> storage;
  std::shared_ptr<void> owner;
  bool starts_zeroed;
};

LaunchResult<std::vector<ManagedVariable>> make_managed_variables(const abi::Image& image);

}  // namespace heddle::runtime
