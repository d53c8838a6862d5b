// Each error's message, status code and cause.
#include "core/error_fields.hpp"
#include "core/format.hpp"

namespace heddle {
namespace {

using enum CudaRtError;

struct Account {
  CudaRtError code;
  std::string message;
};

Account account(const LaunchError& error);
template <class Variants>
Account account(const BasicError<Variants>& error);

Account account(const ValidationError::InvalidDimension& e) {
  return {InvalidValue, formatted("{} is {}, but must be from 1 to {}", e.dim, e.value, e.max)};
}
Account account(const ValidationError::BlockSizeExceedsLimit& e) {
  return {InvalidValue,
          formatted("a block of {} threads is more than the {} allowed; use smaller blocks, and more of them",
                    e.requested, e.max)};
}
Account account(const ValidationError::GridSizeExceedsLimit& e) {
  return {InvalidValue, formatted("{} is {}, but at most {} is allowed; {}", e.dim, e.requested, e.max,
                                  e.dim == kGridAxes[0] ? "give each thread several elements"
                                                        : "put this dimension in grid.x, or launch it in parts")};
}
Account account(const ValidationError::SharedMemoryExceedsLimit& e) {
  return {InvalidValue, formatted("{} bytes of dynamic shared memory are more than the {} allowed; use less, or opt in "
                                  "to more with allow_shared_bytes or cudaFuncSetAttribute if the device has it",
                                  e.requested, e.max)};
}
Account account(const ValidationError::ArgumentMismatch& e) {
  if (!e.position)
    return {InvalidValue, formatted("the kernel takes {} arguments, but was given {}", e.expected, e.given)};
  return {InvalidValue, formatted("argument {} (counting from 0) has {} bytes, but the parameter has {}; convert it to "
                                  "the parameter's type",
                                  *e.position, e.given, e.expected)};
}

std::string listed(std::string_view heading, const std::vector<Diagnostic>& diagnostics) {
  return formatted("{}:\n{}", heading, joined(diagnostics, "\n", [](const Diagnostic& d) {
                     if (d.file.empty()) return d.message;
                     return d.line ? formatted("{}:{}: {}", d.file, d.line, d.message) : d.file + ": " + d.message;
                   }));
}
Account account(const CompilationError::UnsupportedInstruction& e) {
  return {NotSupported, listed("the code uses something that this device cannot run", e.diagnostics)};
}
Account account(const CompilationError::Validation& e) {
  return {InvalidSource, listed("the source has errors", e.diagnostics)};
}
Account account(const CompilationError::Generic& e) {
  return {InvalidKernelImage, listed("no usable code could be made", e.diagnostics)};
}

Account account(const GpuError::DriverLibraryUnavailable& e) { return {DriverNotAvailable, e.reason}; }
Account account(const GpuError::DriverSymbolMissing& e) { return {CallRequiresNewerDriver, e.reason}; }
Account account(const GpuError::DriverCallFailed& e) { return {e.code, e.reason}; }
Account account(const GpuError::CalibrationFailed& e) { return {IllegalState, e.reason}; }
Account account(const GpuError::NoDeviceKernel& e) { return {NoKernelImageForDevice, e.reason}; }

Account account(const KernelFault& e) {
  const FaultKindInfo& kind = info(e.kind);
  std::string text = formatted("{} on {} {}", e.kernel.empty() ? "work" : "kernel " + e.kernel, e.device, kind.what);
  if (e.address) text += formatted(" ({:#x})", *e.address);
  if (e.block) text += formatted(" in block ({}, {}, {})", e.block->x, e.block->y, e.block->z);
  if (e.thread) text += formatted(", thread ({}, {}, {})", e.thread->x, e.thread->y, e.thread->z);
  if (!e.detail.empty()) text += ": " + e.detail;
  return {kind.code, formatted("{}. {}. The device needs a reset before it can be used again", text, kind.advice)};
}

Account account(const IoError::BufferTooBig& e) {
  return {MemoryAllocation,
          formatted("a buffer of {} bytes is larger than the device's {}; check the size, or work in parts", e.size,
                    e.max)};
}
Account account(const IoError::UnsupportedStrides& e) { return {InvalidPitchValue, e.reason}; }
Account account(const IoError::InvalidHandle& e) { return {InvalidResourceHandle, e.reason}; }
Account account(const IoError::UnsupportedIoOperation& e) { return {NotSupported, e.reason}; }
Account account(const IoError::Execution& e) {
  const Account cause = account(e.cause);
  return {cause.code, "earlier, " + cause.message};
}
Account account(const IoError::OutOfBounds& e) {
  return {InvalidValue,
          formatted("{} bytes are needed, but the array has {}; check the counts and strides", e.needed, e.available)};
}
Account account(const IoError::NameNotFound& e) {
  return {SymbolNotFound, formatted("\"{}\" does not name exactly one of the module's: {}", e.name,
                                    e.available.empty() ? "it has none" : joined(e.available, ", ", std::identity()))};
}
Account account(const IoError::WaitInHostFunction&) {
  return {NotPermitted, "a host function waited for the device, which could deadlock; wait on another thread"};
}
Account account(const IoError::Unknown& e) { return {Unknown, e.reason}; }

Account account(const LaunchError::OutOfMemory& e) { return {MemoryAllocation, "out of memory: " + e.reason}; }
Account account(const LaunchError::Unknown& e) { return {Unknown, e.reason}; }

Account account(const AutotuneError::Launch& e) { return account(e.cause); }
Account account(const AutotuneError::NoValidKernelFound& e) {
  return {InvalidValue, "no candidate can run:\n" + joined(e.candidates, "\n", [](const RejectedCandidate& candidate) {
                          return candidate.name + ": " + account(candidate.error).message;
                        })};
}
Account account(const AutotuneError::InvalidSamples& e) {
  return {IllegalState, formatted("the timings of candidate {} are unusable; give it more work", e.name)};
}
Account account(const AutotuneError::Skip& e) {
  return {NotSupported, formatted("candidate {} has no launch for these sizes", e.name)};
}
Account account(const AutotuneError::WrongResults& e) {
  return {IllegalState, formatted("candidate {} disagrees with {}: {}; mend one of them, or raise the tolerance",
                                  e.name, e.reference, e.reason)};
}
std::string results_in(const std::string& source) {
  return source.empty() ? "the tuning results" : formatted("the tuning results in '{}'", source);
}
Account account(const AutotuneError::NewerFormat& e) {
  return {NotSupported, formatted("{} have version {}, and this Heddle reads up to version {}; use a newer Heddle, or "
                                  "another file",
                                  results_in(e.source), e.version, e.newest)};
}
Account account(const AutotuneError::DamagedResults& e) {
  return {InvalidValue,
          formatted("{} cannot be read: {}; restore them, or use another file", results_in(e.source), e.reason)};
}
Account account(const AutotuneError::FileUnavailable& e) {
  return {InvalidValue, e.reason + "; check the path of the tuning results, and its permissions"};
}
Account account(const AutotuneError::Unknown& e) { return {Unknown, formatted("candidate {}: {}", e.name, e.err)}; }

Account account(const ProfileError::Launch& e) { return account(e.cause); }
Account account(const ProfileError::Execution& e) { return account(e.cause); }
Account account(const ProfileError::NotRegistered&) {
  return {ProfilerNotInitialized,
          "the profiler is not running: it was stopped, moved from, or started before a fork; start a new one"};
}
Account account(const ProfileError::Unknown& e) { return {Unknown, e.reason}; }

Account account(const LinalgError::ShapeMismatch& e) { return {InvalidValue, "the shapes do not fit: " + e.reason}; }
Account account(const LinalgError::NotPositiveDefinite& e) {
  return {InvalidValue, formatted("{} is not positive definite at pivot {}; check it for NaN, or add to its diagonal",
                                  e.matrix ? formatted("matrix {} of the batch", *e.matrix) : "the matrix", e.pivot)};
}
Account account(const LinalgError::InvalidOperand& e) { return {InvalidValue, e.reason}; }
Account account(const LinalgError::Singular& e) {
  return {InvalidValue, formatted("the triangular matrix is singular: element {} of its diagonal is 0", e.pivot)};
}
Account account(const LinalgError::BlasUnavailable& e) { return {SharedObjectInitFailed, e.reason}; }
Account account(const LinalgError::NoConvergence& e) { return {InvalidValue, "no convergence: " + e.reason}; }

Account account(const ConfigError& e) {
  return {InitializationError, formatted("{} is \"{}\", but must be {}", e.name, e.value, e.allowed)};
}

template <class Variants>
Account account(const BasicError<Variants>& error) {
  return std::visit([](const auto& inner) { return account(inner); }, error.variant);
}

Account account(const LaunchError& error) {
  Account inner = account<LaunchErrorVariants>(error);
  std::string site = error.kernel.empty() ? "" : "cannot launch " + error.kernel;
  if (!error.device.empty()) site += (site.empty() ? "on " : " on ") + error.device;
  if (!site.empty()) inner.message = site + ": " + inner.message;
  return inner;
}

template <class Node>
std::optional<Error> error_within(const Node& node) {
  if constexpr (requires { node.variant; }) {
    return std::visit(
        []<class Inner>(const Inner& inner) -> std::optional<Error> {
          if constexpr (std::derived_from<Inner, ErrorMethods<Inner>>) {
            return Error(inner);
          } else if constexpr (requires { inner.cause; }) {
            return Error(inner.cause);
          } else {
            return std::nullopt;
          }
        },
        node.variant);
  } else {
    return std::nullopt;
  }
}

}  // namespace

std::string detail::message_of(const Error& error) { return account(error).message; }
CudaRtError detail::code_of(const Error& error) { return account(error).code; }

std::optional<Error> detail::source_of(const Error& error) {
  return std::visit([](const auto& own) { return error_within(own); }, error.variant);
}

}  // namespace heddle
