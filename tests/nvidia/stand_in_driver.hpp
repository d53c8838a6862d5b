// A private copy of the stand-in driver, and an image for it.
#pragma once

#include <dlfcn.h>
#include <gmock/gmock.h>

#include <thread>

#include "backend/nvidia/gpu_backend.hpp"
#include "core/os/files.hpp"
#include "stand_in/control.hpp"

namespace heddle::test {

class StandIn {
 public:
  StandIn() {
    std::filesystem::copy_file(HEDDLE_STAND_IN, path);
    void* const library = dlopen(path.c_str(), RTLD_NOW);
    control = reinterpret_cast<stand_in::Control* (*)()>(dlsym(library, "stand_in_control"))();
  }

  stand_in::Control* operator->() const { return control; }
  std::shared_ptr<const nvidia::Driver> load() const { return nvidia::load_driver({path}).driver.value(); }

  os::TemporaryDirectory folder;
  const std::string path = std::filesystem::canonical(folder.path()) / "libcuda.so.1";
  stand_in::Control* control;
};

/// For what another thread does with no further call from the test.
inline bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(20);
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return condition();
}

inline constexpr const char* kPtx =
    ".version 8.0\n.target sm_80\n.address_size 64\n.global .align 4 .b8 table[64];\n"
    ".entry append(.param .u64 log, .param .u32 value) { ret; }\n"
    ".entry crash() { ret; }\n"
    ".entry meet() { ret; }\n"
    ".entry hungry() .maxnreg 128 { ret; }\n";

}  // namespace heddle::test
