#pragma once

#include <map>

#include "cuda/status.hpp"

namespace heddle::cuda {

/// Refuses a bad value, and an attribute that would change what a launch means. The rest are hints.
void check_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value);

/// The attributes of a stream or a kernel node, which can be read back.
class Attributes {
 public:
  void set(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value);
  cudaLaunchAttributeValue get(cudaLaunchAttributeID id) const;

 private:
  std::map<cudaLaunchAttributeID, cudaLaunchAttributeValue> values_;
};

}  // namespace heddle::cuda
