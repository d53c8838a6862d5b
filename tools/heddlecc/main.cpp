// heddlecc: the compiler driver, which takes nvcc's command line.
#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <thread>

#include "compiler/frontend/command_line.hpp"
#include "compiler/frontend/driver.hpp"
#include "compiler/frontend/mpi_wrapper.hpp"
#include "compiler/frontend/words.hpp"
#include "core/os/files.hpp"

namespace {

using namespace heddle;
using namespace heddle::frontend;

constexpr std::string_view kHelp = R"(Usage: heddlecc [flags] FILE...

Compiles and links CUDA C++ for the CPU and NVIDIA GPUs. Files may be .cu, .cpp, .c, .o, .a or .so.
It takes nvcc's flags, among them:

  -o FILE  -c  -E  -lib  -shared  -run  -x cu       what to make
  -ptx  -cubin  -fatbin                             GPU code alone, for NVIDIA's driver API
  -dc  -rdc=true  -dlink                            device code that is linked across files
  -I DIR  -D NAME=VALUE  -U NAME  -std=c++NN        how to read the source
  -O LEVEL  -g  -Xcompiler FLAGS                    host code
  --fmad=false  -lineinfo  -G                       kernels, which are optimised unless -G builds them for gdb
  -arch=sm_NN  -gencode SPEC  -Xptxas FLAGS         GPU code (default: PTX for sm_80 and later)
  -L DIR  -l NAME  -Xlinker FLAGS                   linking
  -ccbin mpicxx                                     MPI's headers and libraries
  -M  -MM  -MD  -MMD  -MF FILE  -MT TARGET  -MP     dependency files
  --options-file FILE  @FILE                        more flags
  -v                                                show each command

And its own:

  --cpu=portable|native|avx512|avx2|baseline        instruction sets for kernels (default: portable, all of them)
  --cpu-mode=auto|threads                           'threads' runs each kernel one thread at a time
  --check[=memory]                                  find the program's mistakes as it runs, on the CPU
  --cpu-report                                      say how each kernel was compiled, and what slows it
  --cpu-dump=DIR                                    write the IR after each step
  --gpu=auto|none  --gpu-dump=DIR                   leave out GPU code, or write its PTX and cubins
)";

Words words_in(const char* variable) {
  const char* text = std::getenv(variable);
  return split_words(text ? text : "");
}

/// A temporary folder that also goes when the user interrupts the build. Create it before any other thread.
class Scratch {
 public:
  Scratch() {
    sigemptyset(&signals_);
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action;
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&signals_, signal);
    }
    sigaddset(&signals_, kFinished);
    pthread_sigmask(SIG_BLOCK, &signals_, &previous_);
    watcher_ = std::thread([this] {
      int signal = 0;
      sigwait(&signals_, &signal);
      if (signal == kFinished) return;
      directory_.remove();
      pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
      std::raise(signal);
    });
  }
  ~Scratch() {
    pthread_kill(watcher_.native_handle(), kFinished);
    watcher_.join();
    directory_.remove();
    pthread_sigmask(SIG_SETMASK, &previous_, nullptr);
  }

  const std::filesystem::path& path() const { return directory_.path(); }

 private:
  static constexpr int kFinished = SIGUSR1;

  os::TemporaryDirectory directory_;
  sigset_t signals_{}, previous_{};
  std::thread watcher_;
};

int run(const Options& options, const Toolchain& toolchain) {
  if (options.goal == Goal::Help) {
    fmt::print("{}", kHelp);
    return EXIT_SUCCESS;
  }
  if (options.goal == Goal::Version) {
    // Build scripts search this for nvcc's name and release.
    fmt::print(
        "heddlecc {0}\nCompatible with nvcc: NVIDIA (R) Cuda compiler driver\n"
        "Cuda compilation tools, release {1}.{2}, V{1}.{2}.0\n",
        HEDDLE_VERSION, kCudaMajor, kCudaMinor);
    return EXIT_SUCCESS;
  }
  for (const std::string& warning : options.warnings) fmt::print(stderr, "heddlecc: warning: {}\n", warning);

  if (!build(options, toolchain, Scratch().path())) return EXIT_FAILURE;
  if (std::fflush(stdout) != 0) os::throw_last_error("cannot write the output");
  if (!options.run) return EXIT_SUCCESS;

  os::Command program = {linked_output(options)};
  append(program, options.run_arguments);
  os::become(os::File::open(program[0], O_RDONLY).descriptor(), program);
}

}  // namespace

int main(int argc, char** argv) {
  // A parent that ignores SIGCHLD would otherwise cost us the exit status of each step.
  std::signal(SIGCHLD, SIG_DFL);
  try {
    Words arguments = words_in("NVCC_PREPEND_FLAGS");
    append(arguments, {argv + 1, argv + argc});
    append(arguments, words_in("NVCC_APPEND_FLAGS"));
    const Toolchain toolchain{HEDDLE_CLANG, os::executable_path().parent_path().parent_path()};
    // CMake asks for this with a command line that is otherwise wrong.
    if (std::ranges::count(arguments, "-v") > 0) fmt::print(stderr, "{}", toolchain.describe_toolkit());
    return run(with_mpi(parse_command_line(arguments)), toolchain);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "heddlecc: error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}
