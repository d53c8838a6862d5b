// The CPU's BLAS and LAPACK, loaded on first use.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "backend/cpu/blas_routines.hpp"
#include "core/backend.hpp"

namespace heddle::cpu {

#define HEDDLE_ENUMERATOR(name) name,
enum class Routine { HEDDLE_BLAS_ROUTINES(HEDDLE_ENUMERATOR) Count };
#undef HEDDLE_ENUMERATOR

/// A private copy of the library, so that its number of threads is Heddle's to set.
class BlasLibrary {
 public:
  /// Throws std::runtime_error if `file` does not load, lacks a routine, or gives a wrong result.
  BlasLibrary(std::string file, int threads);

  /// Calls the Fortran routine for `T`. Pass each character, int and scalar by value.
  template <class T, class R = void, class... A>
  R call(Routine routine, A... arguments) const {
    static_assert(
        ((std::is_pointer_v<A> || std::same_as<A, char> || std::same_as<A, int> || std::same_as<A, T>) && ...));
    void* const address = routines_[static_cast<std::size_t>(routine)][std::same_as<T, double>];
    // Fortran takes the length of each character argument, after all the others.
    return [&]<std::size_t... kLengths>(std::index_sequence<kLengths...>) {
      using Function = R(decltype(by_reference(arguments))..., decltype(kLengths)...);
      return reinterpret_cast<Function*>(address)(by_reference(arguments)..., (kLengths * 0 + 1)...);
    }(std::make_index_sequence<(std::same_as<A, char> + ... + 0)>());
  }

  /// For a routine that ends with `work`, `lwork` and `info`: gives it the space that it asks for, and returns `info`.
  template <class T, class... A>
  int call_with_workspace(Routine routine, A... arguments) const {
    T wanted = 0;
    int info = 0;
    call<T>(routine, arguments..., &wanted, -1, &info);
    const int size = workspace_size(wanted);
    call<T>(routine, arguments..., std::make_unique_for_overwrite<T[]>(size).get(), size, &info);
    return info;
  }
  /// From the answer to a query, which a float may have rounded down.
  static int workspace_size(double wanted);

  const std::string& file() const { return file_; }
  /// OpenBLAS's, such as "0.3.31" and "Haswell". They are empty for another library.
  const std::string& version() const { return version_; }
  const std::string& kernel() const { return kernel_; }
  bool is_current() const;
  /// Whether it has threads, and their number was ours to set.
  bool obeys_threads() const { return obeys_threads_; }

 private:
  template <class A>
  static auto by_reference(A& argument) {
    if constexpr (std::is_pointer_v<A>) {
      return argument;
    } else {
      return &argument;
    }
  }

  std::string file_, version_, kernel_;
  bool obeys_threads_ = false;
  std::array<std::array<void*, 2>, static_cast<std::size_t>(Routine::Count)> routines_{};
};

/// The copy that runs on its caller's thread alone. Throws BlasUnavailable.
const BlasLibrary& serial_blas();
/// For work that we cannot split ourselves: if `flops` repays it, a second copy, which has threads of its own.
const BlasLibrary& blas_for(double flops);

/// What the search tried and found, for `heddle doctor`.
std::vector<backend::Finding> report_on_blas();

}  // namespace heddle::cpu
