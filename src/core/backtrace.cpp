#include <boost/stacktrace.hpp>

#include "core/format.hpp"
#include "heddle/basic_error.hpp"

namespace heddle {

Backtrace Backtrace::capture() {
  constexpr std::size_t kOwnFrames = 1, kMaxFrames = 32;
  Backtrace backtrace;
  for (const auto& frame : boost::stacktrace::stacktrace(kOwnFrames, kMaxFrames))
    backtrace.frames.push_back(reinterpret_cast<std::uintptr_t>(frame.address()));
  return backtrace;
}

std::string Backtrace::to_string() const {
  return joined(frames, "\n", [](std::uint64_t address) {
    return "  at " + boost::stacktrace::to_string(boost::stacktrace::frame(reinterpret_cast<const void*>(address)));
  });
}

}  // namespace heddle
