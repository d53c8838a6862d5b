// NVIDIA's driver, loaded and initialised.
#pragma once

#include <memory>

#include "backend/nvidia/driver_types.hpp"
#include "backend/nvidia/library.hpp"

namespace heddle::nvidia {

template <class... Parameters>
using DriverFunction = Symbol<cu::Status(Parameters...)>;

/// Whether this process is the child of one that had initialised the driver. It must then never call the driver, nor
/// take a lock that another thread may have held.
bool is_forked_child();

struct Driver {
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of a declaration.
#define HEDDLE_DRIVER_FUNCTION(need, name, suffix, version, parameters) \
  Symbol<cu::Status parameters> name{#name #suffix};
  // NOLINTEND(bugprone-macro-parentheses)
#include "backend/nvidia/driver_functions.def"

  Library library;
  int version = 0;  ///< 12040 for CUDA 12.4.

  template <class... P>
  cu::Status status(const DriverFunction<P...>& function, std::type_identity_t<P>... arguments) const {
    if (is_forked_child()) return cu::Status::Forked;
    return function.address ? function.address(arguments...) : cu::Status::SymbolMissing;
  }

  template <class... P>
  Result<void, GpuError> call(const DriverFunction<P...>& function, std::type_identity_t<P>... arguments) const {
    const cu::Status returned = status(function, arguments...);
    if (returned != cu::Status::Success) return failure(function.name, returned);
    return {};
  }

  /// `context` says more about the call.
  GpuError failure(const char* function, cu::Status status, std::string_view context = {}) const;
  /// Such as "12.4".
  std::string version_text() const;
};

struct DriverSearch {
  Result<std::shared_ptr<const Driver>, GpuError> driver;
  std::vector<Attempt> attempts;
};

/// Takes the first of `candidates` that has a GPU.
DriverSearch load_driver(const std::vector<std::string>& candidates);

}  // namespace heddle::nvidia
