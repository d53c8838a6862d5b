#pragma once

#include "core/backend.hpp"

namespace heddle::nvidia {

/// Each driver that was tried, and, if one works, the tools that GPU code is built with.
std::vector<backend::Finding> report();

}  // namespace heddle::nvidia
