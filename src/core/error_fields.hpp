// Walks the fields that HEDDLE_FIELDS lists, for the debug form and for JSON.
#pragma once

#include <array>

#include "heddle/error.hpp"

namespace heddle {

template <class T>
concept HasFields = requires { T::kFieldNames; };

/// Calls `visit(name, field)` for each field in order.
template <class T, class Visit>
void for_each_field(T& object, Visit visit) {
  [[maybe_unused]] auto next_name = [names = std::string_view(T::kFieldNames)]() mutable {
    const std::string_view name = names.substr(0, names.find(','));
    names.remove_prefix(std::min(names.size(), name.size() + 2));
    return name;
  };
  std::apply([&](auto&... fields) { (visit(next_name(), fields), ...); }, object.fields());
}

struct FaultKindInfo {
  std::string_view name;
  CudaRtError code;
  std::string_view what, advice;
};

/// Indexed by KernelFault::Kind.
inline constexpr auto kFaultKinds = std::to_array<FaultKindInfo>({
    {"IllegalAddress", CudaRtError::IllegalAddress, "accessed an illegal address",
     "Check its indices, and that its pointers are to device memory that has not been freed"},
    {"MisalignedAddress", CudaRtError::MisalignedAddress, "accessed a misaligned address",
     "Align each pointer to the size of its type"},
    {"IllegalInstruction", CudaRtError::IllegalInstruction, "ran an illegal instruction",
     "Check its function pointers and its integer divisions"},
    {"Assertion", CudaRtError::Assert, "failed an assertion", "Check the kernel's inputs"},
    {"Trap", CudaRtError::LaunchFailure, "trapped", "Find what led it to __trap() or to unreachable code"},
    {"StackOverflow", CudaRtError::HardwareStackError, "overflowed its stack",
     "Recurse less deeply, or raise cudaLimitStackSize"},
    {"DivergentWarpFunction", CudaRtError::IllegalInstruction,
     "called a warp function whose mask names lanes that were elsewhere",
     "Name only the lanes that make the same call"},
    {"Deadlock", CudaRtError::LaunchFailure, "deadlocked",
     "Make sure that every thread that a barrier or a warp function names reaches it"},
    {"OutOfResources", CudaRtError::LaunchOutOfResources, "could not get memory for its threads",
     "Use smaller blocks or smaller local arrays"},
    {"DriverFailure", CudaRtError::LaunchFailure, "was lost in the GPU's driver",
     "Run `heddle doctor`, and look for the driver's messages in the system's log"},
    {"Forked", CudaRtError::LaunchFailure, "was still running when the process forked",
     "Wait for the device before forking"},
});
static_assert(kFaultKinds.size() == static_cast<std::size_t>(KernelFault::Kind::Forked) + 1);

constexpr const FaultKindInfo& info(KernelFault::Kind kind) { return kFaultKinds.at(static_cast<std::size_t>(kind)); }

}  // namespace heddle
