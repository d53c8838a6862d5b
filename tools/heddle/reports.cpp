#include "reports.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cstdlib>
#include <numeric>

#include "backend/cpu/blas_library.hpp"
#include "backend/nvidia/math_library.hpp"
#include "core/backend.hpp"
#include "core/cache/disk_cache.hpp"
#include "heddle/compile.hpp"
#include "heddle/heddle.hpp"
#include "linalg/dispatch.hpp"

namespace heddle::tool {
namespace {

using Json = nlohmann::ordered_json;

constexpr double kMebibyte = 1 << 20;

Json to_json(Extent size) { return {size.x, size.y, size.z}; }
std::string to_text(Extent size) { return fmt::format("{} x {} x {}", size.x, size.y, size.z); }

/// Takes a kernel all the way from source to result.
Result<> try_a_kernel(const Device& device) {
  const auto compiled = compile({.text = "__global__ void count(int* out) { out[threadIdx.x] = threadIdx.x; }"});
  if (!compiled) return compiled.error();
  try {
    std::vector<int> want(64);
    std::iota(want.begin(), want.end(), 0);
    const Stream stream = device.create_stream().value();
    const Buffer<int> out = stream.allocate<int>(want.size()).value();
    stream.launch(compiled->kernel("count").value(), {{1}, {64}}, out).value();
    if (stream.read(out).get().value() == want) return {};
    return LaunchError::Unknown{"a test kernel gave a wrong result; please report this", {}};
  } catch (const Exception& exception) {
    return exception.error();
  }
}

void add_finding(Report& report, const char* topic, const char* status, const std::string& detail) {
  report.json["checks"].push_back({{"topic", topic}, {"status", status}, {"detail", detail}});
  report.text += fmt::format("{:<8} {:<9} {}\n", status, topic, detail);
  report.healthy &= std::string_view(status) != "error";
}

void add_findings(Report& report, const std::vector<backend::Finding>& findings) {
  for (const auto& [topic, needs_attention, detail] : findings)
    add_finding(report, topic, needs_attention ? "warning" : "ok", detail);
}

void check_settings(Report& report) {
  std::vector<std::string> settings;
  for (char** variable = environ; *variable; ++variable) {
    if (std::string_view(*variable).starts_with("HEDDLE_")) settings.emplace_back(*variable);
  }
  add_finding(report, "settings", "ok",
              settings.empty() ? "no HEDDLE_ variable is set" : fmt::to_string(fmt::join(settings, ", ")));
}

std::optional<std::uint32_t> to_number(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x");
  text.remove_prefix(hexadecimal ? 2 : 0);
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number, hexadecimal ? 16 : 10);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::optional<CudaRtError> find_code(const std::string& code) {
  const std::optional<std::uint32_t> number = to_number(code);
  if (!number) return from_name(code);
  for (const std::optional<CudaRtError> error : {from_code(*number), from_driver_code(*number)}) {
    if (error != CudaRtError::Unknown || *number == static_cast<std::uint32_t>(CudaRtError::Unknown)) return error;
  }
  return std::nullopt;
}

}  // namespace

Report devices() {
  Report report;
  const DeviceChoice choice = Device::choose().value();
  for (const Device& device : Device::all().value()) {
    const DeviceProperties& facts = device.properties();
    const Limits& limits = facts.limits;
    const bool is_cpu = facts.kind == DeviceKind::Cpu;
    const std::string capability = fmt::format("{}.{}", facts.compute_major, facts.compute_minor);
    report.json["devices"].push_back({{"index", device.index()},
                                      {"kind", is_cpu ? "cpu" : "gpu"},
                                      {"name", facts.name},
                                      {"chosen", device == choice.device},
                                      {"instruction_set", facts.instruction_set},
                                      {"compute_capability", capability},
                                      {"multiprocessors", facts.multiprocessors},
                                      {"memory_bytes", facts.memory_bytes},
                                      {"max_threads_per_block", limits.max_threads_per_block},
                                      {"max_block", to_json(limits.max_block)},
                                      {"max_grid", to_json(limits.max_grid)},
                                      {"shared_bytes_per_block", limits.shared_bytes_per_block}});
    report.text += fmt::format(
        "{}: {}{}\n   {} {}, {}, {:.0f} MiB, compute capability {}\n"
        "   blocks of up to {} threads ({}) with {} KiB of shared memory, in grids of up to {}\n",
        device.index(), facts.name, device == choice.device ? " (chosen)" : "", facts.multiprocessors,
        is_cpu ? "threads" : "multiprocessors", facts.instruction_set, double(facts.memory_bytes) / kMebibyte,
        capability, limits.max_threads_per_block, to_text(limits.max_block), limits.shared_bytes_per_block / 1024,
        to_text(limits.max_grid));
  }
  report.json["reason"] = choice.reason;
  return report;
}

Report doctor() {
  Report report;
  check_settings(report);

  const Report cache = cache_status(false);
  add_finding(report, "cache", cache.healthy ? "ok" : "warning", cache.text.substr(0, cache.text.size() - 1));

  add_findings(report, backend::examine(settings().value_or(Settings())));

  if (const Result<DeviceChoice> choice = Device::choose()) {
    add_finding(report, "device", "ok", choice->device.properties().name + ": " + choice->reason);
    const Result<> tried = try_a_kernel(choice->device);
    add_finding(report, "compiler", tried ? "ok" : "error",
                compiler_path() + ": " + (tried ? "a test kernel gives the right result" : tried.error().message()));
    add_findings(report, cpu::report_on_blas());
    if (!linalg::gpus().empty()) add_findings(report, nvidia::report_on_math_libraries());
    add_findings(report, {check_calibration()});
  } else {
    add_finding(report, "device", "error", choice.error().message());
  }
  report.json["healthy"] = report.healthy;
  return report;
}

Report explain(const std::string& code) {
  if (to_number(code) == 0U || code == "cudaSuccess" || code == "CUDA_SUCCESS") {
    return {{{"code", 0}, {"runtime_name", "cudaSuccess"}, {"driver_name", "CUDA_SUCCESS"}, {"meaning", "no error"}},
            "0: cudaSuccess, CUDA_SUCCESS\nMeaning: no error\n"};
  }
  const std::optional<CudaRtError> error = find_code(code);
  if (!error) {
    throw std::invalid_argument(fmt::format(
        "'{}' is not an error code; give a number such as 700, or a name such as cudaErrorIllegalAddress", code));
  }
  const CudaRtErrorInfo& facts = info(*error);
  const auto number = static_cast<std::uint32_t>(*error);
  std::vector<std::string_view> names = {facts.name, facts.runtime_name, facts.driver_name};
  std::erase(names, "");
  return {{{"code", number},
           {"name", facts.name},
           {"runtime_name", facts.runtime_name},
           {"driver_name", facts.driver_name},
           {"meaning", facts.meaning},
           {"advice", facts.advice},
           {"sticky", is_sticky(*error)},
           {"transient", is_transient(*error)}},
          fmt::format("{}: {}\nMeaning: {}\nAdvice:  {}\nDevice:  {}\n", number, fmt::join(names, ", "), facts.meaning,
                      facts.advice, is_sticky(*error) ? "unusable until it is reset" : "not harmed by this error")};
}

Report cache_status(bool clear) {
  const auto cache = cache::DiskCache::open_default();
  if (!cache) {
    return {{{"usable", false}, {"reason", cache.error()}},
            "not in use, so every run compiles: " + cache.error() + "\n",
            false};
  }
  if (clear) cache->clear();
  const cache::Usage usage = cache->usage();
  return {{{"usable", true},
           {"path", cache->path().string()},
           {"entries", usage.entries},
           {"bytes", usage.bytes},
           {"limit_bytes", cache->limit()}},
          fmt::format("{}: {} {}, {:.1f} of {:.0f} MiB\n", cache->path().string(), usage.entries,
                      usage.entries == 1 ? "entry" : "entries", double(usage.bytes) / kMebibyte,
                      double(cache->limit()) / kMebibyte)};
}

}  // namespace heddle::tool
