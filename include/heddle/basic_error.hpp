// What all of Heddle's error types have in common. The types themselves are in error.hpp.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <variant>
#include <vector>

#include "heddle/cuda_rt_error.hpp"

/// Names a struct and lists its fields, from which equality, the debug form and JSON are derived.
#define HEDDLE_FIELDS(Name, ...)                                  \
  static constexpr std::string_view kName = #Name;                \
  static constexpr const char* kFieldNames = #__VA_ARGS__;        \
  constexpr auto fields() { return std::tie(__VA_ARGS__); }       \
  constexpr auto fields() const { return std::tie(__VA_ARGS__); } \
  friend bool operator==(const Name&, const Name&) = default

namespace heddle {

template <class Variants>
class BasicError;
struct AnyErrorVariants;
/// Any of Heddle's errors. Each of them converts to it.
using Error = BasicError<AnyErrorVariants>;

/// Where an error arose. Only addresses are captured; `to_string` looks up the names.
struct Backtrace {
  std::vector<std::uint64_t> frames;

  static Backtrace capture();
  std::string to_string() const;
  friend bool operator==(const Backtrace&, const Backtrace&) = default;
};

namespace detail {

template <class Wanted, class Node>
constexpr const Wanted* find_in(const Node& node) {
  if constexpr (std::same_as<Wanted, Node>) {
    return &node;
  } else if constexpr (requires { node.variant; }) {
    return std::visit([](const auto& inner) { return find_in<Wanted>(inner); }, node.variant);
  } else if constexpr (requires { node.cause; }) {
    return find_in<Wanted>(node.cause);
  } else {
    return nullptr;
  }
}

/// Whether `Holder` is an error type that has a place for a `Value`, or a variant whose cause is one.
template <class Holder, class Value>
concept Wraps = Holder::template kAccepts<Value> || std::same_as<decltype(Holder::cause), Value>;

template <class Value, class Variant>
struct Placement;

/// Where a `Value` goes in a variant: as itself, or else inside the first alternative that can hold it.
template <class Value, class... Alternatives>
struct Placement<Value, std::variant<Alternatives...>> {
  static constexpr bool kDirect = (std::same_as<Value, Alternatives> || ...);
  static constexpr std::size_t kIndex = [] {
    std::size_t index = 0;
    (void)(((kDirect ? std::same_as<Value, Alternatives> : Wraps<Alternatives, Value>) || (++index, false)) || ...);
    return index;
  }();
  static constexpr bool kExists = kIndex < sizeof...(Alternatives);
};

}  // namespace detail

/// The methods of every error type.
template <class Self>
class ErrorMethods {
 public:
  /// For people: what went wrong, with its causes, and what to change.
  std::string message() const;
  /// Every variant and field by name, and any backtrace.
  std::string debug() const;
  /// The next error down the chain of causes.
  std::optional<Error> source() const;
  CudaRtError code() const;
  std::string to_json() const;
  /// Empty unless `json` is what `to_json` gives for this type.
  static std::optional<Self> from_json(std::string_view json);

  /// The given variant or error type, from anywhere in the chain of causes; or null.
  template <class Wanted>
  constexpr const Wanted* find() const {
    return detail::find_in<Wanted>(self());
  }

  friend bool operator==(const ErrorMethods&, const ErrorMethods&) = default;

 private:
  constexpr ErrorMethods() = default;
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }
  friend Self;
};

/// One of the structs nested in `Variants`, with any fields that they share.
template <class Variants>
class BasicError : public Variants, public ErrorMethods<BasicError<Variants>> {
 public:
  using Variant = Variants::Variant;
  template <class Value>
  static constexpr bool kAccepts = detail::Placement<Value, Variant>::kExists;

  Variant variant;

  constexpr BasicError() = default;
  template <class Value>
    requires kAccepts<Value>
  constexpr BasicError(Value value)
      : variant(std::variant_alternative_t<detail::Placement<Value, Variant>::kIndex, Variant>{std::move(value)}) {}

  friend constexpr bool operator==(const BasicError& a, const BasicError& b) {
    return a.fields() == b.fields() && a.variant == b.variant;
  }
};

}  // namespace heddle
