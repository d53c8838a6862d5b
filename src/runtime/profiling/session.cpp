#include "runtime/profiling/session.hpp"

#include "core/format.hpp"

namespace heddle::runtime {

void Session::add(Device device, unsigned stream, const std::string& stream_name, std::span<const Timing> timings) {
  if (device_ && device_ != device) return;
  std::optional<std::uint32_t> own_track;
  for (const Timing& timing : timings) {
    if (timing.era < first_era_ || timing.era >= end_era_) continue;
    if (!own_track) {
      own_track = track(device.index(), stream);
      profile_.tracks[*own_track] = {device.index(), device.properties().name, stream_name};
    }
    const auto [entry, is_new] = rows_by_address_.try_emplace({timing.kind, timing.name});
    if (is_new) entry->second = row(timing.kind, *timing.name);
    add(entry->second, *own_track, timing);
  }
}

void Session::add_on_host(Profile::Kind kind, const std::string& name, unsigned thread, Clock::time_point start,
                          Clock::time_point end) {
  // A program may give every range a name of its own.
  const bool has_room = profile_.activities.size() < Profile::kMostActivities || rows_.contains({kind, name});
  add(row(kind, has_room ? name : "(others)"), track(kHost, thread), {kind, nullptr, 0, start, end, 0, {}, {}});
}

Profile Session::finish(const std::map<unsigned, std::string>& thread_names) {
  profile_.elapsed = Clock::now() - start_;
  for (const auto& [key, index] : tracks_) {
    if (key.first != kHost) continue;
    const auto name = thread_names.find(key.second);
    profile_.tracks[index] = {kHost, "Host",
                              name != thread_names.end() ? name->second : formatted("thread {}", key.second)};
  }
  return std::move(profile_);
}

std::uint32_t Session::row(Profile::Kind kind, const std::string& name) {
  const auto [entry, is_new] = rows_.try_emplace({kind, name}, profile_.rows.size());
  if (is_new) profile_.rows.push_back({kind, name});
  return entry->second;
}

std::uint32_t Session::track(int device, unsigned number) {
  const auto [entry, is_new] = tracks_.try_emplace({device, number}, profile_.tracks.size());
  if (is_new) profile_.tracks.emplace_back();
  return entry->second;
}

void Session::add(std::uint32_t row, std::uint32_t track, const Timing& timing) {
  const Clock::time_point start = std::max(timing.start, start_);
  const Profile::Duration time = std::max(timing.end, start) - start;
  Profile::Row& totals = profile_.rows[row];
  ++totals.calls;
  totals.bytes += timing.bytes;
  totals.time += time;
  totals.shortest = std::min(totals.shortest, time);
  totals.longest = std::max(totals.longest, time);

  // Growing by steps would copy them while the program is being timed. Pages that are never touched cost nothing.
  constexpr std::size_t kMany = 1 << 14;
  std::vector<Profile::Activity>& activities = profile_.activities;
  if (activities.size() == kMany) activities.reserve(Profile::kMostActivities);
  if (activities.size() < Profile::kMostActivities) {
    activities.push_back({row, track, start - start_, time, timing.bytes, timing.grid, timing.block});
  } else {
    ++profile_.left_out;
  }
}

}  // namespace heddle::runtime
