// Turns the arguments of Stream::launch into a kernel's parameters.
#pragma once

#include <array>
#include <span>
#include <tuple>
#include <type_traits>

#include "heddle/buffer.hpp"

namespace heddle::detail {

/// How one piece of work uses a buffer.
struct Access {
  Region region;
  bool writes = false;
};

template <class A>
concept DeviceArray = requires(const A& array) {
  { array.region() } -> std::same_as<const Region&>;
};

/// What a kernel sees of an argument: an array's address, and anything else as it is.
template <class A>
constexpr decltype(auto) passed(const A& argument) {
  if constexpr (DeviceArray<A>) {
    return argument.data();
  } else {
    return argument;
  }
}

template <class A>
using Passed = std::decay_t<decltype(passed(std::declval<const A&>()))>;

/// Whether the arguments `A...` suit a kernel of type `Function`.
template <class Function, class... A>
inline constexpr bool kArgumentsFit = false;
template <class... Parameters, class... A>
  requires(sizeof...(Parameters) == sizeof...(A))
inline constexpr bool kArgumentsFit<void(Parameters...), A...> = (std::is_convertible_v<Passed<A>, Parameters> && ...);

struct ArgumentList {
  void* const* values;
  std::span<const std::size_t> sizes;
  std::span<const Access> accesses;
};

template <class Parameter, class A>
Access access_of(const A& argument) {
  if constexpr (DeviceArray<A>) {
    return {argument.region(), !std::is_const_v<std::remove_pointer_t<Parameter>>};
  } else {
    return {};
  }
}

/// Converts each argument to its parameter's type, and calls `use` with the list.
template <class... Parameters, class Use, class... A>
auto with_arguments(Use use, const A&... arguments) {
  const std::array<Access, sizeof...(A)> accesses{access_of<Parameters>(arguments)...};
  return [&](Parameters... values) {
    static constexpr std::array<std::size_t, sizeof...(A)> kSizes{sizeof(Parameters)...};
    const std::array<void*, sizeof...(A)> addresses{const_cast<void*>(static_cast<const volatile void*>(&values))...};
    return use(ArgumentList{addresses.data(), kSizes, accesses});
  }(passed(arguments)...);
}

}  // namespace heddle::detail
