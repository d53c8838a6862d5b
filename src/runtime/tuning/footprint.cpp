#include "runtime/tuning/footprint.hpp"

#include <cmath>
#include <cstring>
#include <set>

#include "core/format.hpp"
#include "runtime/server.hpp"

namespace heddle::tuning {
namespace {

using detail::Element;
using detail::Hides;
using detail::Region;

constexpr std::uintptr_t kEndOfAddresses = std::uintptr_t{1} << 57;

template <class T>
T load(const void* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

bool may_be_address(Device device, std::uintptr_t word) {
  // No count is this large, and Linux puts nearly every mapping above it.
  constexpr std::uintptr_t kUsualAddresses = std::uintptr_t{1} << 40;
  return word < kEndOfAddresses && (word >= kUsualAddresses || runtime::server_of(device).holds_any({&word, 1}));
}

template <class T>
std::optional<std::string> difference(std::span<const std::byte> expected, std::span<const std::byte> actual,
                                      Tolerance tolerance) {
  for (std::size_t i = 0; i < expected.size() / sizeof(T); ++i) {
    const T right = load<T>(&expected[i * sizeof(T)]), given = load<T>(&actual[i * sizeof(T)]);
    if (given == right) continue;
    if constexpr (std::floating_point<T>) {
      if (std::isnan(given) && std::isnan(right)) continue;
      if (std::isfinite(right) && std::abs(given - right) <= tolerance.absolute + tolerance.relative * std::abs(right))
        continue;
    }
    return formatted("{} {} is {}, not {}", std::floating_point<T> ? "number" : "byte", i, given, right);
  }
  return std::nullopt;
}

}  // namespace

bool arguments_hide_pointers(Device device, const detail::TunedCall& call) {
  if (call.writes) return false;
  for (std::size_t i = 0; i < call.traits.size(); ++i) {
    const Hides hides = call.traits[i].hides;
    if (hides == Hides::Nothing) continue;
    if (hides == Hides::Perhaps) return true;
    const auto word = load<std::uintptr_t>(call.arguments.values[i]);
    if (hides == Hides::UnlessNull ? word != 0 : may_be_address(device, word)) return true;
  }
  return false;
}

std::vector<Written> outputs_of(const detail::TunedCall& call) {
  std::vector<Written> outputs;
  for (std::size_t i = 0; i < call.traits.size(); ++i)
    if (const auto& [region, writes] = call.arguments.accesses[i]; writes)
      outputs.emplace_back(region, call.traits[i].element);
  if (call.writes) outputs.insert(outputs.end(), call.writes->begin(), call.writes->end());
  return outputs;
}

LaunchResult<std::vector<Region>> variables_of(Device device, std::span<const Kernel> kernels) {
  std::set<runtime::ModuleState*> modules;
  for (const Kernel& kernel : kernels) modules.insert(kernel.state().module);
  std::vector<Region> regions;
  for (runtime::ModuleState* module : modules) {
    const auto variables = runtime::server_of(device).variables(*module);
    if (!variables) return variables.error();
    for (const std::span<std::byte> memory : *variables) regions.push_back({memory.data(), memory.size()});
  }
  return regions;
}

Result<bool> variables_hold_pointers(const Stream& stream, std::span<const Region> variables) {
  constexpr std::uintptr_t kFirstAddress = 1 << 16;
  for (const Region& variable : variables) {
    if (variable.bytes < sizeof(void*)) continue;
    Result<std::vector<std::uintptr_t>> words = stream.read(View<const std::uintptr_t>(variable)).get();
    if (!words) return words.error();
    std::erase_if(*words, [](std::uintptr_t word) { return word < kFirstAddress || word >= kEndOfAddresses; });
    if (runtime::server_of(stream.device()).holds_any(*words)) return true;
  }
  return false;
}

LaunchResult<Snapshot> Snapshot::take(const Stream& stream, std::span<const Region> regions) {
  Snapshot snapshot;
  for (const Region& region : regions) {
    LaunchResult<Buffer<std::byte>> copy = stream.allocate<std::byte>(region.bytes);
    if (!copy) return copy.error();
    snapshot.copies_.emplace_back(View<std::byte>(region), std::move(*copy));
  }
  for (const auto& [original, copy] : snapshot.copies_) HEDDLE_TRY(stream.copy(copy, original));
  return snapshot;
}

LaunchResult<> Snapshot::restore(const Stream& stream) const {
  for (const auto& [original, copy] : copies_) HEDDLE_TRY(stream.copy(original, copy));
  return {};
}

Result<std::optional<std::string>> Referee::judge(const Stream& stream) {
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    Result<std::vector<std::byte>> actual = stream.read(View<const std::byte>(outputs_[i].region)).get();
    if (!actual) return actual.error();
    if (i == expected_.size()) {
      expected_.push_back(std::move(*actual));
      continue;
    }
    const Element element = outputs_[i].element;
    const auto compare = element == Element::Float    ? difference<float>
                         : element == Element::Double ? difference<double>
                                                      : difference<unsigned char>;
    if (const std::optional<std::string> found = compare(expected_[i], *actual, tolerance_))
      return std::optional(formatted("in written buffer {}, {}", i, *found));
  }
  return std::optional<std::string>();
}

}  // namespace heddle::tuning
