// Linear algebra on matrices in host memory, on whichever device delivers the answer first. Each call returns when its
// output is complete, and any thread may make one. docs/linear-algebra.md is the guide.
#pragma once

#include <memory>
#include <string>

#include "detail/home.h"
#include "heddle/matrix_view.hpp"
#include "heddle/properties.hpp"
#include "heddle/result.hpp"

namespace heddle::linalg {

/// Where one call runs. The default follows HEDDLE_DEVICE.
struct Policy {
  enum class Kind { FromSettings, Auto, Cpu, Gpu };

  Kind kind = Kind::FromSettings;
  int gpu_index = 0;

  static constexpr Policy automatic() { return {Kind::Auto}; }
  static constexpr Policy cpu() { return {Kind::Cpu}; }
  /// `index` is a place in Device::all(). If that GPU cannot do the work, the call fails.
  static constexpr Policy gpu(int index = 0) { return {Kind::Gpu, index}; }
};

/// Where a call ran, and why.
struct Decision {
  enum class Reason {
    Requested,      ///< By the policy, or by HEDDLE_DEVICE.
    Small,          ///< No GPU could answer as soon.
    NoGpu,          ///< There is none that can be used.
    NotYetWorthIt,  ///< The work so far would not have repaid starting a GPU, calibrating, or copying a Resident.
    Faster,         ///< By the calibrated model.
    NoDeviceKernel,
    GpuFailed,  ///< The CPU did the work in its place.
  };

  DeviceKind device = DeviceKind::Cpu;
  int gpu_index = 0;
  Reason reason = Reason::Requested;
  /// The predictions, with transfers and without start-up. Each is 0 if it was not made.
  double cpu_seconds = 0, gpu_seconds = 0;
  /// What kept the work from the GPU, if it was an error.
  std::shared_ptr<const Error> error = nullptr;

  /// Such as "on GPU 0: predicted 14 ms there, and 61 ms on the CPU".
  std::string explain() const;
};

/// The functions are constrained through these types. A constraint of their own would be part of their symbols under
/// Clang and not under GCC, and programs of either must link.
template <Real T>
struct InputsOf {
  using Matrix = MatrixView<const T>;
  using Batch = BatchView<const T>;
};

/// An operand that is only read. The outputs decide the scalar type, which is float or double.
template <class T>
using Input = InputsOf<T>::Matrix;
template <class T>
using BatchInput = InputsOf<T>::Batch;

// An output may overlap the inputs. After a failure, its contents are unspecified.

/// C = AB. With `a.transposed()` and `column(v)`, it is also AᵀB, Av and Aᵀv.
template <class T>
Result<Decision> multiply(const Input<T>& a, const Input<T>& b, const MatrixView<T>& c, Policy policy = {});
/// C[i] = A[i] B[i].
template <class T>
Result<Decision> multiply(const BatchInput<T>& a, const BatchInput<T>& b, const BatchView<T>& c, Policy policy = {});
/// C = AB, for a sparse A.
template <class T>
Result<Decision> multiply(const CsrView<T>& a, const Input<T>& b, const MatrixView<T>& c, Policy policy = {});

// W is the diagonal matrix of the column `w`, whose elements may have any sign.

/// XᵀWX, which is exactly symmetric.
template <class T>
Result<Decision> weighted_gram(const Input<T>& x, const Input<T>& w, const MatrixView<T>& out, Policy policy = {});
/// XᵀWY.
template <class T>
Result<Decision> weighted_cross(const Input<T>& x, const Input<T>& w, const Input<T>& y, const MatrixView<T>& out,
                                Policy policy = {});
/// [X₁ᵀW₁₁X₁, X₁ᵀW₁₂X₂; X₂ᵀW₁₂X₁, X₂ᵀW₂₂X₂], in one pass over the rows.
template <class T>
Result<Decision> block_hessian(const Input<T>& x1, const Input<T>& x2, const Input<T>& w11, const Input<T>& w12,
                               const Input<T>& w22, const MatrixView<T>& out, Policy policy = {});
/// The diagonal of WX(LLᵀ)⁻¹Xᵀ, where `factor` is L: the Cholesky factor of XᵀWX, with any penalty added.
template <class T>
Result<Decision> leverage(const Input<T>& x, const Input<T>& w, const Input<T>& factor, const MatrixView<T>& out,
                          Policy policy = {});

// Of a symmetric matrix, only the lower triangle is read.

/// The lower triangular L with LLᵀ = A. Its upper triangle is set to 0.
template <class T>
Result<Decision> cholesky(const Input<T>& a, const MatrixView<T>& factor, Policy policy = {});
template <class T>
Result<Decision> cholesky(const BatchInput<T>& a, const BatchView<T>& factors, Policy policy = {});

enum class Triangle { Lower, Upper };

/// Solves AX = B, reading only that triangle of A.
template <class T>
Result<Decision> solve_triangular(const Input<T>& a, Triangle triangle, const Input<T>& b, const MatrixView<T>& x,
                                  Policy policy = {});

struct Solution : Decision {
  double log_determinant = 0;
  /// The number of solves with a float32 factor that gave the solution, or 0 if none did.
  int refinements = 0;
};

/// Solves AX = B for a symmetric positive definite A.
template <class T>
Result<Solution> solve_positive_definite(const Input<T>& a, const Input<T>& b, const MatrixView<T>& x,
                                         Policy policy = {});
/// The same, with A factored in float32 and X refined to float64's accuracy. The log-determinant has float32's. If A is
/// too ill-conditioned for that, or out of float32's range, it is factored in float64.
Result<Solution> solve_positive_definite_refined(const Input<double>& a, const Input<double>& b,
                                                 const MatrixView<double>& x, Policy policy = {});

/// The eigenvalues of a symmetric A in ascending order, and their orthonormal vectors as columns.
template <class T>
Result<Decision> symmetric_eigen(const Input<T>& a, const MatrixView<T>& values, const MatrixView<T>& vectors,
                                 Policy policy = {});
template <class T>
Result<Decision> symmetric_eigenvalues(const Input<T>& a, const MatrixView<T>& values, Policy policy = {});

/// Starts the GPUs now, and calibrates them unless the cache has their figures. Otherwise that happens once enough work
/// has been done to repay it. With no GPU it does nothing.
Result<> warm_up();

}  // namespace heddle::linalg
