#pragma once

#include <map>

#include "runtime/profiling/sessions.hpp"

namespace heddle::runtime {

/// Builds one Profile. The caller guards it.
class Session {
 public:
  /// Without a `device`, it takes the work of all.
  Session(std::optional<Device> device, std::uint64_t first_era) : device_(device), first_era_(first_era) {}

  /// From `era` on, commands are not its own.
  void close(std::uint64_t era) { end_era_ = era; }
  bool is_open() const { return end_era_ == UINT64_MAX; }

  void add(Device device, unsigned stream, const std::string& stream_name, std::span<const Timing> timings);
  void add_on_host(Profile::Kind kind, const std::string& name, unsigned thread, Clock::time_point start,
                   Clock::time_point end);
  Profile finish(const std::map<unsigned, std::string>& thread_names);

 private:
  static constexpr int kHost = -1;

  std::uint32_t row(Profile::Kind kind, const std::string& name);
  std::uint32_t track(int device, unsigned number);
  void add(std::uint32_t row, std::uint32_t track, const Timing& timing);

  const std::optional<Device> device_;
  const std::uint64_t first_era_;
  std::uint64_t end_era_ = UINT64_MAX;
  const Clock::time_point start_ = Clock::now();
  Profile profile_;
  std::map<std::pair<Profile::Kind, std::string>, std::uint32_t> rows_;
  /// Spares commands the comparison of names.
  std::map<std::pair<Profile::Kind, const std::string*>, std::uint32_t> rows_by_address_;
  std::map<std::pair<int, unsigned>, std::uint32_t> tracks_;
};

}  // namespace heddle::runtime
