// How a test steers the stand-in for NVIDIA's driver, and what it can learn from it.
#pragma once

#include <atomic>
#include <string>

namespace heddle::stand_in {

/// The function `stand_in_control` returns it. Each setting starts from the variable named beside it.
struct Control {
  int devices;                   ///< STAND_IN_DEVICES, or 1.
  int capability;                ///< STAND_IN_CAPABILITY, or 90.
  int version;                   ///< STAND_IN_VERSION, or 13000.
  int init_status;               ///< STAND_IN_INIT: what cuInit returns.
  int newest_ptx;                ///< STAND_IN_PTX, or 90 for PTX 9.0.
  int failing_call;              ///< STAND_IN_FAIL: the value of `calls` at which one fails.
  int failure;                   ///< STAND_IN_FAILURE, or 999: what that call returns.
  bool takes_cubins;             ///< STAND_IN_CUBINS. Every name is then a kernel of a cubin.
  bool is_wsl;                   ///< STAND_IN_WSL. Kernels then find registered memory only at another address.
  std::string lacks;             ///< STAND_IN_LACKS: a function that is not exported.
  std::string failing_function;  ///< Every call of it returns `failure`.
  bool refuses_pitches = false;
  /// In the ticks that events measure. A single launch takes 3.
  int ticks_per_graph_node = 1;

  std::atomic<int> calls = 0, launches = 0, graph_launches = 0, pageable_copies = 0, cubins_offered = 0;
  std::atomic<int> cooperative_launches = 0, node_updates = 0;
  /// What the last prefetch and the last advice said.
  std::atomic<int> prefetched_to = -2, advice = 0;
  /// Work that has been queued and has not run.
  std::atomic<int> pending = 0;
  /// Contexts, allocations, modules, streams, events and graphs that have not been given back.
  std::atomic<int> live = 0;
  /// Calls with a wrong context or handle, or after a fork, and objects that outlived a healthy context.
  std::atomic<int> misuses = 0;
};

}  // namespace heddle::stand_in
