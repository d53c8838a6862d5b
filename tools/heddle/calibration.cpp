// `heddle calibrate`, and the doctor's line about it.
#include <fmt/format.h>
#include <unistd.h>

#include "core/cache/disk_cache.hpp"
#include "linalg/calibrate.hpp"
#include "linalg/dispatch.hpp"
#include "reports.hpp"

namespace heddle::tool {
namespace {

using Json = nlohmann::ordered_json;

/// On a terminal, one line that is written over. Elsewhere, a line for each step.
void show_progress(const std::string& step, int done, int all) {
  const std::string line = fmt::format("[{}/{}] {}", done + 1, all, step);
  std::fputs((isatty(STDERR_FILENO) ? "\r\x1b[K" + line : line + "\n").c_str(), stderr);
}

Json add_profile(Report& report, const std::string& name, const linalg::Profile& profile) {
  const auto [in_float, in_double] = profile.flops_per_second;
  report.text +=
      fmt::format("{}\n   latency {:.3g} us, bandwidth {:.1f} GB/s, {:.0f} GFLOPS in float64 and {:.0f} in float32",
                  name, profile.latency_seconds * 1e6, profile.bytes_per_second / 1e9, in_double / 1e9, in_float / 1e9);
  report.text +=
      profile.start_up_seconds == 0 ? "\n" : fmt::format(", start-up {:.0f} ms\n", profile.start_up_seconds * 1e3);
  return {{"name", name},
          {"start_up_seconds", profile.start_up_seconds},
          {"latency_seconds", profile.latency_seconds},
          {"bytes_per_second", profile.bytes_per_second},
          {"float64_flops_per_second", in_double},
          {"float32_flops_per_second", in_float}};
}

Json add_crossovers(Report& report, const linalg::Profile& cpu, const linalg::Profile& gpu) {
  Json crossovers;
  const auto add_line = [&](std::string_view name, std::string_view in_double, std::string_view in_float) {
    report.text += fmt::format("   {:<30} {:>10} {:>10}\n", name, in_double, in_float);
  };
  add_line("Faster than the CPU from n =", "float64", "float32");
  for (const linalg::Family& family : linalg::families()) {
    const auto from = [&](std::size_t element_bytes) {
      const std::optional<linalg::Index> size = linalg::crossover(cpu, gpu, family, element_bytes);
      return size ? Json(*size) : Json();
    };
    const auto text = [](const Json& size) { return size.is_null() ? "never" : size.dump(); };
    const Json in_double = from(sizeof(double)), in_float = from(sizeof(float));
    crossovers.push_back({{"operation", family.name}, {"float64", in_double}, {"float32", in_float}});
    add_line(family.name, text(in_double), text(in_float));
  }
  return crossovers;
}

}  // namespace

Report calibrate() {
  const auto end_progress = [](void*) { std::fputs(isatty(STDERR_FILENO) ? "\r\x1b[K" : "", stderr); };
  std::shared_ptr<void> progress(nullptr, end_progress);
  const linalg::Calibration calibration = linalg::calibrate(show_progress);
  progress = nullptr;

  Report report;
  report.json["cpu"] = add_profile(report, fmt::format("CPU, on {} threads", cpu::blas_threads()), calibration.cpu);
  report.json["gpus"] = Json::array();
  for (const Device gpu : linalg::gpus()) {
    const linalg::Profile& profile = calibration.gpus[gpu.index()];
    Json figures = add_profile(report, fmt::format("GPU {}: {}", gpu.index(), gpu.properties().name), profile);
    figures["crossovers"] = add_crossovers(report, calibration.cpu, profile);
    report.json["gpus"].push_back(figures);
  }
  if (calibration.gpus.empty())
    report.text += "There is no GPU to use, and so no crossover: everything runs on the CPU.\n";
  report.json["stored"] = report.healthy = linalg::stored_calibration().has_value();
  if (!report.healthy) report.text += "The figures could not be stored; see 'heddle cache'.\n";
  return report;
}

backend::Finding check_calibration() try {
  if (linalg::gpus().empty()) return {"dispatch", false, "linear algebra runs on the CPU, so it needs no calibration"};
  if (linalg::stored_calibration()) return {"dispatch", false, "linear algebra is calibrated for these devices"};
  return {"dispatch", false,
          "linear algebra is not calibrated yet; a program does that after seconds of large work, or run 'heddle "
          "calibrate'"};
} catch (const Exception& exception) {
  return {"dispatch", true, exception.what()};
}

}  // namespace heddle::tool
