#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "cuda/status.hpp"

namespace heddle::cuda {

/// The live objects behind one type of handle, so that a bad handle is an error and not a crash.
template <class T>
class Handles {
 public:
  Handles(const char* noun, cudaError_t if_invalid) : noun_(noun), if_invalid_(if_invalid) {}

  T* add(T object) { return share(std::make_shared<T>(std::move(object))); }
  T* share(const std::shared_ptr<T>& object) {
    live_.emplace(object.get(), object);
    return object.get();
  }
  std::vector<std::shared_ptr<T>> all() const {
    std::vector<std::shared_ptr<T>> objects;
    objects.reserve(live_.size());
    for (const auto& [handle, object] : live_) objects.push_back(object);
    return objects;
  }
  const std::shared_ptr<T>& at(const T* handle) const {
    const auto found = live_.find(handle);
    require(found != live_.end(), if_invalid_, "{} is not a live {}", static_cast<const void*>(handle), noun_);
    return found->second;
  }
  void remove(const T* handle) { live_.erase(at(handle).get()); }
  template <class Predicate>
  void remove_if(Predicate predicate) {
    std::erase_if(live_, [&](const auto& entry) { return predicate(*entry.second); });
  }

 private:
  const char* noun_;
  cudaError_t if_invalid_;
  std::unordered_map<const T*, std::shared_ptr<T>> live_;
};

}  // namespace heddle::cuda
