#include "backend/cpu/check/call_site.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/format.hpp"
#include "core/library_source.hpp"
#include "core/os/subprocess.hpp"

namespace heddle::cpu {
namespace {

constexpr std::size_t kMostFrames = 24, kMostLines = 3;

/// An address as the symboliser takes it, or nothing for one in the C or C++ library.
std::optional<std::string> in_module(std::uintptr_t address) {
  Dl_info symbol{};
  link_map* module = nullptr;
  if (!dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP))
    return std::nullopt;
  const std::string_view name = module->l_name;
  if (name.find("/libc.so") != name.npos || name.find("/libstdc++.so") != name.npos || name.find('"') != name.npos)
    return std::nullopt;
  return formatted("\"{}\" {:#x}", name.empty() ? formatted("/proc/{}/exe", getpid()) : name, address - module->l_addr);
}

/// The runtime has lines only in a build for debugging.
bool is_runtime_source(std::string_view file) {
  constexpr std::string_view kOwn = __FILE__;
  return file.starts_with(kOwn.substr(0, kOwn.rfind("backend/")));
}

std::string shortened(const std::filesystem::path& file) {
  const std::filesystem::path near = file.lexically_proximate(std::filesystem::current_path());
  return near.native().starts_with("..") ? file.lexically_normal() : near;
}

}  // namespace

CallSite CallSite::here() {
  CallSite site;
  const auto add_frame = [](_Unwind_Context* frame, void* destination) {
    auto& addresses = *static_cast<std::vector<std::uintptr_t>*>(destination);
    int was_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
    // A call returns to the instruction after it, which may belong to the next line.
    addresses.push_back(was_interrupted ? address : address - 1);
    return addresses.size() < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
  };
  _Unwind_Backtrace(add_frame, &site.addresses_);
  return site;
}

CallSite CallSite::at(SourceLine known) {
  CallSite site;
  if (known.line != 0) site.known_ = {std::move(known)};
  return site;
}

SourceLines CallSite::resolve() const try {
  os::Command command = {HEDDLE_SYMBOLIZER, "--output-style=JSON", "--no-debuginfod"};
  const std::size_t options = command.size();
  for (const std::uintptr_t address : addresses_) {
    if (std::optional<std::string> word = in_module(address)) command.push_back(std::move(*word));
  }
  if (command.size() == options) return known_;
  SourceLines lines;
  for (const nlohmann::json& frame : nlohmann::json::parse(os::run(command).output)) {
    for (const nlohmann::json& call : frame.value("Symbol", nlohmann::json::array())) {
      const SourceLine place{call.at("FileName"), call.at("Line")};
      if (place.line != 0 && lines.size() < kMostLines && !is_runtime_source(place.file) &&
          !is_library_source(place.file))
        lines.push_back({shortened(place.file), place.line});
    }
  }
  return lines;
} catch (const std::exception&) {
  return {};  // The report is still worth having on a machine without the symboliser.
}

}  // namespace heddle::cpu
