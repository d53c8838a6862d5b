// Graphs, built by hand and by capture.
#include <atomic>
#include <fstream>
#include <sstream>

#include "cuda/fixture.hpp"

unsigned long long default_stream_id_per_thread();
cudaError_t capture_fill_per_thread(int* data, cudaGraph_t* graph);

namespace {

using namespace heddle::test;
using Nodes = std::vector<cudaGraphNode_t>;

/// The digits show which nodes ran, and in what order.
__global__ void append(int* number, int digit) { *number = *number * 10 + digit; }
__global__ void count_down(int* left, cudaGraphConditionalHandle handle) { cudaGraphSetConditional(handle, --*left); }

class Graphs : public FreshDevice {
 protected:
  Graphs() { cudaGraphCreate(&graph, 0); }

  /// Valid until the next call.
  const cudaKernelNodeParams* appending(int digit) {
    digit_ = digit;
    launch_ = {reinterpret_cast<void*>(append), 1, 1, 0, arguments_, nullptr};
    return &launch_;
  }
  cudaGraphNode_t add_digit(cudaGraph_t to, int digit, const Nodes& after = {}) {
    cudaGraphNode_t node = nullptr;
    EXPECT_OK(cudaGraphAddKernelNode(&node, to, after.data(), after.size(), appending(digit)));
    return node;
  }
  cudaGraph_t* add_conditional(cudaGraph_t to, cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                               unsigned bodies, const Nodes& after = {}) {
    cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
    parameters.conditional = {handle, type, bodies, nullptr};
    EXPECT_OK(cudaGraphAddNode(&node, to, after.data(), after.size(), &parameters));
    return parameters.conditional.phGraph_out;
  }
  static cudaGraphExec_t instantiated(cudaGraph_t from, unsigned long long flags = 0) {
    cudaGraphExec_t executable = nullptr;
    EXPECT_OK(cudaGraphInstantiate(&executable, from, flags));
    return executable;
  }
  int run(cudaGraphExec_t executable) {
    EXPECT_OK(cudaMemset(number, 0, sizeof(int)));
    EXPECT_OK(cudaGraphLaunch(executable, stream));
    return to_host(number, 1)[0];
  }
  static cudaGraphNodeType type_of(cudaGraphNode_t node) {
    cudaGraphNodeType type = cudaGraphNodeTypeCount;
    EXPECT_OK(cudaGraphNodeGetType(node, &type));
    return type;
  }
  static Nodes nodes_of(cudaGraph_t of) {
    size_t count = 0;
    EXPECT_OK(cudaGraphGetNodes(of, nullptr, &count));
    Nodes nodes(count);
    EXPECT_OK(cudaGraphGetNodes(of, nodes.data(), &count));
    return nodes;
  }

  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  int* number = device_zeros<int>(1);

 private:
  int digit_ = 0;
  void* arguments_[2] = {&number, &digit_};
  cudaKernelNodeParams launch_{};
};

TEST_F(Graphs, RunInTheOrderOfTheirEdges) {
  const cudaGraphNode_t last = add_digit(graph, 3), first = add_digit(graph, 1), second = add_digit(graph, 2, {first});
  EXPECT_OK(cudaGraphAddDependencies(graph, &second, &last, 1));
  EXPECT_EQ(run(instantiated(graph)), 123);

  Nodes found(3);
  size_t count = found.size();
  EXPECT_OK(cudaGraphGetRootNodes(graph, found.data(), &count));
  EXPECT_EQ(found, (Nodes{first, nullptr, nullptr}));
  EXPECT_OK(cudaGraphNodeGetDependentNodes(second, found.data(), &count));
  EXPECT_EQ(found[0], last);
  EXPECT_OK(cudaGraphNodeGetDependencies(second, found.data(), &count));
  EXPECT_EQ(found[0], first);

  EXPECT_OK(cudaGraphDestroyNode(second));
  EXPECT_OK(cudaGraphGetEdges(graph, nullptr, nullptr, &count));
  EXPECT_EQ(count, 0U);
  EXPECT_EQ(cudaGraphDestroyNode(second), cudaErrorInvalidValue);
}

TEST_F(Graphs, RefuseBadStructure) {
  const cudaGraphNode_t first = add_digit(graph, 1), second = add_digit(graph, 2, {first});
  cudaGraph_t other = nullptr;
  EXPECT_OK(cudaGraphCreate(&other, 0));
  EXPECT_EQ(cudaGraphAddEmptyNode(&node, other, &first, 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGraphAddEmptyNode(&node, graph, Nodes{first, first}.data(), 2), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGraphAddDependencies(graph, &first, &second, 1), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGraphRemoveDependencies(graph, &second, &first, 1), cudaErrorInvalidValue);
  cudaKernelNodeParams too_large = *appending(1);
  too_large.blockDim = 2048;
  EXPECT_EQ(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &too_large), cudaErrorInvalidValue);

  EXPECT_OK(cudaGraphAddDependencies(graph, &second, &first, 1));
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiateParams parameters{};
  EXPECT_EQ(cudaGraphInstantiateWithParams(&executable, graph, &parameters), cudaErrorInvalidValue);
  EXPECT_EQ(parameters.result_out, cudaGraphInstantiateInvalidStructure);
}

TEST_F(Graphs, ClonesChildrenAndExecutablesAreCopies) {
  const cudaGraphNode_t original = add_digit(graph, 1);
  const cudaGraphExec_t early = instantiated(graph);
  cudaGraph_t clone = nullptr, child = nullptr;
  ASSERT_OK(cudaGraphClone(&clone, graph));
  ASSERT_OK(cudaGraphNodeFindInClone(&node, original, clone));
  EXPECT_OK(cudaGraphKernelNodeSetParams(node, appending(2)));
  ASSERT_OK(cudaGraphAddChildGraphNode(&node, graph, &original, 1, clone));
  EXPECT_OK(cudaGraphDestroy(clone));
  ASSERT_OK(cudaGraphChildGraphNodeGetGraph(node, &child));
  add_digit(child, 3, nodes_of(child));
  EXPECT_EQ(cudaGraphDestroy(child), cudaErrorInvalidValue);
  EXPECT_EQ(run(instantiated(graph)), 123);
  EXPECT_EQ(run(early), 1);

  cudaKernelNodeParams read{};
  ASSERT_OK(cudaGraphKernelNodeGetParams(original, &read));
  EXPECT_EQ(*static_cast<int*>(read.kernelParams[1]), 1);
  EXPECT_EQ(cudaGraphKernelNodeGetParams(node, &read), cudaErrorInvalidValue);
}

TEST_F(Graphs, ExecutablesAreUpdatedInPlace) {
  const cudaGraphNode_t first = add_digit(graph, 1), second = add_digit(graph, 2, {first});
  const cudaGraphExec_t executable = instantiated(graph);
  EXPECT_OK(cudaGraphExecKernelNodeSetParams(executable, second, appending(5)));
  EXPECT_EQ(run(executable), 15);
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, first, 0));
  EXPECT_EQ(run(executable), 5);

  cudaGraph_t next = nullptr;
  cudaGraphExecUpdateResultInfo result{};
  EXPECT_OK(cudaGraphCreate(&next, 0));
  const cudaGraphNode_t start = add_digit(next, 7);
  EXPECT_EQ(cudaGraphExecUpdate(executable, next, &result), cudaErrorGraphExecUpdateFailure);
  EXPECT_EQ(result.result, cudaGraphExecUpdateErrorTopologyChanged);
  EXPECT_OK(cudaGraphAddEmptyNode(&node, next, &start, 1));
  EXPECT_EQ(cudaGraphExecUpdate(executable, next, &result), cudaErrorGraphExecUpdateFailure);
  EXPECT_EQ(result.result, cudaGraphExecUpdateErrorNodeTypeChanged);
  EXPECT_EQ(result.errorNode, node);
  EXPECT_OK(cudaGraphDestroyNode(node));
  add_digit(next, 8, {start});
  EXPECT_OK(cudaGraphExecUpdate(executable, next, &result));
  EXPECT_EQ(run(executable), 8);
  EXPECT_OK(cudaGraphNodeSetEnabled(executable, first, 1));
  EXPECT_EQ(run(executable), 78);
  EXPECT_EQ(cudaGraphNodeSetEnabled(executable, start, 1), cudaErrorInvalidValue);
}

TEST_F(Graphs, FillWithWideElementsCopyAndCallTheHost) {
  constexpr size_t kWidth = 10'001, kPitch = kWidth + 3, kRows = 5;
  unsigned* data = device_zeros<unsigned>(kPitch * kRows);
  std::vector<unsigned> copy(kPitch * kRows), expected(copy.size());
  for (size_t i = 0; i < expected.size(); ++i) expected[i] = i % kPitch < kWidth ? 0x01020304 : 0;
  cudaMemsetParams fill{data, kPitch * 4, 0x01020304, 4, kWidth, kRows};
  const cudaHostNodeParams call{[](void* first) { ++*static_cast<unsigned*>(first); }, copy.data()};
  ++expected[0];

  Nodes chain(3);
  EXPECT_OK(cudaGraphAddMemsetNode(&chain[0], graph, nullptr, 0, &fill));
  EXPECT_OK(
      cudaGraphAddMemcpyNode1D(&chain[1], graph, &chain[0], 1, copy.data(), data, copy.size() * 4, cudaMemcpyDefault));
  EXPECT_OK(cudaGraphAddHostNode(&chain[2], graph, &chain[1], 1, &call));
  run(instantiated(graph));
  EXPECT_EQ(copy, expected);
  ++fill.height;
  EXPECT_EQ(cudaGraphMemsetNodeSetParams(chain[0], &fill), cudaErrorInvalidValue);
}

TEST_F(Graphs, CaptureMakesTheSameNodes) {
  cudaStream_t side = nullptr;
  cudaEvent_t event = nullptr, timed = nullptr;
  int copied = 0;
  EXPECT_OK(cudaStreamCreate(&side));
  EXPECT_OK(cudaEventCreate(&event));
  EXPECT_OK(cudaEventCreate(&timed));
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMemsetAsync(number, 0, sizeof(int), stream));
  EXPECT_OK(cudaEventRecord(event, stream));
  EXPECT_OK(cudaStreamWaitEvent(side, event));
  append<<<1, 1, 0, side>>>(number, 4);
  EXPECT_OK(cudaEventRecordWithFlags(timed, stream, cudaEventRecordExternal));
  EXPECT_OK(cudaEventRecord(event, side));
  EXPECT_OK(cudaStreamWaitEvent(stream, event));

  cudaStreamCaptureStatus status{};
  const cudaGraphNode_t* after = nullptr;
  size_t count = 0;
  ASSERT_OK(cudaStreamGetCaptureInfo(stream, &status, nullptr, &graph, &after, &count));
  ASSERT_EQ(count, 2U);
  EXPECT_EQ(cudaGraphDestroy(graph), cudaErrorIllegalState);
  node = add_digit(graph, 2, {after[0], after[1]});
  EXPECT_OK(cudaStreamUpdateCaptureDependencies(stream, &node, 1, cudaStreamSetCaptureDependencies));
  EXPECT_OK(cudaMemcpyAsync(&copied, number, sizeof copied, cudaMemcpyDeviceToHost, stream));
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));

  std::vector<cudaGraphNodeType> types;
  for (cudaGraphNode_t each : nodes_of(graph)) types.push_back(type_of(each));
  EXPECT_EQ(types, (std::vector{cudaGraphNodeTypeMemset, cudaGraphNodeTypeKernel, cudaGraphNodeTypeEventRecord,
                                cudaGraphNodeTypeKernel, cudaGraphNodeTypeMemcpy}));
  run(instantiated(graph));
  EXPECT_EQ(copied, 42);
  float milliseconds = -1;
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, timed, timed));
  EXPECT_EQ(cudaEventRecordWithFlags(timed, stream, cudaEventRecordExternal), cudaErrorIllegalState);
}

TEST_F(Graphs, ARelaxedThreadMayAllocateDuringCapture) {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  void* memory = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
  EXPECT_OK(cudaMalloc(&memory, 4));
  EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
}

TEST_F(Graphs, AllocateAndFree) {
  int *scratch = nullptr, *result = nullptr;
  EXPECT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  EXPECT_OK(cudaMallocAsync(&scratch, 1000, stream));
  EXPECT_OK(cudaFreeAsync(scratch, stream));
  EXPECT_EQ(cudaFreeAsync(scratch, stream), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeAsync(number, stream), cudaErrorInvalidValue);
  EXPECT_OK(cudaMallocAsync(&result, 4, stream));
  EXPECT_OK(cudaMemsetAsync(result, 0, 4, stream));
  append<<<1, 1, 0, stream>>>(result, 6);
  ASSERT_OK(cudaStreamEndCapture(stream, &graph));
  EXPECT_EQ(result, scratch);
  cudaGraph_t clone = nullptr;
  EXPECT_EQ(cudaGraphClone(&clone, graph), cudaErrorNotSupported);
  EXPECT_EQ(cudaFree(result), cudaErrorInvalidValue);

  cudaGraphExec_t executable = instantiated(graph);
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT_EQ(cudaGraphLaunch(executable, stream), cudaErrorInvalidValue);
  EXPECT_OK(cudaFreeAsync(result, stream));
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT_OK(cudaGraphExecDestroy(executable));
  executable = instantiated(graph, cudaGraphInstantiateFlagAutoFreeOnLaunch);
  EXPECT_OK(cudaGraphLaunch(executable, stream));
  EXPECT_OK(cudaGraphExecDestroy(executable));
  EXPECT_OK(cudaGraphDestroy(graph));

  std::uint64_t used = 0;
  EXPECT_EQ(to_host(result, 1)[0], 6);
  EXPECT_OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
  EXPECT_EQ(used, 1000U);
  EXPECT_OK(cudaFree(result));
  EXPECT_OK(cudaDeviceGetGraphMemAttribute(0, cudaGraphMemAttrUsedMemCurrent, &used));
  EXPECT_EQ(used, 0U);
}

TEST_F(Graphs, ReuseTheSmallestMemoryThatIsFreedBeforeThem) {
  const auto allocate = [&](size_t bytes, const Nodes& after) {
    cudaMemAllocNodeParams asked{};
    asked.poolProps.allocType = cudaMemAllocationTypePinned;
    asked.poolProps.location.type = cudaMemLocationTypeDevice;
    asked.bytesize = bytes;
    EXPECT_OK(cudaGraphAddMemAllocNode(&node, graph, after.data(), after.size(), &asked));
    return asked.dptr;
  };
  const auto release = [&](void* memory) {
    const cudaGraphNode_t last = node;
    EXPECT_OK(cudaGraphAddMemFreeNode(&node, graph, &last, 1, memory));
    return node;
  };
  void *const large = allocate(2000, {}), *const small = allocate(1000, {node});
  const cudaGraphNode_t large_freed = release(large);
  cudaGraphNode_t last = release(small);
  for (int i = 0; i < 100; ++i) last = add_digit(graph, 0, {last});

  const auto is_new = [&](const void* memory) { return memory != small && memory != large; };
  EXPECT_TRUE(is_new(allocate(500, {})));
  EXPECT_TRUE(is_new(allocate(3000, {last})));
  EXPECT_EQ(allocate(500, {large_freed}), large);
  release(large);
  EXPECT_EQ(allocate(500, {last, node}), small);
  EXPECT_EQ(allocate(500, {node}), large);
  EXPECT_TRUE(is_new(allocate(500, {node})));
}

TEST_F(Graphs, KernelsSteerLoopsAndBranches) {
  int* left = device_zeros<int>(2);
  const int counts[] = {4, 3};
  EXPECT_OK(cudaMemcpy(left, counts, sizeof counts, cudaMemcpyHostToDevice));
  cudaGraphConditionalHandle looping = 0, choosing = 0, never = 0;
  EXPECT_OK(cudaGraphConditionalHandleCreate(&looping, graph, 1, cudaGraphCondAssignDefault));
  cudaGraphExec_t executable = nullptr;
  EXPECT_EQ(cudaGraphInstantiate(&executable, graph), cudaErrorInvalidValue);

  const cudaGraph_t body = add_conditional(graph, looping, cudaGraphCondTypeWhile, 1)[0];
  EXPECT_OK(cudaGraphConditionalHandleCreate(&never, graph, 0, cudaGraphCondAssignDefault));
  const cudaGraph_t* branches = add_conditional(graph, never, cudaGraphCondTypeIf, 2, {node});
  add_digit(branches[0], 8);
  add_digit(branches[1], 9);
  EXPECT_OK(cudaGraphConditionalHandleCreate(&choosing, body));
  EXPECT_OK(cudaStreamBeginCaptureToGraph(stream, body, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
  count_down<<<1, 1, 0, stream>>>(left, looping);
  count_down<<<1, 1, 0, stream>>>(left + 1, choosing);
  EXPECT_OK(cudaStreamEndCapture(stream, nullptr));
  const cudaGraph_t* cases = add_conditional(body, choosing, cudaGraphCondTypeSwitch, 3, nodes_of(body));
  for (int i = 0; i < 3; ++i) add_digit(cases[i], i + 1);
  const cudaHostNodeParams call{[](void*) {}, nullptr};
  EXPECT_EQ(cudaGraphAddHostNode(&node, body, nullptr, 0, &call), cudaErrorNotSupported);
  EXPECT_EQ(run(instantiated(graph)), 3219);
}

TEST_F(Graphs, SpanDevices) {
  node = add_digit(graph, 1);
  EXPECT_OK(cudaSetDevice(1));
  node = add_digit(graph, 2, {node});
  EXPECT_OK(cudaSetDevice(0));
  add_digit(graph, 3, {node});
  EXPECT_EQ(run(instantiated(graph)), 123);
}

TEST_F(Graphs, KeepUserObjectsUntilTheirLastLaunchEnds) {
  std::atomic<int> destroyed = 0;
  cudaUserObject_t object = nullptr;
  ASSERT_OK(cudaUserObjectCreate(
      &object, &destroyed, [](void* count) { ++*static_cast<std::atomic<int>*>(count); }, 1,
      cudaUserObjectNoDestructorSync));
  EXPECT_OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
  EXPECT_EQ(cudaUserObjectRelease(object), cudaErrorInvalidValue);
  const cudaGraphExec_t executable = instantiated(graph);
  EXPECT_OK(cudaGraphDestroy(graph));
  run(executable);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(destroyed, 0);
  EXPECT_OK(cudaGraphExecDestroy(executable));
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(destroyed, 1);
}

TEST_F(Graphs, AreDrawnForGraphviz) {
  add_digit(graph, 2, {add_digit(graph, 1)});
  const std::string path = testing::TempDir() + "heddle-graph-" + std::to_string(getpid());
  ASSERT_OK(cudaGraphDebugDotPrint(graph, path.c_str(), 0));
  const std::string text = (std::ostringstream() << std::ifstream(path).rdbuf()).str();
  std::remove(path.c_str());
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "append<<<(1, 1, 1), (1, 1, 1), 0>>>", text);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "node0 -> node1", text);
  EXPECT_EQ(cudaGraphDebugDotPrint(graph, (path + "/missing").c_str(), 0), cudaErrorOperatingSystem);
}

TEST_F(Graphs, EachFileHasItsOwnDefaultStream) {
  unsigned long long legacy = 0, own = 0;
  EXPECT_OK(cudaStreamGetId(cudaStreamPerThread, &own));
  EXPECT_EQ(default_stream_id_per_thread(), own);
  EXPECT_OK(cudaStreamGetId(nullptr, &legacy));
  EXPECT_NE(legacy, own);
  ASSERT_OK(capture_fill_per_thread(number, &graph));
  EXPECT_EQ(run(instantiated(graph)), 1);
}

}  // namespace
