// heddle: runs CUDA programs, and tells what Heddle finds on this machine.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>
#include <exception>

#include "reports.hpp"
#include "run.hpp"

namespace {

using namespace heddle::tool;

int report_as_asked(int argc, char** argv) {
  CLI::App app("Runs CUDA programs, on a GPU or on the CPU.", "heddle");
  app.set_version_flag("--version", "heddle " HEDDLE_VERSION);
  app.require_subcommand(0, 1);

  std::vector<std::string> files;
  app.add_subcommand("run", "Compile a program through the cache, and run it")
      ->add_option("files", files,
                   "FILE.cu... [--check [--json[=FILE]]] [--profile[=FILE.json]] [--gdb] [heddlecc's flags] "
                   "[-- the program's arguments]")
      ->required();

  Report report;
  bool as_json = false, clear = false;
  std::string code;
  const auto add_report = [&](const char* name, const char* description, auto make) {
    CLI::App* command = app.add_subcommand(name, description)->callback([&report, make] { report = make(); });
    command->add_flag("--json", as_json, "Print JSON");
    return command;
  };
  add_report("devices", "List the devices and their limits", devices);
  add_report("doctor", "Check the settings, the cache, the device, the compiler and BLAS", doctor);
  add_report("calibrate", "Measure linear algebra on each device, and show where a GPU starts to win", calibrate);
  add_report("explain", "Say what an error code means", [&] { return explain(code); })
      ->add_option("code", code, "A number, or a name such as cudaErrorIllegalAddress")
      ->required();
  add_report("cache", "Show where the cache is and how full", [&] {
    return cache_status(clear);
  })->add_flag("--clear", clear, "Remove every entry first");

  CLI11_PARSE(app, argc, argv);
  if (app.get_subcommands().empty()) report.text = app.help();
  // A path need not be UTF-8, which JSON must be.
  if (as_json) report.text = report.json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
  std::fputs(report.text.c_str(), stdout);
  return report.healthy ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  // What follows `run` is the compiler's and the program's, and must reach them as it is.
  if (words.size() > 1 && words[0] == "run" && words[1] != "--help" && words[1] != "-h") {
    return run({words.begin() + 1, words.end()});
  }
  return report_as_asked(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "heddle: error: %s\n", error.what());
  return EXIT_FAILURE;
}
