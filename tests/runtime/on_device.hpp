#pragma once

#include <gtest/gtest.h>

#include <heddle/heddle.hpp>

namespace heddle::test {

/// The best device, freshly reset, and a stream on it.
class OnDevice : public testing::Test {
 protected:
  static Device fresh_device() {
    const Device device = Device::best().value();
    device.reset().value();
    device.set_pool_limit(UINT64_MAX);
    return device;
  }

  Stream new_stream() const { return device.create_stream().value(); }

  Buffer<int> zeros(std::size_t count) const {
    Buffer<int> buffer = device.allocate<int>(count).value();
    stream.fill_bytes(buffer, 0).value();
    return buffer;
  }

  std::vector<int> contents(const View<int>& view) const { return stream.read(view).get().value(); }

  /// The fault that the stream's work ends in. The test fails if there is none.
  KernelFault fault() const {
    const Result<> outcome = stream.synchronize();
    if (outcome || !outcome.error().find<KernelFault>()) throw std::logic_error("the work did not fault");
    return *outcome.error().find<KernelFault>();
  }

  Device device = fresh_device();
  Stream stream = new_stream();
};

}  // namespace heddle::test
