#include <cstdlib>
#include <heddle/module.hpp>

#include "backend/nvidia/ptx_image.hpp"
#include "core/cache/cached_build.hpp"
#include "core/cache/digest.hpp"
#include "core/cache/disk_cache.hpp"
#include "core/cache/input_record.hpp"
#include "runtime/tuning/results.hpp"
#include "targets.hpp"

namespace heddle::fuzz {

namespace fs = std::filesystem;

/// An image that heddlecc made is tables that the system's loader links. This is the one kind that is parsed.
void kernel_image(std::string_view ptx) try {
  const nvidia::PtxImage image({{std::string(ptx), abi::GpuFormat::Ptx, 80}});
  for (const abi::Kernel& kernel : image.get().kernels) {
    for (const auto [offset, size] : kernel.parameters)
      require(std::uint64_t{offset} + size <= kernel.argument_bytes, "a parameter lies outside the arguments");
  }
  const Module module = Module::from_image(&image.get()).value();
  for (const Kernel& kernel : module.kernels()) std::ignore = module.kernel(kernel.name());
} catch (const std::runtime_error& refusal) {
  require(std::string_view(refusal.what()).starts_with("the compiler's PTX"), refusal.what());
}

/// The bytes stand first as an entry's file, and then as the contents of an entry whose checksum is right.
void cache_entry(std::string_view entry) {
  setenv("HEDDLE_CACHE_DIR", scratch_folder().c_str(), 1);
  const auto build = [] {
    return cache::cached_build("request", [] { return os::Finished{0, cache::pack_build("product", ""), "log"}; });
  };
  const cache::DiskCache cache = cache::DiskCache::open_default().value();
  cache.clear();
  build();
  const fs::path file = *fs::directory_iterator(cache.path());
  const std::string sealed = std::string(entry) + cache::digest(entry);

  os::write_file(file, entry);
  require(build().product == "product", "a damaged entry was used");
  os::write_file(file, sealed);
  require(build().product.has_value(), "an entry made the build fail");
  cache::inputs_unchanged(entry);
}

void error_json(std::string_view json) {
  const std::optional<Error> error = Error::from_json(json);
  if (!error) return;
  require(Error::from_json(error->to_json()) == error, "the round trip changed the error");
  require(!error->debug().empty(), "there is no debug form");
  for (std::optional<Error> link = error; link; link = link->source()) std::ignore = link->message();
}

void tuning_results(std::string_view json) {
  const Result<tuning::Results, AutotuneError> results = tuning::parse(json, "text");
  if (!results) return require(!results.error().to_json().empty(), "the error cannot be written");
  const std::string once = scratch_folder() + "/once.json", twice = scratch_folder() + "/twice.json";
  for (const std::string& file : {once, twice}) fs::remove(file);
  tuning::add_to_file(once, *results).value();
  tuning::add_to_file(twice, tuning::read(once).value()).value();
  require(os::read_file(once) == os::read_file(twice), "the round trip changed the results");
}

}  // namespace heddle::fuzz
