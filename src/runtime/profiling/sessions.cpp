#include "runtime/profiling/sessions.hpp"

#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <set>
#include <thread>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "core/os/files.hpp"
#include "core/pin_library.hpp"
#include "runtime/profiling/session.hpp"
#include "runtime/server.hpp"

namespace heddle {
namespace runtime {

std::atomic<unsigned> open_sessions = 0;
std::atomic<std::uint64_t> session_era = 0;

namespace {

using Kind = Profile::Kind;

// These have no destructors, since ranges may end in a program's static destructors.
thread_local unsigned known_thread_id = 0;
thread_local unsigned pushed_ranges = 0;

unsigned thread_id() { return known_thread_id ? known_thread_id : known_thread_id = gettid(); }

struct OpenRange {
  std::string name;
  Kind kind = Kind::Range;
  unsigned thread = thread_id();
  Clock::time_point start = Clock::now();
};

/// Nothing that takes another lock is called under this one.
struct State {
  State() {
    on_fork({[this] { mutex.lock(); }, [this] { mutex.unlock(); },
             [this] {
               // The profiles are the parent's, and so is the file.
               open_sessions = known_thread_id = pushed_ranges = 0;
               sessions.clear();
               stacks.clear();
               whole_run = nullptr;
               mutex.unlock();
             }});
  }

  void add(const OpenRange& range, Clock::time_point end) const {
    for (const auto& session : sessions)
      if (session->is_open()) session->add_on_host(range.kind, range.name, range.thread, range.start, end);
  }

  std::mutex mutex;
  std::vector<std::shared_ptr<Session>> sessions;
  std::set<std::string, std::less<>> lasting_texts;
  std::map<std::pair<unsigned, const void*>, std::vector<OpenRange>> stacks;  ///< By thread and domain.
  std::map<std::uint64_t, OpenRange> free_ranges;
  std::uint64_t last_free_range = 0;
  std::map<unsigned, std::string> thread_names;

  // HEDDLE_PROFILE's.
  std::shared_ptr<Session> whole_run;
  std::filesystem::path folder;  ///< The working folder at the start.
  std::vector<Device> devices;
};

State& state() {
  return made_once([] { return State(); });
}

std::shared_ptr<Session> open(std::optional<Device> device) {
  const std::lock_guard lock(state().mutex);
  const auto& session = state().sessions.emplace_back(std::make_shared<Session>(device, ++session_era));
  ++open_sessions;
  return session;
}

/// It then takes only the work that is already queued. False if it is not running.
bool close(const std::shared_ptr<Session>& session) {
  const std::lock_guard lock(state().mutex);
  if (std::ranges::find(state().sessions, session) == state().sessions.end()) return false;
  const auto cut_short = [&, now = Clock::now()](const OpenRange& range) {
    session->add_on_host(range.kind, range.name, range.thread, range.start, now);
  };
  for (const auto& [key, stack] : state().stacks) std::ranges::for_each(stack, cut_short);
  for (const auto& [number, range] : state().free_ranges) cut_short(range);
  session->close(++session_era);
  --open_sessions;
  return true;
}

Profile finish(const std::shared_ptr<Session>& session) {
  const std::lock_guard lock(state().mutex);
  std::erase(state().sessions, session);
  return session->finish(state().thread_names);
}

/// The wait is bounded, since a kernel may be waiting for the very thread that exits. False if work is left.
bool collect_at_exit(const std::vector<Device>& devices) {
  using namespace std::chrono_literals;
  const auto has_ended = [](Device device) { return server_of(device).collect_timings().empty(); };
  for (const auto deadline = Clock::now() + 1s; Clock::now() < deadline; std::this_thread::sleep_for(100us))
    if (std::ranges::count_if(devices, has_ended) == std::ssize(devices)) return true;
  return false;
}

std::string write_timeline(const Profile& profile) try {
  std::string name = *settings()->profile;
  if (const std::size_t mark = name.find("%p"); mark != name.npos) name.replace(mark, 2, std::to_string(getpid()));
  os::write_file(state().folder / name, profile.timeline());
  return formatted("the timeline is in {}; Perfetto opens it", name);
} catch (const std::system_error& error) {
  return formatted("the timeline is lost: {}; give HEDDLE_PROFILE a path that you can write to", error.what());
}

void report_whole_run() {
  std::unique_lock lock(state().mutex);
  const std::shared_ptr<Session> session = std::move(state().whole_run);
  const std::vector<Device> devices = state().devices;
  lock.unlock();
  if (!session || !close(session)) return;
  const bool is_complete = collect_at_exit(devices);
  const Profile profile = finish(session);
  std::fflush(stdout);  // The table comes after the program's own output.
  const std::string report =
      formatted("heddle: {}{}heddle: {}\n", profile.table(),
                is_complete ? "" : "heddle: work that was unfinished at exit is left out\n", write_timeline(profile));
  std::fputs(report.c_str(), stderr);
}

ProfileError as_profile_error(const Error& error) {
  if (const auto* fault = error.find<KernelFault>()) return *fault;
  if (const auto* launch = error.find<LaunchError>()) return *launch;
  if (const auto* io = error.find<IoError>()) return LaunchError(*io);
  return ProfileError::Unknown{error.message(), Backtrace::capture()};
}

}  // namespace

void start_profiling_if_asked() {
  made_once([] {
    State& shared = state();
    // A set-user-ID program must not write where its caller says.
    if (!settings() || !settings()->profile || getauxval(AT_SECURE)) return false;
    std::error_code left_empty;
    shared.folder = std::filesystem::current_path(left_empty);
    shared.whole_run = open(std::nullopt);
    pin_library_of(reinterpret_cast<const void*>(report_whole_run));
    return std::atexit(report_whole_run) == 0;
  });
}

void profile_at_exit(Device device) {
  if (!settings()->profile) return;
  std::atexit(report_whole_run);  // The handler that was added last runs first.
  const std::lock_guard lock(state().mutex);
  state().devices.push_back(device);
}

const std::string* lasting(std::string_view text) {
  const std::lock_guard lock(state().mutex);
  return &*state().lasting_texts.emplace(text).first;
}

void add_timings(Device device, unsigned stream, const std::string& stream_name, std::span<const Timing> timings) {
  const std::lock_guard lock(state().mutex);
  for (const auto& session : state().sessions) session->add(device, stream, stream_name, timings);
}

bool keeps_ranges() {
  start_profiling_if_asked();
  return is_profiling() || pushed_ranges != 0;
}

int push_range(const void* domain, std::string name) {
  const std::lock_guard lock(state().mutex);
  std::vector<OpenRange>& stack = state().stacks[{thread_id(), domain}];
  stack.push_back({std::move(name)});
  ++pushed_ranges;
  return static_cast<int>(stack.size()) - 1;
}

int pop_range(const void* domain) {
  const Clock::time_point end = Clock::now();
  const std::lock_guard lock(state().mutex);
  const auto found = state().stacks.find({thread_id(), domain});
  if (pushed_ranges == 0 || found == state().stacks.end()) return -1;
  std::vector<OpenRange>& stack = found->second;
  state().add(stack.back(), end);
  stack.pop_back();
  --pushed_ranges;
  const auto depth = static_cast<int>(stack.size());
  if (depth == 0) state().stacks.erase(found);
  return depth;
}

std::uint64_t start_range(std::string name) {
  const std::lock_guard lock(state().mutex);
  state().free_ranges.emplace(++state().last_free_range, OpenRange{std::move(name), Kind::FreeRange});
  return state().last_free_range;
}

void end_range(std::uint64_t range) {
  const Clock::time_point end = Clock::now();
  const std::lock_guard lock(state().mutex);
  if (const auto ended = state().free_ranges.extract(range)) state().add(ended.mapped(), end);
}

void add_mark(std::string name) {
  const OpenRange mark{std::move(name), Kind::Mark};
  const std::lock_guard lock(state().mutex);
  state().add(mark, mark.start);
}

void name_thread(unsigned thread, std::string name) {
  const std::lock_guard lock(state().mutex);
  state().thread_names[thread] = std::move(name);
}

}  // namespace runtime

Profiler::Profiler(Device device) : device_(device), session_(runtime::open(device)) {}

Profiler::~Profiler() {
  if (runtime::close(session_)) runtime::finish(session_);
}

Result<Profile, ProfileError> Profiler::stop() {
  const std::shared_ptr<runtime::Session> session = std::move(session_);
  if (!runtime::close(session)) return ProfileError::NotRegistered{};
  runtime::Server& server = runtime::server_of(device_);
  const Result<> outcome = server.wait(server.collect_timings());
  server.collect_timings();
  Profile profile = runtime::finish(session);
  if (!outcome) return runtime::as_profile_error(outcome.error());
  return profile;
}

Result<Profile, ProfileError> profile(Device device, const std::function<LaunchResult<>()>& queue_work) try {
  Profiler profiler(device);
  if (const LaunchResult<> queued = queue_work(); !queued) return runtime::as_profile_error(queued.error());
  return profiler.stop();
} catch (const Exception& exception) {
  return runtime::as_profile_error(exception.error());
} catch (const std::exception& exception) {
  return ProfileError::Unknown{formatted("the profiled function threw an exception: {}", exception.what()),
                               Backtrace::capture()};
}

}  // namespace heddle
