#include "cuda/attributes.hpp"

namespace heddle::cuda {

void check_attribute(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
  switch (id) {
    case cudaLaunchAttributeAccessPolicyWindow: {
      const cudaAccessPolicyWindow& window = value.accessPolicyWindow;
      require_enumerator(window.hitProp, cudaAccessPropertyPersisting);
      require_enumerator(window.missProp, cudaAccessPropertyStreaming);
      return require(window.hitRatio >= 0 && window.hitRatio <= 1, cudaErrorInvalidValue,
                     "the hit ratio is {}, but must be from 0 to 1", window.hitRatio);
    }
    case cudaLaunchAttributeSynchronizationPolicy:
      return require(value.syncPolicy >= cudaSyncPolicyAuto && value.syncPolicy <= cudaSyncPolicyBlockingSync,
                     cudaErrorInvalidValue, "{} is not a cudaSynchronizationPolicy",
                     static_cast<int>(value.syncPolicy));
    case cudaLaunchAttributeClusterDimension:
      return require(value.clusterDim.x == 1 && value.clusterDim.y == 1 && value.clusterDim.z == 1,
                     cudaErrorNotSupported, "a cluster can have only one block");
    case cudaLaunchAttributeMemSyncDomain:
      return require_enumerator(value.memSyncDomain, cudaLaunchMemSyncDomainRemote);
    case cudaLaunchAttributeDeviceUpdatableKernelNode:
      return require(value.deviceUpdatableKernelNode.deviceUpdatable == 0, cudaErrorNotSupported,
                     "kernels cannot update a graph's nodes");
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeCooperative:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributeProgrammaticStreamSerialization:
    case cudaLaunchAttributeProgrammaticEvent:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomainMap:
    case cudaLaunchAttributePreferredClusterDimension:
    case cudaLaunchAttributeLaunchCompletionEvent:
    case cudaLaunchAttributePreferredSharedMemoryCarveout:
    case cudaLaunchAttributeNvlinkUtilCentricScheduling:
      return;
  }
  throw Refusal(cudaErrorInvalidValue, formatted("{} is not a launch attribute", static_cast<int>(id)));
}

namespace {

void require_lasting(cudaLaunchAttributeID id) {
  require(id != cudaLaunchAttributeProgrammaticEvent && id != cudaLaunchAttributeLaunchCompletionEvent,
          cudaErrorInvalidValue, "only a launch can have attribute {}", static_cast<int>(id));
}

}  // namespace

void Attributes::set(cudaLaunchAttributeID id, const cudaLaunchAttributeValue& value) {
  require_lasting(id);
  check_attribute(id, value);
  values_[id] = value;
}

cudaLaunchAttributeValue Attributes::get(cudaLaunchAttributeID id) const {
  if (const auto found = values_.find(id); found != values_.end()) return found->second;
  cudaLaunchAttributeValue value{};
  if (id == cudaLaunchAttributeSynchronizationPolicy) value.syncPolicy = cudaSyncPolicyAuto;
  if (id == cudaLaunchAttributeClusterDimension) value.clusterDim = {1, 1, 1};
  require_lasting(id);
  check_attribute(id, value);
  return value;
}

}  // namespace heddle::cuda
