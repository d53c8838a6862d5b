#pragma once

#include <stdexcept>
#include <tl/expected.hpp>
#include <type_traits>

#include "heddle/error.hpp"

namespace heddle {

/// What `Result::value()` throws. Heddle itself never does.
class Exception : public std::runtime_error {
 public:
  explicit Exception(Error error) : std::runtime_error(error.message()), error_(std::move(error)) {}
  const Error& error() const { return error_; }

 private:
  Error error_;
};

/// A `T`, or the reason why there is none. Returning an error, or one of its variants, makes a failed result.
template <class T = void, class E = Error>
class [[nodiscard]] Result : public tl::expected<T, E> {
  using Base = tl::expected<T, E>;

 public:
  using Base::Base;
  Result() = default;

  template <class Failure>
    requires(std::same_as<Failure, E> || E::template kAccepts<Failure>)
  Result(Failure failure) : Base(tl::unexpect, std::move(failure)) {}

  /// Widens the error type.
  template <class Narrower>
    requires(E::template kAccepts<Narrower>)
  Result(Result<T, Narrower> other) : Base(other ? success(other) : Base(tl::unexpect, std::move(other.error()))) {}

  /// The value, for callers that prefer exceptions. Throws Exception if there is none.
  decltype(auto) value() & {
    throw_if_failed();
    if constexpr (!std::is_void_v<T>) return **this;
  }
  decltype(auto) value() const& {
    throw_if_failed();
    if constexpr (!std::is_void_v<T>) return **this;
  }
  T value() && {
    throw_if_failed();
    if constexpr (!std::is_void_v<T>) return std::move(**this);
  }

 private:
  template <class Other>
  static Base success(Other& other) {
    if constexpr (std::is_void_v<T>) {
      return Base();
    } else {
      return Base(std::move(*other));
    }
  }
  void throw_if_failed() const {
    if (!this->has_value()) throw Exception(this->error());
  }
};

/// The result of anything that does not wait for the device.
template <class T = void>
using LaunchResult = Result<T, LaunchError>;

}  // namespace heddle

/// Returns the error of `expression`, a Result, from the enclosing function.
#define HEDDLE_TRY(...)                                                \
  do {                                                                 \
    if (auto heddle_tried = (__VA_ARGS__); !heddle_tried) [[unlikely]] \
      return std::move(heddle_tried.error());                          \
  } while (false)
