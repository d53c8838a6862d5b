// Chooses the device for each call, and moves the work to the CPU if a GPU fails.
#pragma once

#include "heddle/linalg.hpp"
#include "linalg/cost_model.hpp"
#include "linalg/gpu.hpp"

namespace heddle::linalg {

/// Runs `job` where `policy` says, and throws heddle::Exception. If a GPU fails, it is run again from the start.
template <class T>
Decision dispatch(const Cost& cost, const Operands& operands, Policy policy, FunctionRef<void(Engine<T>&)> job);

/// The GPUs that the settings allow, in the order of Device::all(). The first call loads the driver.
std::vector<Device> gpus();

/// Makes later decisions by `calibration`, which has a profile for each of `gpus()`.
void use_calibration(Calibration calibration);

}  // namespace heddle::linalg
