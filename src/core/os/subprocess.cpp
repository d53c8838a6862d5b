#include "core/os/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <system_error>

#include "core/os/files.hpp"

namespace heddle::os {
namespace {

std::vector<char*> to_argv(const Command& command) {
  std::vector<char*> argv;
  argv.reserve(command.size() + 1);
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);
  return argv;
}

pid_t spawn(const Command& command, const std::filesystem::path& directory, const File& output, const File& errors) {
  const std::vector<char*> argv = to_argv(command);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!directory.empty()) posix_spawn_file_actions_addchdir_np(&actions, directory.c_str());

  // The child must not inherit the signals that this thread blocks, or Ctrl-C would miss it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run '" + command[0] + "'");
  return child;
}

}  // namespace

Finished run(const Command& command, const std::filesystem::path& directory) {
  // Files, unlike pipes, never fill up, so nothing has to read them while the child runs.
  const File output = File::in_memory("output"), errors = File::in_memory("errors");
  const pid_t child = spawn(command, directory, output, errors);
  int status = 0;
  // In a program that ignores SIGCHLD, or reaps every child itself, the status is lost: only the output tells.
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 && errno != ECHILD) {
    throw_last_error("cannot wait for '" + command[0] + "'");
  }
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), output.read(), errors.read()};
}

void become(int descriptor, const Command& command) {
  fexecve(descriptor, to_argv(command).data(), environ);
  throw_last_error("cannot run '" + command[0] + "'");
}

}  // namespace heddle::os
