// Finds and loads NVIDIA's shared libraries. Nothing links against them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "heddle/result.hpp"

namespace heddle::nvidia {

enum class LibraryKind { Driver, Nvrtc, Cublas, Cusolver, Cusparse, Curand };

/// Such as "cuBLAS".
const char* name_of(LibraryKind kind);

/// What to give `dlopen`, best first: for CUDA 13 and for 12, the versioned name, then each file that exists where WSL,
/// the system, a toolkit, conda or pip would put it. HEDDLE_CUDA_DRIVER, if set, lists the driver's. A driver for CUDA
/// 12 cannot run CUDA 13's libraries, so with such a `driver_version` they come last.
std::vector<std::string> candidates_for(LibraryKind kind, int driver_version = 13000);

/// A function of a library. It is null if the library is too old to have it.
template <class Signature>
struct Symbol {
  const char* name;
  Signature* address = nullptr;
};

/// A loaded library. It stays loaded, because NVIDIA's start threads and register exit handlers.
class Library {
 public:
  Library() = default;
  explicit Library(void* handle);

  /// The file that was loaded, with links resolved.
  const std::string& path() const { return path_; }

  template <class Signature>
  bool resolve(Symbol<Signature>& symbol) const {
    symbol.address = reinterpret_cast<Signature*>(find(symbol.name));
    return symbol.address != nullptr;
  }
  GpuError lacks(const char* symbol) const;

 private:
  void* find(const char* symbol) const;

  void* handle_ = nullptr;
  std::string path_;
};

struct Attempt {
  std::string candidate;
  std::optional<GpuError> failure;  ///< Empty for the one that was taken.
};

struct Search {
  /// The failure is that of the first candidate that loaded, or else DriverLibraryUnavailable.
  Result<Library, GpuError> library;
  std::vector<Attempt> attempts;
};

/// Takes the first of `candidates` that loads, and that `accept` agrees to.
Search load_library(LibraryKind kind, const std::vector<std::string>& candidates,
                    const std::function<Result<void, GpuError>(const Library&)>& accept = {});

}  // namespace heddle::nvidia
