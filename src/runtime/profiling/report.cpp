// A profile as a table, and as a timeline.
#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "heddle/profile.hpp"

namespace heddle {
namespace {

using Kind = Profile::Kind;
using Duration = Profile::Duration;

bool is_on_host(Kind kind) { return kind >= Kind::Range; }

std::string readable(Duration time) {
  const auto nanoseconds = static_cast<double>(time.count());
  if (nanoseconds < 1e6) return formatted("{:.2f} us", nanoseconds / 1e3);
  return nanoseconds < 1e9 ? formatted("{:.2f} ms", nanoseconds / 1e6) : formatted("{:.3f}  s", nanoseconds / 1e9);
}

/// A name on one line, with nothing in it that steers a terminal.
std::string printable(std::string_view name) {
  return joined(name, "", [](unsigned char byte) {
    return byte < 0x20 || byte == 0x7f ? formatted("\\x{:02x}", unsigned{byte})
                                       : std::string(1, static_cast<char>(byte));
  });
}

std::string section(std::vector<const Profile::Row*> rows, std::string_view title, Duration whole, std::size_t most) {
  static constexpr char kColumns[] = "{:>7} {:>10} {:>8} {:>10} {:>10} {:>7}  {}\n";
  if (rows.empty()) return "";
  std::ranges::sort(rows, std::greater{}, &Profile::Row::time);
  std::string text = formatted(kColumns, "Share", "Time", "Calls", "Mean", "Longest",
                               is_on_host(rows.front()->kind) ? "" : "GB/s", title);
  for (const Profile::Row* row : std::span(rows).first(std::min(most, rows.size()))) {
    const auto time = static_cast<double>(row->time.count());
    text +=
        formatted(kColumns, formatted("{:.1f}%", 100 * time / std::max<double>(whole.count(), 1)), readable(row->time),
                  row->calls, readable(row->time / std::max<std::uint64_t>(row->calls, 1)), readable(row->longest),
                  row->bytes && time > 0 ? formatted("{:.1f}", row->bytes / time) : "", printable(row->name));
  }
  if (rows.size() > most) text += formatted("  and {} more\n", rows.size() - most);
  return text;
}

/// Bytes that are not UTF-8 become U+FFFD.
std::string json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string microseconds(Duration time) { return formatted("{}.{:03}", time.count() / 1000, time.count() % 1000); }

std::string arguments_of(const Profile::Activity& activity, Kind kind) {
  if (activity.bytes) return formatted(R"(,"args":{{"bytes":{}}})", activity.bytes);
  if (kind != Kind::Kernel) return "";
  const Dim3 grid = activity.grid, block = activity.block;
  return formatted(R"(,"args":{{"grid":"{}x{}x{}","block":"{}x{}x{}"}})", grid.x, grid.y, grid.z, block.x, block.y,
                   block.z);
}

}  // namespace

Duration Profile::device_time() const {
  Duration sum{};
  for (const Row& row : rows)
    if (!is_on_host(row.kind)) sum += row.time;
  return sum;
}

std::string Profile::table() const {
  constexpr std::size_t kMostRanges = 20;
  std::vector<const Row*> work, ranges;
  for (const Row& row : rows)
    if (row.kind != Kind::Mark) (is_on_host(row.kind) ? ranges : work).push_back(&row);
  return formatted("{} of device work in {}\n", readable(device_time()), readable(elapsed)) +
         section(work, "Work", device_time(), SIZE_MAX) + section(ranges, "Range", elapsed, kMostRanges) +
         (left_out ? formatted("The timeline leaves out the last {} of these.\n", left_out) : "");
}

std::string Profile::timeline() const {
  constexpr const char* kCategories[] = {"kernel",  "copy",  "fill",  "host function",
                                         "library", "range", "range", "mark"};
  std::string json = R"({"displayTimeUnit":"ns","traceEvents":[)";
  const auto add = [&](const std::string& fields) {
    json.append(json.back() == '[' ? "\n{" : ",\n{").append(fields).append("}");
  };

  // A device is a process and a stream is a thread. Viewers treat 0 as no number, and want the two kinds to differ.
  constexpr std::size_t kFirstThread = 1000;
  std::vector<std::string> places, labels;
  for (const Track& track : tracks) {
    const std::string& place =
        places.emplace_back(formatted(R"("pid":{},"tid":{})", track.device + 2, kFirstThread + places.size()));
    add(formatted(R"("ph":"M","name":"process_name",{},"args":{{"name":{}}})", place, json_string(track.device_name)));
    add(formatted(R"("ph":"M","name":"thread_name",{},"args":{{"name":{}}})", place, json_string(track.name)));
  }
  labels.reserve(rows.size());
  for (const Row& row : rows)
    labels.push_back(
        formatted(R"("name":{},"cat":"{}")", json_string(row.name), kCategories[static_cast<int>(row.kind)]));

  for (const Activity& activity : activities) {
    const auto event = [&](char phase, Duration time, const std::string& more) {
      add(formatted(R"("ph":"{}",{},{},"ts":{}{})", phase, labels[activity.row], places[activity.track],
                    microseconds(time), more));
    };
    const Kind kind = rows[activity.row].kind;
    if (kind == Kind::Mark) {
      event('i', activity.start, R"(,"s":"t")");
    } else if (kind == Kind::FreeRange) {
      const std::string id = formatted(R"(,"id":{})", &activity - activities.data() + 1);
      event('b', activity.start, id);
      event('e', activity.start + activity.time, id);
    } else {
      event('X', activity.start, R"(,"dur":)" + microseconds(activity.time) + arguments_of(activity, kind));
    }
  }
  return json + "\n]}\n";
}

}  // namespace heddle
