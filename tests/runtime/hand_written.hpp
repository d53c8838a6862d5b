// Kernel images whose code is C++, so that the runtime can be tested and timed without the compiler.
#pragma once

#include <cstring>
#include <heddle/heddle.hpp>

#include "core/image.hpp"

namespace heddle::test {

/// The one kernel of an image.
struct Spec {
  const char* name = "under_test";
  abi::Mode mode = abi::Mode::Vector;
  bool polls = false;
  bool calls_functions = false;
  std::uint32_t static_shared_bytes = 0;
  std::uint32_t max_threads_per_block = 0;
  std::uint64_t scratch_bytes = 0;
  std::uint64_t stack_bytes = 16 << 10;
  const char* unsupported = nullptr;
  abi::Isa isa = abi::Isa::Baseline;
};

/// The tables of an image with one kernel, and one variable: `int counter = 40`.
struct Tables {
  Tables(const Spec& spec, void (*entry)(abi::BlockContext*, std::uint32_t), std::vector<abi::Parameter> parameters);

  std::vector<abi::Parameter> parameters;
  abi::Kernel kernel;
  abi::Variant variant;
  abi::CpuKernel cpu_kernel;
  abi::Variable variable{"counter", 0, sizeof(int)};
  abi::CpuCode code;
  const abi::CpuCode* code_list = &code;
  abi::Image image;
};

Module module_of(const std::shared_ptr<Tables>& tables);

using Block = abi::BlockContext;

/// `Body` is a lambda without captures. It takes the block and the kernel's arguments, of at most 8 bytes each, and is
/// called for each block; in Mode::SuspendingThreads, for each thread.
template <class Body, class... Parameters>
std::shared_ptr<Tables> tables_for(const Spec& spec, void (Body::*)(Block&, Parameters...) const) {
  constexpr std::uint32_t kSlot = 8;
  const auto entry = [](Block* block, std::uint32_t count) {
    [[maybe_unused]] const std::byte* next = block->arguments;
    [[maybe_unused]] const auto take = [&]<class T>(T value) {
      std::memcpy(static_cast<void*>(&value), std::exchange(next, next + kSlot), sizeof(T));
      return value;
    };
    const std::tuple<Block&, Parameters...> arguments{*block, take(Parameters())...};
    for (std::apply(Body(), arguments); --count > 0; std::apply(Body(), arguments)) ++block->block_index.x;
  };
  [[maybe_unused]] std::uint32_t slots = 0;
  return std::make_shared<Tables>(spec, entry, std::vector<abi::Parameter>{{kSlot * slots++, sizeof(Parameters)}...});
}

template <class Body>
std::shared_ptr<Tables> tables_for(Body, const Spec& spec = {}) {
  return tables_for(spec, &Body::operator());
}

template <class Body>
Kernel kernel_of(Body body, const Spec& spec = {}) {
  return module_of(tables_for(body, spec)).kernels().front();
}

inline constexpr LaunchConfig kOneThread{1, 1};

}  // namespace heddle::test
