#include "hand_written.hpp"

namespace heddle::test {

Tables::Tables(const Spec& spec, void (*entry)(abi::BlockContext*, std::uint32_t), std::vector<abi::Parameter> given)
    : parameters(std::move(given)), kernel(), variant(), cpu_kernel(), code(), image() {
  kernel.name = spec.name;
  kernel.parameters = {parameters.data(), parameters.size()};
  kernel.argument_bytes = parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
  kernel.static_shared_bytes = spec.static_shared_bytes;
  kernel.max_threads_per_block = spec.max_threads_per_block;

  variant.entry = entry;
  variant.mode = spec.mode;
  variant.gang_x = variant.gang_y = variant.x_multiple = variant.y_multiple = 1;
  variant.max_x = UINT32_MAX;
  variant.scratch_bytes_per_block = spec.scratch_bytes;
  variant.stack_bytes = spec.stack_bytes;
  variant.calls_functions = spec.calls_functions;
  variant.polls = spec.polls;

  cpu_kernel.variants = {&variant, 1};
  cpu_kernel.unsupported = {spec.unsupported, "kernel.cu", 7};
  cpu_kernel.fixed_shared_bytes = spec.static_shared_bytes;

  code.kernels = {&cpu_kernel, 1};
  code.variables = {&variable, 1};
  code.globals_bytes = sizeof(int);
  code.initialize_globals = [](std::byte* globals) { *reinterpret_cast<int*>(globals) = 40; };
  code.isa = spec.isa;

  image.version = abi::kImageVersion;
  image.kernels = {&kernel, 1};
  image.cpu_code = {&code_list, 1};
}

Module module_of(const std::shared_ptr<Tables>& tables) { return Module::from_image(&tables->image, tables).value(); }

}  // namespace heddle::test
