#include "under_gdb.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace heddle::tool {

void become_gdb(const os::File& file, const os::Command& command) {
  // The file has no name but this one, which lasts because gdb keeps this process's id and descriptor.
  fcntl(file.descriptor(), F_SETFD, 0);
  const std::string path = "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(file.descriptor());
  os::Command gdb = {"gdb", "--quiet", "--args", path};
  gdb.insert(gdb.end(), command.begin() + 1, command.end());
  std::vector<char*> words;
  for (std::string& word : gdb) words.push_back(word.data());
  words.push_back(nullptr);
  execvp(words[0], words.data());
  os::throw_last_error("--gdb cannot start gdb; install the package gdb");
}

}  // namespace heddle::tool
