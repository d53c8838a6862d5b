// Every way in which Heddle can fail. docs/errors.md describes them.
#pragma once

#include "heddle/basic_error.hpp"
#include "heddle/diagnostic.hpp"
#include "heddle/dim3.hpp"

/// As HEDDLE_FIELDS, for the struct that holds the variants of the error type `Name`.
#define HEDDLE_VARIANTS_OF(Name, ...)                       \
  static constexpr std::string_view kName = #Name;          \
  static constexpr const char* kFieldNames = #__VA_ARGS__;  \
  constexpr auto fields() { return std::tie(__VA_ARGS__); } \
  constexpr auto fields() const { return std::tie(__VA_ARGS__); }

namespace heddle {

/// The values of a `dim` field.
inline constexpr std::string_view kBlockAxes[] = {"block.x", "block.y", "block.z"};
inline constexpr std::string_view kGridAxes[] = {"grid.x", "grid.y", "grid.z"};

struct ValidationErrorVariants {
  struct InvalidDimension {
    std::string_view dim;
    std::uint64_t value, max;
    HEDDLE_FIELDS(InvalidDimension, dim, value, max);
  };
  struct BlockSizeExceedsLimit {
    std::uint64_t requested, max;
    HEDDLE_FIELDS(BlockSizeExceedsLimit, requested, max);
  };
  struct GridSizeExceedsLimit {
    std::uint64_t requested, max;
    std::string_view dim;
    HEDDLE_FIELDS(GridSizeExceedsLimit, requested, max, dim);
  };
  struct SharedMemoryExceedsLimit {
    std::uint64_t requested, max;
    HEDDLE_FIELDS(SharedMemoryExceedsLimit, requested, max);
  };
  /// With a `position` (from 0), the numbers are that argument's size in bytes. Without, they count the arguments.
  struct ArgumentMismatch {
    std::optional<std::uint64_t> position;
    std::uint64_t expected, given;
    HEDDLE_FIELDS(ArgumentMismatch, position, expected, given);
  };
  using Variant = std::variant<InvalidDimension, BlockSizeExceedsLimit, GridSizeExceedsLimit, SharedMemoryExceedsLimit,
                               ArgumentMismatch>;
  HEDDLE_VARIANTS_OF(ValidationError)
};
/// Launch parameters that the device would refuse.
using ValidationError = BasicError<ValidationErrorVariants>;

struct CompilationErrorVariants {
  /// The source is valid, but uses something that this device cannot run.
  struct UnsupportedInstruction {
    std::vector<Diagnostic> diagnostics;
    HEDDLE_FIELDS(UnsupportedInstruction, diagnostics);
  };
  /// The source is not valid.
  struct Validation {
    std::vector<Diagnostic> diagnostics;
    HEDDLE_FIELDS(Validation, diagnostics);
  };
  /// The compiler could not be run, or its output cannot be used.
  struct Generic {
    std::vector<Diagnostic> diagnostics;
    HEDDLE_FIELDS(Generic, diagnostics);
  };
  using Variant = std::variant<UnsupportedInstruction, Validation, Generic>;
  HEDDLE_VARIANTS_OF(CompilationError)
};
using CompilationError = BasicError<CompilationErrorVariants>;

struct GpuErrorVariants {
  struct DriverLibraryUnavailable {
    std::string reason;
    HEDDLE_FIELDS(DriverLibraryUnavailable, reason);
  };
  struct DriverSymbolMissing {
    std::string reason;
    HEDDLE_FIELDS(DriverSymbolMissing, reason);
  };
  struct DriverCallFailed {
    std::string reason;
    CudaRtError code;
    HEDDLE_FIELDS(DriverCallFailed, reason, code);
  };
  struct CalibrationFailed {
    std::string reason;
    HEDDLE_FIELDS(CalibrationFailed, reason);
  };
  /// The build has no code for this device. It is never a device that refused.
  struct NoDeviceKernel {
    std::string reason;
    HEDDLE_FIELDS(NoDeviceKernel, reason);
  };
  using Variant =
      std::variant<DriverLibraryUnavailable, DriverSymbolMissing, DriverCallFailed, CalibrationFailed, NoDeviceKernel>;
  HEDDLE_VARIANTS_OF(GpuError)
};
using GpuError = BasicError<GpuErrorVariants>;

/// What a wait returns after a kernel failed. The device is unusable until it is reset.
struct KernelFault : ErrorMethods<KernelFault> {
  enum class Kind : std::uint32_t {
    IllegalAddress,
    MisalignedAddress,
    IllegalInstruction,
    Assertion,
    Trap,
    StackOverflow,
    DivergentWarpFunction,
    Deadlock,
    OutOfResources,
    /// The GPU's driver failed while it had the work, through no fault of a kernel's.
    DriverFailure,
    /// The process forked while the work was running. Only the child sees it.
    Forked,
  };

  constexpr KernelFault() = default;

  Kind kind = Kind::Trap;
  std::string kernel, device;
  std::optional<Dim3> block, thread;
  std::optional<std::uint64_t> address;
  /// Anything more that is known, such as an assertion's condition and line.
  std::string detail;
  HEDDLE_FIELDS(KernelFault, kind, kernel, device, block, thread, address, detail);
};

struct IoErrorVariants {
  /// `size` bytes are more than the device has in all.
  struct BufferTooBig {
    std::uint64_t size, max;
    HEDDLE_FIELDS(BufferTooBig, size, max);
  };
  struct UnsupportedStrides {
    std::string reason;
    HEDDLE_FIELDS(UnsupportedStrides, reason);
  };
  /// A handle that was freed, or is another device's, or is from before a reset.
  struct InvalidHandle {
    std::string reason;
    HEDDLE_FIELDS(InvalidHandle, reason);
  };
  struct UnsupportedIoOperation {
    std::string reason;
    HEDDLE_FIELDS(UnsupportedIoOperation, reason);
  };
  /// An earlier kernel faulted.
  struct Execution {
    KernelFault cause;
    HEDDLE_FIELDS(Execution, cause);
  };
  /// A copy or a slice needs more bytes than its view has.
  struct OutOfBounds {
    std::uint64_t needed, available;
    HEDDLE_FIELDS(OutOfBounds, needed, available);
  };
  /// A module has no kernel or variable of this name, or several.
  struct NameNotFound {
    std::string name;
    std::vector<std::string> available;
    HEDDLE_FIELDS(NameNotFound, name, available);
  };
  struct WaitInHostFunction {
    HEDDLE_FIELDS(WaitInHostFunction);
  };
  struct Unknown {
    std::string reason;
    Backtrace backtrace;
    HEDDLE_FIELDS(Unknown, reason, backtrace);
  };
  using Variant = std::variant<BufferTooBig, UnsupportedStrides, InvalidHandle, UnsupportedIoOperation, Execution,
                               OutOfBounds, NameNotFound, WaitInHostFunction, Unknown>;
  HEDDLE_VARIANTS_OF(IoError)
};
using IoError = BasicError<IoErrorVariants>;

struct LaunchErrorVariants {
  struct OutOfMemory {
    std::string reason;
    Backtrace backtrace;
    HEDDLE_FIELDS(OutOfMemory, reason, backtrace);
  };
  struct Unknown {
    std::string reason;
    Backtrace backtrace;
    HEDDLE_FIELDS(Unknown, reason, backtrace);
  };
  using Variant = std::variant<CompilationError, OutOfMemory, IoError, ValidationError, GpuError, Unknown>;

  /// Each is empty where none is involved.
  std::string kernel, device;
  HEDDLE_VARIANTS_OF(LaunchError, kernel, device)
};
/// Why work could not be queued: what is known without waiting.
using LaunchError = BasicError<LaunchErrorVariants>;

struct RejectedCandidate;

struct AutotuneErrorVariants {
  struct Launch {
    LaunchError cause;
    HEDDLE_FIELDS(Launch, cause);
  };
  struct NoValidKernelFound {
    std::vector<RejectedCandidate> candidates;
    HEDDLE_FIELDS(NoValidKernelFound, candidates);
  };
  struct InvalidSamples {
    std::string name;
    HEDDLE_FIELDS(InvalidSamples, name);
  };
  struct Skip {
    std::string name;
    HEDDLE_FIELDS(Skip, name);
  };
  struct Unknown {
    std::string name, err;
    HEDDLE_FIELDS(Unknown, name, err);
  };
  /// The candidate `name` wrote something other than the candidate `reference` did.
  struct WrongResults {
    std::string name, reference, reason;
    HEDDLE_FIELDS(WrongResults, name, reference, reason);
  };
  /// Exported results that a later Heddle wrote. `source` is their file, or empty for text.
  struct NewerFormat {
    std::string source;
    std::uint64_t version, newest;
    HEDDLE_FIELDS(NewerFormat, source, version, newest);
  };
  struct DamagedResults {
    std::string source, reason;
    HEDDLE_FIELDS(DamagedResults, source, reason);
  };
  /// The system refused to read or write a file of results.
  struct FileUnavailable {
    std::string reason;
    HEDDLE_FIELDS(FileUnavailable, reason);
  };
  using Variant = std::variant<Launch, NoValidKernelFound, InvalidSamples, Skip, WrongResults, NewerFormat,
                               DamagedResults, FileUnavailable, Unknown>;
  HEDDLE_VARIANTS_OF(AutotuneError)
};
using AutotuneError = BasicError<AutotuneErrorVariants>;

struct RejectedCandidate {
  std::string name;
  AutotuneError error;
  HEDDLE_FIELDS(RejectedCandidate, name, error);
};

struct ProfileErrorVariants {
  struct Launch {
    LaunchError cause;
    HEDDLE_FIELDS(Launch, cause);
  };
  struct Execution {
    KernelFault cause;
    HEDDLE_FIELDS(Execution, cause);
  };
  struct NotRegistered {
    HEDDLE_FIELDS(NotRegistered);
  };
  struct Unknown {
    std::string reason;
    Backtrace backtrace;
    HEDDLE_FIELDS(Unknown, reason, backtrace);
  };
  using Variant = std::variant<Launch, Execution, NotRegistered, Unknown>;
  HEDDLE_VARIANTS_OF(ProfileError)
};
using ProfileError = BasicError<ProfileErrorVariants>;

struct LinalgErrorVariants {
  struct ShapeMismatch {
    std::string reason;
    HEDDLE_FIELDS(ShapeMismatch, reason);
  };
  /// A view that describes no matrix, a sparse index out of range, or NaN where it can have no meaning.
  struct InvalidOperand {
    std::string reason;
    HEDDLE_FIELDS(InvalidOperand, reason);
  };
  /// Both count from 0. `matrix` is the first of a batch that failed.
  struct NotPositiveDefinite {
    std::uint64_t pivot;
    std::optional<std::uint64_t> matrix = std::nullopt;
    HEDDLE_FIELDS(NotPositiveDefinite, pivot, matrix);
  };
  /// A triangular matrix has 0 at this place on its diagonal.
  struct Singular {
    std::uint64_t pivot;
    HEDDLE_FIELDS(Singular, pivot);
  };
  struct NoConvergence {
    std::string reason;
    HEDDLE_FIELDS(NoConvergence, reason);
  };
  /// No BLAS library for the CPU both loads and gives right results.
  struct BlasUnavailable {
    std::string reason;
    HEDDLE_FIELDS(BlasUnavailable, reason);
  };
  using Variant =
      std::variant<ShapeMismatch, InvalidOperand, NotPositiveDefinite, Singular, NoConvergence, BlasUnavailable>;
  HEDDLE_VARIANTS_OF(LinalgError)
};
using LinalgError = BasicError<LinalgErrorVariants>;

/// A bad setting.
struct ConfigError : ErrorMethods<ConfigError> {
  ConfigError() = default;
  ConfigError(std::string name, std::string value, std::string allowed)
      : name(std::move(name)), value(std::move(value)), allowed(std::move(allowed)) {}

  std::string name, value, allowed;
  HEDDLE_FIELDS(ConfigError, name, value, allowed);
};

struct AnyErrorVariants {
  // Innermost types first, so that a variant converts to the type that declares it.
  using Variant = std::variant<ValidationError, CompilationError, GpuError, KernelFault, IoError, LaunchError,
                               AutotuneError, ProfileError, LinalgError, ConfigError>;
  HEDDLE_VARIANTS_OF(Error)
};

namespace detail {
std::string message_of(const Error& error);
std::string debug_form_of(const Error& error);
std::optional<Error> source_of(const Error& error);
CudaRtError code_of(const Error& error);
std::string json_of(const Error& error);
std::optional<Error> error_from_json(std::string_view json);
}  // namespace detail

template <class Self>
std::string ErrorMethods<Self>::message() const {
  return detail::message_of(self());
}
template <class Self>
std::string ErrorMethods<Self>::debug() const {
  return detail::debug_form_of(self());
}
template <class Self>
std::optional<Error> ErrorMethods<Self>::source() const {
  return detail::source_of(self());
}
template <class Self>
CudaRtError ErrorMethods<Self>::code() const {
  return detail::code_of(self());
}
template <class Self>
std::string ErrorMethods<Self>::to_json() const {
  return detail::json_of(self());
}
template <class Self>
std::optional<Self> ErrorMethods<Self>::from_json(std::string_view json) {
  std::optional<Error> error = detail::error_from_json(json);
  if constexpr (std::same_as<Self, Error>) {
    return error;
  } else {
    const Self* own = error ? std::get_if<Self>(&error->variant) : nullptr;
    return own ? std::optional<Self>(*own) : std::nullopt;
  }
}

template <class Self>
std::string to_string(const ErrorMethods<Self>& error) {
  return error.message();
}

template <class Traits, class Self>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const ErrorMethods<Self>& error) {
  return out << error.message();
}

}  // namespace heddle
