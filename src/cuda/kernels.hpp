#pragma once

#include "heddle/launch_config.hpp"
#include "heddle/module.hpp"

namespace heddle::cuda {

/// From its address in host code.
Kernel kernel_at(const void* function);

/// As it would be written, without its arguments.
std::string describe_launch(const Kernel& kernel, const LaunchConfig& config);

}  // namespace heddle::cuda
