// How a routine of cuBLAS or cuSOLVER is defined. On a GPU, its arguments go to NVIDIA's as they are. For the CPU there
// is a function that takes them as the types below, which check them and keep what the caller may change, and that
// returns the Work to do. A capture on a GPU keeps the arguments in the same types.
#pragma once

#include <cusolverDn.h>

#include <boost/preprocessor/repetition/enum_trailing.hpp>
#include <boost/preprocessor/repetition/enum_trailing_params.hpp>
#include <tuple>

#include "backend/cpu/blas_library.hpp"
#include "backend/cpu/cpu_blas.hpp"
#include "cuda/libraries/library_call.hpp"

namespace heddle::cuda {

using cpu::Routine;
using linalg::Index;

/// What the types below are made with, beside the argument.
struct Position {
  const Modes& modes;
  cudaDataType compute_type;
  int number = 1;  ///< From 1, which is the handle.

  int within(std::int64_t given, int least, int most) const;
  void refuse_if(bool condition, const char* state) const;
};

/// An integer that is at least `kLeast`, and fits LAPACK's.
template <int kLeast>
struct AtLeast {
  AtLeast(std::int64_t given, const Position& at) : value(at.within(given, kLeast, INT_MAX)) {}
  operator int() const { return value; }
  int value;
};
using Size = AtLeast<0>;

struct Increment {
  Increment(int given, const Position& at) : value(given) { at.refuse_if(given == 0, "an increment of 0"); }
  operator int() const { return value; }
  int value;
};

/// An enumerator, and what Fortran calls each.
template <class Enum, char... kLetters>
struct Option {
  Option(Enum given, const Position& at) : value(given) { at.within(given, 0, sizeof...(kLetters) - 1); }
  operator Enum() const { return value; }
  char letter() const { return std::array{kLetters...}[value]; }
  Enum value;
};
using Op = Option<cublasOperation_t, 'N', 'T', 'T'>;
using Fill = Option<cublasFillMode_t, 'L', 'U'>;
using Diagonal = Option<cublasDiagType_t, 'N', 'U'>;
using Side = Option<cublasSideMode_t, 'L', 'R'>;

/// `kCount` values that follow the pointer mode. Those of type void have the call's compute type.
template <class T, int kCount = 1>
struct Scalar : AnyScalar {
  Scalar(const T* given, const Position& at) : AnyScalar(given, bytes(at), at.modes) {}
  operator const T*() const { return static_cast<const T*>(address()); }

 private:
  static std::size_t bytes(const Position& at) {
    if constexpr (std::is_void_v<T>) {
      return size_of(at.compute_type);
    } else {
      return kCount * sizeof(T);
    }
  }
};

/// Where a result goes that follows the pointer mode. If that is the host, the call waits.
template <class T>
struct Answer {
  Answer(T* given, const Position& at) : address(given) { at.refuse_if(given == nullptr, "null"); }
  operator T*() const { return address; }
  T* address;
};

/// A result on the host that depends on no work, such as the size of a workspace. Such a call queues nothing.
template <class T>
struct Reply : Answer<T> {
  using Answer<T>::Answer;
};

/// The host's `info` of a batched call, which tells only of bad arguments.
struct HostInfo {
  HostInfo(int* given, const Position& /*at*/) { pointee(given) = 0; }
  operator int*() const { return &unread; }
  mutable int unread = 0;
};

void require_ld(int ld, int rows, const char* name);

/// op(A), which has `rows` and `cols`, from a column-major A. Its data is given later, by `at`.
struct Layout {
  Layout(bool transposed, int rows, int cols, int ld, const char* name)
      : shape{nullptr, rows, cols, transposed ? ld : 1, transposed ? 1 : ld} {
    require_ld(ld, transposed ? cols : rows, name);
  }
  template <class T>
  linalg::MatrixView<T> at(T* data) const {
    return {data, shape.rows, shape.cols, shape.row_stride, shape.col_stride};
  }
  linalg::MatrixView<char> shape;
};

/// The matrices of a batch: at a constant distance, or in an array that is read only when the work runs.
template <class T>
struct Members {
  Members(T* first, long long stride = 0) : first(first), stride(stride) {}
  Members(T* const* array) : array(array) {}
  /// Gives untyped members their type.
  template <class U>
  U* get(Index index) const {
    return array ? static_cast<U*>(array[index]) : static_cast<U*>(first) + index * stride;
  }
  T* operator[](Index index) const { return get<T>(index); }

  T* first = nullptr;
  long long stride = 0;
  T* const* array = nullptr;
};

/// Calls `step` with each index of a batch, on as many threads as pays.
void for_each_member(int count, double flops_each, FunctionRef<void(Index)> step);

/// Calls the library now. `flops` says whether threads would pay.
template <class T, class R = void, class... A>
R fortran(Routine routine, double flops, const A&... arguments) {
  const auto plain = []<class Argument>(const Argument& argument) {
    if constexpr (requires { argument.letter(); }) {
      return argument.letter();
    } else if constexpr (std::derived_from<Argument, AnyScalar>) {
      return static_cast<const T*>(argument);
    } else if constexpr (requires { argument.value; }) {
      return argument.value;
    } else if constexpr (requires { argument.address; }) {
      return argument.address;
    } else {
      return argument;
    }
  };
  return cpu::blas_for(flops).call<T, R>(routine, plain(arguments)...);
}

/// The same, as Work.
template <class T, class... A>
Work fortran_later(Routine routine, double flops, A... arguments) {
  return [=] { fortran<T>(routine, flops, arguments...); };
}

/// LAPACK's getrf, which with null `pivots` does not pivot. Returns `info`.
template <class T>
int factor_lu(int m, int n, T* a, int lda, int* pivots);
/// Solves with what `factor_lu` left.
template <class T>
void solve_lu(char op, int n, int nrhs, const T* a, int lda, const int* pivots, T* b, int ldb);

cudaDataType scalar_type_of(cublasComputeType_t type);

namespace routine {

template <class>
inline constexpr bool kIsAnswer = false;
template <class T>
inline constexpr bool kIsAnswer<Answer<T>> = true;
template <class>
inline constexpr bool kIsReply = false;
template <class T>
inline constexpr bool kIsReply<Reply<T>> = true;

/// It is the last argument that names a type.
template <class... A>
cudaDataType compute_type_in(const A&... arguments) {
  cudaDataType type = CUDA_R_32F;
  const auto note = [&]<class T>([[maybe_unused]] const T& argument) {
    if constexpr (std::same_as<T, cudaDataType>) type = argument;
    if constexpr (std::same_as<T, cublasComputeType_t>) type = scalar_type_of(argument);
  };
  (note(arguments), ...);
  return type;
}

template <class Parameter, class A>
Parameter convert(A argument, Position& at) {
  ++at.number;
  if constexpr (std::is_class_v<Parameter>) {
    return Parameter(argument, at);
  } else {
    return argument;
  }
}

/// Heddle's parameters hold nothing, and null gives NVIDIA's defaults.
template <class A>
A for_nvidia(A argument) {
  if constexpr (std::same_as<A, cusolverDnParams_t>) argument = nullptr;
  return argument;
}

template <class Status, class Handle, class... A, class... P>
Status enter(nvidia::Symbol<Status(Handle*, A...)> theirs, Work (*ours)(P...), std::type_identity_t<Handle>* handle,
             std::type_identity_t<A>... arguments) {
  return static_cast<Status>(library_status(theirs.name, Handle::kStatuses, [&] {
    const LibraryHandle& library = live(handle);
    const bool waits = (kIsAnswer<P> || ...) && !library.modes.scalars_on_device;
    const auto kept = [&] {
      Position at{library.modes, compute_type_in(arguments...)};
      // Not a tuple, which takes far longer to compile.
      return [... each = convert<P>(arguments, at)](const auto& receiver) { return receiver(each...); };
    };
    if (!library.is_on_gpu())
      return library.run_on_cpu(kept()(ours), waits ? LibraryHandle::Waits::Always : LibraryHandle::Waits::No);

    const auto now = [&](const nvidia::MathHandle& native) {
      native.call(theirs, native.get(), for_nvidia(arguments)...);
    };
    if constexpr ((kIsReply<P> || ...)) {
      library.ask_gpu(now);
    } else {
      library.run_on_gpu(now, [&]() -> NativeWork {
        require_capturable(waits);
        return [theirs, parameters = kept()](const nvidia::MathHandle& native) {
          parameters([&](const P&... each) { native.call(theirs, native.get(), for_nvidia<A>(each)...); });
        };
      });
    }
  }));
}

template <class Signature>
struct Parts;
template <class R, class... P>
struct Parts<R(P...)> {
  using Result = R;
  template <std::size_t kIndex>
  using Parameter = std::tuple_element_t<kIndex, std::tuple<P...>>;
};

}  // namespace routine
}  // namespace heddle::cuda

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are parts of declarations.
#define HEDDLE_PARAMETER(z, index, Parts) Parts::Parameter<(index) + 1> a##index

/// Defines the C function `function`, which takes a handle and `count` more arguments, and is `ours` on the CPU. The
/// signature comes from its declaration.
#define HEDDLE_ROUTINE(function, count, ours)                                                                    \
  using function##_signature = decltype(function);                                                               \
  using function##_parts = routine::Parts<function##_signature>;                                                 \
  extern "C" function##_parts::Result function(                                                                  \
      function##_parts::Parameter<0> handle BOOST_PP_ENUM_TRAILING(count, HEDDLE_PARAMETER, function##_parts)) { \
    return routine::enter(heddle::nvidia::Symbol<function##_signature>{#function}, ours,                         \
                          handle BOOST_PP_ENUM_TRAILING_PARAMS(count, a));                                       \
  }

/// The same, for both real types. `ours` is a template.
#define HEDDLE_REAL_ROUTINE(prefix, name, count, ours) \
  HEDDLE_ROUTINE(prefix##S##name, count, ours<float>)  \
  HEDDLE_ROUTINE(prefix##D##name, count, ours<double>)
// NOLINTEND(bugprone-macro-parentheses)
