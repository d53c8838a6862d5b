// Runs a piece of device code on many operands, and compares each result with the host's.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "device/on_device.hpp"

namespace heddle::test {

using U16 = unsigned short;
using U32 = unsigned;
using U64 = unsigned long long;
using S64 = long long;

/// The same bits in the forms that instructions take.
struct Operands {
  U64 x, y, z;
  U32 a, b, c, d;
  float f, g, h;
};

/// Small numbers, edges and random bits, mixed. The count is a multiple of a block's size.
inline const std::vector<Operands>& operands() {
  static const std::vector<Operands> all = [] {
    std::mt19937_64 random(5);
    const auto bits = [&]() -> U64 {
      const U64 power = U64{1} << random() % 64, any = random();
      const U64 choices[] = {any % 70, any % 300, power, power - 1, ~U64{0} - any % 3, power >> 32, any, any};
      return choices[random() % 8];
    };
    const auto real = [&, specials = special_values<float>()] {
      const U64 any = random();
      return any % 4 == 0   ? specials[any / 4 % specials.size()]
             : any % 4 == 1 ? any_real<float>(random)
                            : static_cast<int>(any >> 44) / 8.f - 65536;
    };
    std::vector<Operands> made(2048);
    for (Operands& it : made)
      it = {bits(), bits(), bits(), U32(bits()), U32(bits()), U32(bits()), U32(bits()), real(), real(), real()};
    return made;
  }();
  return all;
}

template <class T>
bool is_same_value(T a, T b) {
  if constexpr (std::is_floating_point_v<T>) return ulps_apart(a, b) == 0;
  return a == b;
}

template <class T>
void expect_same(const char* what, const std::vector<T>& results, T (*reference)(const Operands&)) {
  for (size_t i = 0; i < results.size(); ++i) {
    const Operands& it = operands()[i];
    ASSERT_TRUE(is_same_value(results[i], reference(it)))
        << what << " gives " << results[i] << ", not " << reference(it) << ", for x " << it.x << ", y " << it.y
        << ", a " << it.a << ", b " << it.b << ", c " << it.c << ", f " << it.f << ", g " << it.g << ", h " << it.h;
  }
}

}  // namespace heddle::test

/// `text` is PTX that leaves a `T` in %0. It may read the members of Operands, from x in %1 to h in %10, and `expected`
/// may read them by name.
#define HEDDLE_EXPECT_PTX(T, constraint, text, expected)                                                           \
  expect_same<T>(text,                                                                                             \
                 on_device<T>(operands(),                                                                          \
                              [] __device__(const Operands& it) {                                                  \
                                T result;                                                                          \
                                asm("{" text "}"                                                                   \
                                    : "=" constraint(result)                                                       \
                                    : "l"(it.x), "l"(it.y), "l"(it.z), "r"(it.a), "r"(it.b), "r"(it.c), "r"(it.d), \
                                      "f"(it.f), "f"(it.g), "f"(it.h));                                            \
                                return result;                                                                     \
                              }),                                                                                  \
                 [](const Operands& it) -> T {                                                                     \
                   [[maybe_unused]] const auto [x, y, z, a, b, c, d, f, g, h] = it;                                \
                   return expected;                                                                                \
                 })
