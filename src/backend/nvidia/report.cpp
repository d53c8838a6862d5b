#include "backend/nvidia/report.hpp"

#include "backend/nvidia/gpu_backend.hpp"
#include "core/format.hpp"
#include "core/os/nvidia_files.hpp"

namespace heddle::nvidia {

std::vector<backend::Finding> report() {
  const auto& [driver, attempts] = process_driver();
  std::vector<backend::Finding> findings;
  if (attempts.empty()) findings.push_back({"driver", false, driver.error().message()});
  for (const auto& [candidate, failure] : attempts) {
    findings.push_back({"driver", failure && !means_no_gpu(*failure),
                        failure ? formatted("tried {}: {}", candidate, failure->message())
                                : formatted("tried {}: loaded {}, for CUDA {}", candidate, (*driver)->library.path(),
                                            (*driver)->version_text())});
  }
  if (!driver) return findings;

  const auto libdevice = os::find_libdevice(), ptxas = os::find_ptxas();
  findings.push_back({"libdevice", !libdevice,
                      libdevice ? libdevice->string()
                                : formatted("not found, so kernels that call math functions get no GPU code; {}",
                                            os::kHowToGetLibdevice)});
  findings.push_back(
      {"ptxas", false, ptxas ? ptxas->string() : "not found, so the driver compiles each program at its first run"});
  return findings;
}

}  // namespace heddle::nvidia
