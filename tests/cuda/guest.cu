// Uses the device before, in and after `main`, and prints each piece of the process's state that this changed.
#include <fcntl.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cfenv>
#include <clocale>
#include <csignal>
#include <exception>
#include <map>
#include <string>

namespace {

__managed__ int launches = 100;
__global__ void count() { ++launches; }

void use_device(const char* when) {
  count<<<1, 1>>>();
  cudaLaunchHostFunc(nullptr, [](void*) { ++launches; }, nullptr);
  const cudaError_t status = cudaDeviceSynchronize();
  printf("%s: %s %d\n", when, cudaGetErrorName(status), launches);
}

std::map<std::string, std::string> state_of_process() {
  std::map<std::string, std::string> state;
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, nullptr, &blocked);
  for (int signal = 1; signal < 32; ++signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    const bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
    if (!is_fault) state["handlers"] += std::to_string(reinterpret_cast<long>(action.sa_handler));
    state["signal mask"] += std::to_string(sigismember(&blocked, signal));
  }
  for (char** variable = environ; *variable; ++variable) state["environment"] += *variable;
  for (int descriptor = 0; descriptor < 64; ++descriptor)
    if (fcntl(descriptor, F_GETFD) == 0) state["descriptors that a child inherits"] += std::to_string(descriptor);
  for (int resource = 0; resource < RLIM_NLIMITS; ++resource) {
    rlimit limit{};
    getrlimit(static_cast<__rlimit_resource>(resource), &limit);
    state["limits"] += std::to_string(limit.rlim_cur);
  }
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  state["affinity"] = std::to_string(CPU_COUNT(&cores));
  state["priority"] = std::to_string(getpriority(PRIO_PROCESS, 0));
  state["rounding"] = std::to_string(std::fegetround());
  state["locale"] = std::setlocale(LC_ALL, nullptr);
  state["terminate"] = std::to_string(reinterpret_cast<long>(std::get_terminate()));
  std::srand(1);
  return state;
}

struct AroundMain {
  AroundMain() {
    std::fesetround(FE_UPWARD);
    std::srand(1);
    const int next_random = std::rand();
    const std::map<std::string, std::string> before = state_of_process();
    use_device("before");
    if (std::rand() != next_random) printf("changed rand\n");
    for (const auto& [name, value] : state_of_process())
      if (!before.contains(name) || before.at(name) != value) printf("changed %s\n", name.c_str());
  }
  ~AroundMain() { use_device("after"); }
} around_main;

}  // namespace

int main() { use_device("in"); }
