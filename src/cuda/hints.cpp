#include "cuda/hints.hpp"

#include <algorithm>

namespace heddle::cuda {
namespace {

constexpr cudaMemLocation kUnset{}, kHost{cudaMemLocationTypeHost, 0};

bool same(cudaMemLocation a, cudaMemLocation b) { return a.type == b.type && a.id == b.id; }

int number_of(cudaMemLocation location) {
  if (location.type == cudaMemLocationTypeInvalid) return cudaInvalidDeviceId;
  return location.type == cudaMemLocationTypeDevice ? location.id : cudaCpuDeviceId;
}

cudaMemLocation value_at(const std::map<const std::byte*, cudaMemLocation>& steps, const std::byte* address) {
  const auto next = steps.upper_bound(address);
  return next == steps.begin() ? kUnset : std::prev(next)->second;
}

}  // namespace

void Hints::advise(Bytes range, cudaMemoryAdvise advice, cudaMemLocation location) {
  switch (advice) {
    case cudaMemAdviseSetReadMostly:
      return set(kReadMostly, range, kHost);
    case cudaMemAdviseUnsetReadMostly:
      return set(kReadMostly, range, kUnset);
    case cudaMemAdviseSetPreferredLocation:
      return set(kPreferred, range, location);
    case cudaMemAdviseUnsetPreferredLocation:
      return set(kPreferred, range, kUnset);
    case cudaMemAdviseSetAccessedBy:
      return set(number_of(location), range, kHost);
    case cudaMemAdviseUnsetAccessedBy:
      return set(number_of(location), range, kUnset);
  }
}

void Hints::forget(Bytes range) {
  for (const auto& [subject, steps] : subjects_) set(subject, range, kUnset);
}

void Hints::set(int subject, Bytes range, cudaMemLocation value) {
  if (range.empty()) return;
  if (value.type == cudaMemLocationTypeHost) value = kHost;
  Steps& steps = subjects_[subject];
  const std::byte *start = range.data(), *end = start + range.size();
  const cudaMemLocation following = value_at(steps, end);
  steps.erase(steps.lower_bound(start), steps.upper_bound(end));
  if (!same(value_at(steps, start), value)) steps[start] = value;
  if (!same(value, following)) steps[end] = following;
}

cudaMemLocation Hints::common(int subject, Bytes range) const {
  const auto found = subjects_.find(subject);
  if (found == subjects_.end()) return kUnset;
  const Steps& steps = found->second;
  const auto change = steps.upper_bound(range.data());
  return change != steps.end() && change->first < range.data() + range.size() ? kUnset : value_at(steps, range.data());
}

void Hints::query(Bytes range, cudaMemRangeAttribute attribute, std::span<int> answer) const {
  require(answer.size() == 1 || (attribute == cudaMemRangeAttributeAccessedBy && !answer.empty()),
          cudaErrorInvalidValue, "the answer is one int, or for access a list of them");
  const cudaMemLocation preferred = common(kPreferred, range), prefetched = common(kPrefetched, range);
  std::vector<int> values;
  switch (attribute) {
    case cudaMemRangeAttributeReadMostly:
      values = {!same(common(kReadMostly, range), kUnset)};
      break;
    case cudaMemRangeAttributePreferredLocation:
    case cudaMemRangeAttributeLastPrefetchLocation:
      values = {number_of(attribute == cudaMemRangeAttributePreferredLocation ? preferred : prefetched)};
      break;
    case cudaMemRangeAttributePreferredLocationType:
    case cudaMemRangeAttributeLastPrefetchLocationType:
      values = {
          static_cast<int>((attribute == cudaMemRangeAttributePreferredLocationType ? preferred : prefetched).type)};
      break;
    case cudaMemRangeAttributePreferredLocationId:
    case cudaMemRangeAttributeLastPrefetchLocationId:
      values = {(attribute == cudaMemRangeAttributePreferredLocationId ? preferred : prefetched).id};
      break;
    case cudaMemRangeAttributeAccessedBy:
      for (const auto& [subject, steps] : subjects_)
        if (subject >= cudaCpuDeviceId && !same(common(subject, range), kUnset)) values.push_back(subject);
      break;
    default:
      throw Refusal(cudaErrorInvalidValue, formatted("{} is not a cudaMemRangeAttribute", static_cast<int>(attribute)));
  }
  values.resize(answer.size(), cudaInvalidDeviceId);
  std::ranges::copy(values, answer.begin());
}

}  // namespace heddle::cuda
