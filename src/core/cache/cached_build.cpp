#include "core/cache/cached_build.hpp"

#include <cstdlib>

#include "core/cache/disk_cache.hpp"
#include "core/cache/fields.hpp"
#include "core/cache/input_record.hpp"
#include "core/host_isa.hpp"
#include "core/made_once.hpp"

#ifdef __x86_64__
#include <cpuid.h>
#endif

// An entry has three fields: the product, the record of its inputs, and the log.

namespace heddle::cache {
namespace {

/// Host code may be built with -march=native, so the instruction set of the kernels is not enough.
std::string processor_identity() {
  std::string identity = std::to_string(static_cast<int>(host_isa()));
#ifdef __x86_64__
  unsigned model = 0, core = 0, features[5] = {}, leaves = 0;
  __get_cpuid(1, &model, &core, &features[0], &features[1]);
  __get_cpuid_count(7, 0, &leaves, &features[2], &features[3], &features[4]);
  identity += ' ' + std::to_string(model);
  for (const unsigned bits : features) identity += ' ' + std::to_string(bits);
#endif
  return identity;
}

std::string key_for(std::string request) {
  // Under a hypervisor each question to the processor is slow.
  append_field(request, made_once([] { return processor_identity(); }));
  for (const char* variable : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "SOURCE_DATE_EPOCH",
                               "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    const char* value = std::getenv(variable);
    append_field(request, value ? value : "");
  }
  return request;
}

}  // namespace

std::string pack_build(std::string_view product, const std::optional<std::string>& input_record) {
  std::string bytes;
  append_field(bytes, product);
  if (input_record) append_field(bytes, *input_record);
  return bytes;
}

Build cached_build(std::string request, const std::function<os::Finished()>& compile) {
  const std::string key = key_for(std::move(request));
  const auto cache = DiskCache::open_default();
  if (const std::optional<std::string> entry = cache ? cache->load(key) : std::nullopt) {
    std::string_view fields = *entry;
    const auto product = take_field(fields), record = take_field(fields), log = take_field(fields);
    if (product && record && log && inputs_unchanged(*record)) return {std::string(*product), std::string(*log), true};
  }

  os::Finished finished = compile();
  std::string_view fields = finished.output;
  const auto product = take_field(fields);
  if (finished.status != 0 || !product) {
    if (finished.errors.empty())
      finished.errors = "heddlecc ended with status " + std::to_string(finished.status) + "\n";
    return {std::nullopt, std::move(finished.errors)};
  }
  Build build{std::string(*product), std::move(finished.errors)};
  if (cache && take_field(fields)) {
    append_field(finished.output, build.log);
    cache->store(key, finished.output);
  }
  return build;
}

}  // namespace heddle::cache
