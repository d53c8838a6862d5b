#include "backend/nvidia/ptx_image.hpp"

#include <algorithm>
#include <charconv>
#include <sstream>
#include <stdexcept>

#include "heddle/launch_config.hpp"

namespace heddle::nvidia {
namespace {

std::uint32_t number_after(std::string_view text, std::string_view mark, std::uint32_t otherwise) {
  const std::size_t at = text.find(mark);
  if (at != text.npos) std::from_chars(text.data() + at + mark.size(), text.data() + text.size(), otherwise);
  return otherwise;
}

/// The word that ends at the first of `followers`, spaces aside.
std::string_view name_before(std::string_view line, std::string_view followers) {
  line = line.substr(0, line.find_first_of(followers));
  line = line.substr(0, line.find_last_not_of(' ') + 1);
  return line.substr(line.rfind(' ') + 1);
}

template <class T>
abi::Table<T> table_of(const std::vector<T>& items) {
  return {items.data(), items.size()};
}

}  // namespace

PtxImage::PtxImage(std::vector<Binary> binaries) : binaries_(std::move(binaries)) {
  const std::string& ptx = binaries_.back().bytes;
  std::istringstream lines(ptx);
  for (std::string line; std::getline(lines >> std::ws, line);) read_line(line);
  // A grid's barrier is found through these registers. Any kernel may be calling the function that reads them.
  if (ptx.find("%envreg") != ptx.npos) {
    for (const abi::Kernel& kernel : kernels_) cooperative_kernels_.push_back(kernel.name);
  }
  for (const Binary& binary : binaries_) {
    binary_table_.push_back({binary.bytes.c_str(), binary.format, binary.architecture});
  }
  code_ = {table_of(binary_table_), {}, table_of(variables_), nullptr, table_of(cooperative_kernels_)};
  image_.version = abi::kImageVersion;
  image_.kernels = table_of(kernels_);
  image_.gpu_code = &code_;
}

void PtxImage::read_line(std::string_view line) {
  for (const std::string_view linkage : {".visible ", ".weak "}) {
    if (line.starts_with(linkage)) line.remove_prefix(linkage.size());
  }
  if (line.starts_with(".entry ")) {
    kernels_.emplace_back().name = keep(name_before(line, "("));
    parameters_.emplace_back();
    in_kernel_head_ = true;
  } else if (line.starts_with(".global ") || line.starts_with(".const ")) {
    // The compiler's own, such as strings, start with a dollar sign.
    if (const std::string_view name = name_before(line, "[=;"); !name.starts_with('$'))
      variables_.push_back(keep(name));
  } else if (line.starts_with('{')) {
    in_kernel_head_ = false;
  } else if (in_kernel_head_ && line.starts_with(".param ")) {
    add_parameter(line);
  } else if (in_kernel_head_ && line.starts_with(".maxntid ")) {
    kernels_.back().max_threads_per_block = number_after(line, " ", 0);
  }
}

/// Either `.param .u64 [.ptr .align 1] NAME` or `.param .align 8 .b8 NAME[24]`.
void PtxImage::add_parameter(std::string_view line) {
  const bool is_array = line.find('[') != line.npos;
  const std::string_view from_width = line.substr(std::min(line.find_first_of("123456789"), line.size()));
  const std::uint32_t bytes = is_array ? number_after(line, "[", 0) : number_after(from_width, "", 0) / 8;
  const std::uint32_t alignment = is_array ? number_after(line, ".align ", 1) : bytes;
  abi::Kernel& kernel = kernels_.back();
  if (alignment == 0 || std::uint64_t{kernel.argument_bytes} + alignment + bytes > UINT32_MAX)
    throw std::runtime_error("the compiler's PTX has a parameter that cannot be read: " + std::string(line));
  const auto offset = static_cast<std::uint32_t>(detail::round_up(kernel.argument_bytes, alignment));
  parameters_.back().push_back({offset, bytes});
  kernel.parameters = table_of(parameters_.back());
  kernel.argument_bytes = offset + bytes;
}

}  // namespace heddle::nvidia
