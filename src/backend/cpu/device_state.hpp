#pragma once

#include <atomic>
#include <memory>

#include "backend/cpu/device_heap.hpp"
#include "heddle/properties.hpp"

namespace heddle::cpu {

/// What the kernels of one CPU device share.
class DeviceState {
 public:
  explicit DeviceState(std::string name) : name_(std::move(name)) { set_resources({}); }

  const KernelFault* fault() const { return fault_.load(std::memory_order_acquire); }
  /// Only the first fault is kept.
  void raise(KernelFault fault) {
    fault.device = name_;
    auto record = std::make_unique<const KernelFault>(std::move(fault));
    const KernelFault* none = nullptr;
    if (fault_.compare_exchange_strong(none, record.get())) record_ = std::move(record);
  }

  DeviceHeap& heap() { return *heap_; }
  const KernelResources& resources() const { return resources_; }
  /// No kernel may be using the heap if its size changes.
  void set_resources(const KernelResources& resources) {
    if (!heap_ || resources.heap_bytes != resources_.heap_bytes)
      heap_ = std::make_unique<DeviceHeap>(resources.heap_bytes);
    resources_ = resources;
  }

  void reset() {
    heap_ = nullptr;
    set_resources({});
    fault_ = nullptr;
    record_ = nullptr;
  }

 private:
  const std::string name_;
  std::atomic<const KernelFault*> fault_ = nullptr;
  std::unique_ptr<const KernelFault> record_;
  KernelResources resources_;
  std::unique_ptr<DeviceHeap> heap_;
};

}  // namespace heddle::cpu
