// Finds the devices, and gives each its server.
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "runtime/profiling/sessions.hpp"
#include "runtime/server.hpp"

namespace heddle::runtime {
namespace {

Result<Devices> find_devices() {
  if (!settings()) return settings().error();
  start_profiling_if_asked();
  Result<backend::Discovery> found = backend::discover(*settings());
  if (!found) return found.error();
  Devices devices{{}, std::move(found->reason)};
  for (auto& backend : found->devices)
    devices.servers.push_back(std::make_unique<Server>(std::move(backend), devices.servers.size()));
  log(LogLevel::Info, formatted("using {}, because {}", devices.servers.front()->properties().name, devices.reason));
  return devices;
}

}  // namespace

const Result<Devices>& devices() {
  return made_once([] { return find_devices(); });
}

}  // namespace heddle::runtime
