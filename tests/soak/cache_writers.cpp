// Episodes that kill a process while it writes what others read, and then read it.
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <heddle/compile.hpp>

#include "core/cache/disk_cache.hpp"
#include "core/os/files.hpp"
#include "episodes.hpp"
#include "refusals.hpp"

namespace heddle::soak {
namespace {

namespace fs = std::filesystem;

bool was_killed(int status) { return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL; }

void die_writing_in(const fs::path& place, const std::function<void()>& work) {
  const int status = status_of_child([&] {
    die_while_writing_in(place.c_str());
    work();
  });
  expect(was_killed(status), "a child that should have died writing ended with the status " + std::to_string(status));
  count("writers killed in mid-write");
}

std::ptrdiff_t files_in(const fs::path& place) { return std::distance(fs::directory_iterator(place), {}); }

}  // namespace

void kill_cache_writer(Dice& dice) {
  const fs::path cache = cache::DiskCache::open_default()->path(), exported = tuning_file().parent_path();
  // Nothing has met these before, so they are sure to be written.
  const int fresh = 2 + dice.below(1 << 30);
  if (dice.below(16) == 0) {
    die_writing_in(cache, [&] { run_compiled(fresh); });
    return run_compiled(fresh);
  }
  die_writing_in(dice.below(2) ? cache : exported, [&] { run_tuned(dice, fresh); });
  run_tuned(dice, fresh);
  expect(files_in(exported) == 1, "a killed writer's draft was left beside the exported results");
  if (dice.below(4) == 0) fs::remove(tuning_file());
}

void kill_compiler(Dice& dice) {
  const fs::path place = folder() / "killed", tool = fs::path(compiler_path()).replace_filename("heddle");
  const std::string value = std::to_string(dice.below(100));
  fs::create_directory(place);
  os::write_file(place / "exit.cu", "__managed__ int value; __global__ void set() { value = " + value +
                                        "; } int main() { set<<<1, 1>>>(); cudaDeviceSynchronize(); return value; }");
  const auto become_tool = [&] {
    setenv("HEDDLE_CACHE_DIR", place.c_str(), 1);
    setenv("TMPDIR", place.c_str(), 1);
    execl(tool.c_str(), "heddle", "run", (place / "exit.cu").c_str(), nullptr);
    os::throw_last_error("cannot run " + tool.string());
  };

  // The build writes two precompiled headers and then the program. Its processes are killed as one of them begins.
  const int status = status_of_child([&] {
    const int changes = inotify_init1(IN_CLOEXEC);
    expect(inotify_add_watch(changes, cache::DiskCache::open(place)->path().c_str(), IN_CREATE) >= 0, "cannot watch");
    setpgid(0, 0);
    if (fork() == 0) become_tool();
    alignas(inotify_event) char event[sizeof(inotify_event) + 64];  // There is room for only one.
    for (int files = 1 + dice.below(3); files > 0; --files) expect(read(changes, event, sizeof event) > 0, "no event");
    kill(0, SIGKILL);
  });
  expect(was_killed(status), "the build was not killed");
  count("builds killed as they wrote the cache");

  const int result = status_of_child(become_tool);
  expect(WIFEXITED(result) && std::to_string(WEXITSTATUS(result)) == value, "a build after a killed one is wrong");
  fs::remove_all(place);
}

}  // namespace heddle::soak
