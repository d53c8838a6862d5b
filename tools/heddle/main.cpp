// heddle: runs CUDA programs, and tells what Heddle finds on this machine.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "run.hpp"

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  // What follows `run` is the compiler's and the program's, and must reach them as it is.
  if (words.size() > 1 && words[0] == "run" && words[1] != "--help" && words[1] != "-h") {
    return heddle::tool::run({words.begin() + 1, words.end()});
  }

  CLI::App app("Runs CUDA programs on the CPU.", "heddle");
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION);
  app.require_subcommand(1);
  std::vector<std::string> files;
  app.add_subcommand("run", "Compile a program through the cache, and run it")
      ->add_option("files", files, "FILE.cu... [heddlecc's flags] [-- the program's arguments]")
      ->required();
  CLI11_PARSE(app, argc, argv);
  return EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle: error: %s\n", error.what());
  return EXIT_FAILURE;
}
