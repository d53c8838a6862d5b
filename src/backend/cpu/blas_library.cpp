#include "backend/cpu/blas_library.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstring>
#include <future>
#include <random>

#include "backend/cpu/parallel.hpp"
#include "core/background_thread.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "core/os/home.hpp"
#include "core/os/nvidia_files.hpp"
#include "core/os/private_library.hpp"

namespace heddle::cpu {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRemedy =
    "install the package heddle-dev, run scripts/install-openblas, or set HEDDLE_BLAS to the file of a current "
    "OpenBLAS";

/// Threads that `action` starts inherit a mask that keeps the program's signals from them.
void on_background_thread(const std::function<void()>& action) {
  const auto task = std::make_shared<std::packaged_task<void()>>(action);
  std::future<void> done = task->get_future();
  if (!start_background_thread("heddle-blas", [task] { (*task)(); })) (*task)();
  done.get();
}

/// As it loads, OpenBLAS starts a thread for each core that it can see, whatever the quota. So it is shown only one.
void* load_on_one_core(const std::string& file) {
  cpu_set_t allowed, one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  const bool narrowed =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 && sched_setaffinity(0, sizeof one, &one) == 0;
  const std::shared_ptr<void> restore(nullptr, [&](void*) {
    if (narrowed) sched_setaffinity(0, sizeof allowed, &allowed);
  });
  return os::load_private_copy(file);
}

/// Small integers keep every sum exact. Each result is checked through its product with a vector, which costs n², not
/// n³.
template <class T>
void check_arithmetic(const BlasLibrary& blas, int n) {
  using Array = std::vector<T>;
  std::minstd_rand random(n);  // NOLINT(bugprone-random-generator-seed): every run should check the same.
  const auto draw = [&](int count) {
    Array drawn(count);
    for (T& element : drawn) element = static_cast<T>(static_cast<int>(random() % 3) - 1);
    return drawn;
  };
  const auto times = [n](const Array& matrix, char op, const Array& vector) {
    Array product(n);
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < n; ++i) product[op == 'N' ? i : j] += matrix[i + j * n] * vector[op == 'N' ? j : i];
    return product;
  };
  const auto expect = [](bool right, const char* routine) {
    if (!right)
      throw std::runtime_error(formatted("its {}{} gives a wrong result", sizeof(T) == 4 ? 's' : 'd', routine));
  };
  const Array a = draw(n * n), b = draw(n * n), v = draw(n);
  Array c(n * n), y(n), lower = a;
  for (int j = 0; j < n; ++j) std::fill_n(&lower[j * n], j, 0)[0] = 1;
  for (const char op : {'N', 'T'}) {
    const char other = op == 'N' ? 'T' : 'N';
    blas.call<T>(Routine::gemm, op, 'N', n, n, n, T(1), a.data(), n, b.data(), n, T(0), c.data(), n);
    expect(times(c, 'N', v) == times(a, op, times(b, 'N', v)), "gemm");
    blas.call<T>(Routine::gemv, op, n, n, T(1), a.data(), n, v.data(), 1, T(0), y.data(), 1);
    expect(y == times(a, op, v), "gemv");
    c = b;
    blas.call<T>(Routine::trmm, 'L', 'L', op, 'N', n, n, T(1), lower.data(), n, c.data(), n);
    expect(times(c, 'N', v) == times(lower, op, times(b, 'N', v)), "trmm");
    blas.call<T>(Routine::syrk, 'L', op, n, n, T(1), a.data(), n, T(0), c.data(), n);
    for (int j = 0; j < n; ++j)
      for (int i = 0; i < j; ++i) c[i + j * n] = c[j + i * n];
    expect(times(c, 'N', v) == times(a, op, times(a, other, v)), "syrk");
  }
}

std::vector<std::string> candidates() {
  const std::vector<fs::path> chosen = os::paths_in_variable("HEDDLE_BLAS");
  if (!chosen.empty()) return {chosen.begin(), chosen.end()};
  std::vector<fs::path> folders = os::paths_in_variable("LD_LIBRARY_PATH");
  for (const fs::path& prefix : os::paths_in_variable("CONDA_PREFIX")) folders.push_back(prefix / "lib");
  folders.insert(folders.end(), {"/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/usr/lib/aarch64-linux-gnu",
                                 "/usr/lib64", "/usr/lib"});
  std::vector<std::string> files;
  if (const auto own = os::find_in_home("openblas/libscipy_openblas.so")) files.push_back(*own);
  for (const char* name : {"libscipy_openblas.so", "libopenblasp.so.0", "libopenblas.so.0", "liblapack.so.3"})
    for (const fs::path& folder : folders) files.push_back(folder / name);
  std::erase_if(files, [](const std::string& file) { return access(file.c_str(), F_OK) != 0; });
  return files;
}

struct Search {
  Search() {
    for (const std::string& file : candidates()) {
      try {
        library.emplace(file, 1);
        break;
      } catch (const std::runtime_error& error) {
        // A passing shortage says nothing of the library, so the next call searches again.
        const auto* refusal = dynamic_cast<const std::system_error*>(&error);
        if (refusal && refusal->code() == std::errc::not_enough_memory) throw std::bad_alloc();
        refusals.push_back(formatted("{}: {}", file, error.what()));
      }
    }
    if (library && !refusals.empty())
      log(LogLevel::Notice, formatted("using {} for linear algebra, and not {}", library->file(), refusals.front()));
  }

  LinalgError failure() const {
    return LinalgError::BlasUnavailable{formatted(
        "linear algebra needs BLAS and LAPACK, but {}; {}",
        refusals.empty() ? "none is installed" : "cannot use " + joined(refusals, "; ", std::identity()), kRemedy)};
  }

  std::optional<BlasLibrary> library;
  std::vector<std::string> refusals;
};

const Search& search() {
  return made_once([] { return Search(); });
}

}  // namespace

BlasLibrary::BlasLibrary(std::string file, int threads) : file_(std::move(file)) {
  on_background_thread([&] {
    void* const handle = load_on_one_core(file_);
    const std::string prefix = dlsym(handle, "scipy_dgemm_") ? "scipy_" : "";
    const auto find = [&](const std::string& name) {
      void* const address = dlsym(handle, (prefix + name).c_str());
      if (!address) throw std::runtime_error("it has no function " + name);
      return address;
    };
#define HEDDLE_FIND(name) {find("s" #name "_"), find("d" #name "_")},
    routines_ = {{HEDDLE_BLAS_ROUTINES(HEDDLE_FIND)}};
#undef HEDDLE_FIND
    if (!os::defines(handle, (prefix + "openblas_get_config").c_str())) return;

    const std::string config = reinterpret_cast<char* (*)()>(find("openblas_get_config"))();
    if (config.find("USE64BITINT") != config.npos) throw std::runtime_error("it has 64-bit integers, not 32-bit");
    const std::size_t space = config.find(' ');
    version_ = config.substr(space + 1, config.find(' ', space + 1) - space - 1);
    kernel_ = reinterpret_cast<char* (*)()>(find("openblas_get_corename"))();
    // The other kinds have no threads, or OpenMP's, whose settings belong to the program.
    constexpr int kOwnThreads = 1;
    obeys_threads_ = reinterpret_cast<int (*)()>(find("openblas_get_parallel"))() == kOwnThreads;
    if (obeys_threads_) reinterpret_cast<void (*)(int)>(find("openblas_set_num_threads"))(threads);
  });

  // These kernels go wrong in old versions only for some large shapes, which no quick check is sure to meet.
  if (!is_current() && (kernel_ == "Cooperlake" || kernel_ == "SapphireRapids")) {
    throw std::runtime_error(
        formatted("the {} kernel of OpenBLAS {} is not to be trusted, unless OPENBLAS_CORETYPE "
                  "names another, such as SkylakeX",
                  kernel_, version_));
  }
  // Beyond the sizes that have kernels of their own, and for an old version beyond one block too.
  const int order = is_current() || version_.empty() ? 101 : 421;
  check_arithmetic<float>(*this, order);
  check_arithmetic<double>(*this, order);
}

bool BlasLibrary::is_current() const { return strverscmp(version_.c_str(), "0.3.27") >= 0; }

int BlasLibrary::workspace_size(double wanted) {
  const double size = std::ceil(wanted * (1 + 1e-6)) + 1;
  if (size > INT_MAX)
    throw Exception(LinalgError::InvalidOperand{"the matrix is too large for LAPACK's 32-bit workspace"});
  return static_cast<int>(size);
}

const BlasLibrary& serial_blas() {
  const Search& found = search();
  if (!found.library) throw Exception(found.failure());
  return *found.library;
}

const BlasLibrary& blas_for(double flops) {
  // Its threads go on spinning for about 0.1 s after each call, so small work is kept from them.
  constexpr double kLeastFlops = 1e6;
  const BlasLibrary& serial = serial_blas();
  if (flops < kLeastFlops || threads_for(flops) == 1 || !serial.obeys_threads()) return serial;
  return *made_once([&]() -> const BlasLibrary* {
    try {
      return new BlasLibrary(serial.file(), blas_threads());
    } catch (const std::runtime_error& error) {
      log(LogLevel::Notice, formatted("factorisations get one thread, since {}: {}", serial.file(), error.what()));
      return &serial;
    }
  });
}

std::vector<backend::Finding> report_on_blas() {
  const Search& found = search();
  if (!found.library) return {{"blas", true, found.failure().message()}};
  std::vector<backend::Finding> findings;
  findings.reserve(found.refusals.size() + 1);
  for (const std::string& refusal : found.refusals) findings.push_back({"blas", true, "passed over " + refusal});
  const BlasLibrary& blas = *found.library;
  std::string detail = blas.version().empty()
                           ? formatted("{}: not OpenBLAS, so it may be slow", blas.file())
                           : formatted("{}: OpenBLAS {}{} with its {} kernel", blas.file(), blas.version(),
                                       blas.is_current() ? "" : ", which is old and may be slow,", blas.kernel());
  detail += formatted(", on {} {}", blas_threads(), blas_threads() == 1 ? "thread" : "threads");
  if (!blas.obeys_threads()) detail += " and any of its own";
  if (const char* forced = std::getenv("OPENBLAS_CORETYPE")) detail += formatted("; OPENBLAS_CORETYPE is {}", forced);
  const bool is_best = blas.is_current() && blas.obeys_threads();
  findings.push_back({"blas", !is_best, formatted("{}; {}", detail, is_best ? "test products are right" : kRemedy)});
  return findings;
}

}  // namespace heddle::cpu
