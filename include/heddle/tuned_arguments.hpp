// What the types of a tuned launch's arguments tell of the memory that it may write.
#pragma once

#include "heddle/kernel_arguments.hpp"

namespace heddle {
namespace detail {

template <class T>
constexpr std::size_t kLanes = requires { &T::w; }   ? 4
                               : requires { &T::z; } ? 3
                               : requires { &T::y; } ? 2
                                                     : 1;

template <class T>
struct ScalarOf {
  using Type = T;
};
/// CUDA's vector types, such as float4.
template <class T>
  requires(std::is_arithmetic_v<decltype(T::x)> && sizeof(T) == kLanes<T> * sizeof(T::x) &&
           (kLanes<T> < 2 || requires(T v) { requires std::same_as<decltype(v.x), decltype(v.y)>; }) &&
           (kLanes<T> < 3 || requires(T v) { requires std::same_as<decltype(v.x), decltype(v.z)>; }) &&
           (kLanes<T> < 4 || requires(T v) { requires std::same_as<decltype(v.x), decltype(v.w)>; }))
struct ScalarOf<T> {
  using Type = decltype(T::x);
};
template <class T>
using Scalar = ScalarOf<std::remove_cv_t<std::remove_all_extents_t<T>>>::Type;

template <class T>
concept HoldsNoPointer = std::is_arithmetic_v<Scalar<T>> || std::is_enum_v<T> || sizeof(T) < sizeof(void*);

/// How results are compared.
enum class Element : std::uint8_t { Bytes, Float, Double };
template <class T>
inline constexpr Element kElement = std::same_as<Scalar<T>, float>    ? Element::Float
                                    : std::same_as<Scalar<T>, double> ? Element::Double
                                                                      : Element::Bytes;

/// Whether a kernel could write, through an argument, to memory whose extent is not known.
enum class Hides : std::uint8_t { Nothing, IfAnAddress, UnlessNull, Perhaps };

struct ArgumentTraits {
  Hides hides;
  Element element = Element::Bytes;
};

template <class Parameter, class A>
constexpr ArgumentTraits traits_of() {
  using Pointee = std::remove_pointer_t<Parameter>;
  if constexpr (DeviceArray<A>) {
    using T = A::value_type;
    return {HoldsNoPointer<T> ? Hides::Nothing : Hides::Perhaps, kElement<T>};
  } else if constexpr (std::is_pointer_v<Parameter>) {
    return {std::is_const_v<Pointee> && HoldsNoPointer<Pointee> ? Hides::Nothing : Hides::UnlessNull};
  } else if constexpr (std::is_integral_v<Parameter> && sizeof(Parameter) == sizeof(void*)) {
    return {Hides::IfAnAddress};
  } else {
    return {HoldsNoPointer<Parameter> ? Hides::Nothing : Hides::Perhaps};
  }
}

}  // namespace detail

/// A buffer or view that a kernel writes.
struct Written {
  template <class T>
    requires(!std::is_const_v<T>)
  Written(const View<T>& view) : Written(view.region(), detail::kElement<T>) {}
  Written(const detail::Region& region, detail::Element element) : region(region), element(element) {}

  detail::Region region;
  detail::Element element;
};

}  // namespace heddle
