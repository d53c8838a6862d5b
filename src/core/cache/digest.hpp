#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace heddle::cache {

inline constexpr std::size_t kDigestLength = 32;

/// A 128-bit hash, in hexadecimal. It guards against accidents, not against attackers.
std::string digest(std::string_view bytes);

}  // namespace heddle::cache
