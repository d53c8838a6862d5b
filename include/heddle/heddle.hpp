// Heddle's C++ interface. It needs C++20. docs/cpp.md is the guide.
#pragma once

#include "heddle/autotune.hpp"
#include "heddle/buffer.hpp"
#include "heddle/device.hpp"
#include "heddle/error.hpp"
#include "heddle/launch_config.hpp"
#include "heddle/module.hpp"
#include "heddle/profile.hpp"
#include "heddle/result.hpp"
#include "heddle/stream.hpp"
