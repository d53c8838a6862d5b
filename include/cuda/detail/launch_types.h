/* The attributes of launches, streams and kernel nodes. A part of driver_types.h. */

typedef enum cudaAccessProperty {
  cudaAccessPropertyNormal = 0,
  cudaAccessPropertyStreaming = 1,
  cudaAccessPropertyPersisting = 2
} cudaAccessProperty;

typedef struct cudaAccessPolicyWindow {
  void* base_ptr;
  size_t num_bytes;
  float hitRatio;
  cudaAccessProperty hitProp, missProp;
} cudaAccessPolicyWindow;

typedef enum cudaSynchronizationPolicy {
  cudaSyncPolicyAuto = 1,
  cudaSyncPolicySpin = 2,
  cudaSyncPolicyYield = 3,
  cudaSyncPolicyBlockingSync = 4
} cudaSynchronizationPolicy;

typedef enum cudaClusterSchedulingPolicy {
  cudaClusterSchedulingPolicyDefault = 0,
  cudaClusterSchedulingPolicySpread = 1,
  cudaClusterSchedulingPolicyLoadBalancing = 2
} cudaClusterSchedulingPolicy;

typedef enum cudaLaunchMemSyncDomain {
  cudaLaunchMemSyncDomainDefault = 0,
  cudaLaunchMemSyncDomainRemote = 1
} cudaLaunchMemSyncDomain;

typedef struct cudaLaunchMemSyncDomainMap {
  unsigned char default_, remote;
} cudaLaunchMemSyncDomainMap;

/* The names for streams and for kernel nodes are those of the same attributes. */
#define __HEDDLE_KERNEL_ATTRIBUTE(name, value) \
  cudaLaunchAttribute##name = (value), cudaKernelNodeAttribute##name = (value)
#define __HEDDLE_STREAM_ATTRIBUTE(name, value) \
  __HEDDLE_KERNEL_ATTRIBUTE(name, value), cudaStreamAttribute##name = (value)
typedef enum cudaLaunchAttributeID {
  cudaLaunchAttributeIgnore = 0,
  __HEDDLE_STREAM_ATTRIBUTE(AccessPolicyWindow, 1),
  __HEDDLE_KERNEL_ATTRIBUTE(Cooperative, 2),
  __HEDDLE_STREAM_ATTRIBUTE(SynchronizationPolicy, 3),
  __HEDDLE_KERNEL_ATTRIBUTE(ClusterDimension, 4),
  __HEDDLE_KERNEL_ATTRIBUTE(ClusterSchedulingPolicyPreference, 5),
  cudaLaunchAttributeProgrammaticStreamSerialization = 6,
  cudaLaunchAttributeProgrammaticEvent = 7,
  __HEDDLE_STREAM_ATTRIBUTE(Priority, 8),
  __HEDDLE_STREAM_ATTRIBUTE(MemSyncDomainMap, 9),
  __HEDDLE_STREAM_ATTRIBUTE(MemSyncDomain, 10),
  cudaLaunchAttributePreferredClusterDimension = 11,
  cudaLaunchAttributeLaunchCompletionEvent = 12,
  __HEDDLE_KERNEL_ATTRIBUTE(DeviceUpdatableKernelNode, 13),
  __HEDDLE_KERNEL_ATTRIBUTE(PreferredSharedMemoryCarveout, 14),
  __HEDDLE_KERNEL_ATTRIBUTE(NvlinkUtilCentricScheduling, 16)
} cudaLaunchAttributeID;
#undef __HEDDLE_KERNEL_ATTRIBUTE
#undef __HEDDLE_STREAM_ATTRIBUTE

typedef struct CUgraphDeviceUpdatableNode_st* cudaGraphDeviceNode_t;

typedef union cudaLaunchAttributeValue {
  char pad[64];
  cudaAccessPolicyWindow accessPolicyWindow;
  int cooperative, programmaticStreamSerializationAllowed, priority;
  unsigned sharedMemCarveout, nvlinkUtilCentricScheduling;
  cudaSynchronizationPolicy syncPolicy;
  cudaClusterSchedulingPolicy clusterSchedulingPolicyPreference;
  cudaLaunchMemSyncDomainMap memSyncDomainMap;
  cudaLaunchMemSyncDomain memSyncDomain;
  struct {
    unsigned x, y, z;
  } clusterDim, preferredClusterDim;
  struct {
    cudaEvent_t event;
    int flags, triggerAtBlockStart;
  } programmaticEvent;
  struct {
    cudaEvent_t event;
    int flags;
  } launchCompletionEvent;
  struct {
    int deviceUpdatable;
    cudaGraphDeviceNode_t devNode;
  } deviceUpdatableKernelNode;
} cudaLaunchAttributeValue;

typedef cudaLaunchAttributeID cudaStreamAttrID, cudaKernelNodeAttrID;
typedef cudaLaunchAttributeValue cudaStreamAttrValue, cudaKernelNodeAttrValue;

typedef struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  cudaLaunchAttributeValue val;
} cudaLaunchAttribute;

typedef struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
} cudaLaunchConfig_t;
