#pragma once

#include "core/backend.hpp"

namespace heddle::cpu {

/// HEDDLE_CPU_DEVICES devices, which share the machine's cores and memory. Call it once. It starts no thread.
std::vector<std::unique_ptr<backend::Backend>> make_devices(const Settings& settings);

}  // namespace heddle::cpu
