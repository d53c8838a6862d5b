#include "compiler/frontend/driver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <llvm/Support/ThreadPool.h>

#include <future>

#include "compiler/frontend/steps.hpp"
#include "core/os/files.hpp"

namespace heddle::frontend {

Outcome Build::run(const os::Command& command) const {
  Outcome outcome;
  if (options.verbose) {
    std::string line = "#$";
    for (const std::string& word : command) line += ' ' + quote(word);
    print(stderr, line + '\n');
  }
  os::Finished finished = os::run(command);
  outcome.succeeded = finished.status == 0;
  outcome.output = std::move(finished.output);
  outcome.messages = std::move(finished.errors);
  if (!outcome.succeeded && outcome.messages.empty()) {
    outcome.messages = fmt::format("heddlecc: error: {} ended with status {}\n", command[0], finished.status);
  }
  return outcome;
}

bool build(const Options& options, const Toolchain& toolchain, const std::filesystem::path& scratch) {
  const Build build{options, toolchain, scratch};
  std::vector<std::future<Outcome>> outcomes;
  llvm::DefaultThreadPool pool;
  for (std::size_t index = 0; index < options.inputs.size(); ++index) {
    // A packaged task carries an exception back to this thread, which LLVM's pool alone would not.
    auto task = std::make_shared<std::packaged_task<Outcome()>>([&build, index] { return translate(build, index); });
    outcomes.push_back(task->get_future());
    pool.async([task] { (*task)(); });
  }

  Outcome all;
  for (std::future<Outcome>& future : outcomes) {
    Outcome outcome = future.get();
    print(stderr, outcome.messages);
    all.succeeded &= outcome.succeeded;
    all.output += outcome.output;
    append(all.objects, outcome.objects);
    all.inputs.merge(std::move(outcome.inputs));
  }
  if (!all.succeeded) return false;
  if (options.goal > Goal::Objects) return link(build, all);
  if (options.goal < Goal::Objects && !options.output.empty() && !all.output.empty()) {
    os::write_file(options.output, all.output);
  } else {
    print(stdout, all.output);
  }
  return true;
}

}  // namespace heddle::frontend
