// What the Runtime API's calls cost, from few objects to very many. docs/overheads.md has the figures.
#include <algorithm>
#include <cstring>
#include <random>

#include "with_cuda.hpp"

namespace heddle::bench {
namespace {

__global__ void nothing(int) {}
__global__ void count_down(int* left, cudaGraphConditionalHandle more) { cudaGraphSetConditional(more, --*left > 0); }
__constant__ int table[64];

void launch(cudaStream_t stream = nullptr) { nothing<<<1, 32, 0, stream>>>(0); }

// Streams and events. The argument is the number of streams.

void launch_beside_idle_streams(State& state) {
  const Streams idle(state.range());
  repeat(state, 1, [] { launch(); });
}
MEASURE(launch_beside_idle_streams)->Arg(0)->Arg(1000);

void launch_and_wait_beside_idle_streams(State& state) {
  const Streams idle(state.range());
  repeat(state, 1, [] {
    launch();
    finish();
  });
}
MEASURE(launch_and_wait_beside_idle_streams)->Arg(0)->Arg(1000);

void launch_on_each_stream(State& state) {
  const Streams streams(state.range());
  repeat(state, state.range(), [&] {
    for (cudaStream_t stream : streams) launch(stream);
    finish();
  });
}
MEASURE(launch_on_each_stream)->Arg(10)->Arg(1000)->Arg(10000);

void launch_and_wait_on_each_stream(State& state) {
  const Streams streams(state.range());
  repeat(state, state.range(), [&] {
    for (cudaStream_t stream : streams) {
      launch(stream);
      check(cudaStreamSynchronize(stream));
    }
  });
}
MEASURE(launch_and_wait_on_each_stream)->Arg(10)->Arg(1000)->Arg(10000);

/// Each stream's launch waits for that of the stream before.
void chain_streams(State& state) {
  const Streams streams(state.range());
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  repeat(state, state.range(), [&] {
    for (cudaStream_t stream : streams) {
      check(cudaStreamWaitEvent(stream, event));
      launch(stream);
      check(cudaEventRecord(event, stream));
    }
    check(cudaEventSynchronize(event));
  });
  check(cudaEventDestroy(event));
}
MEASURE(chain_streams)->Arg(10)->Arg(1000)->Arg(10000);

void create_use_and_destroy_streams(State& state) {
  repeat(state, state.range(), [&] {
    for (cudaStream_t stream : Streams(state.range())) launch(stream);
    finish();
  });
}
MEASURE(create_use_and_destroy_streams)->Arg(10)->Arg(1000)->Arg(10000);

void time_a_launch(State& state) {
  cudaEvent_t start = nullptr, end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  repeat(state, 1, [&] {
    float milliseconds = 0;
    check(cudaEventRecord(start));
    launch();
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
  });
  check(cudaEventDestroy(start));
  check(cudaEventDestroy(end));
}
MEASURE(time_a_launch);

void create_record_and_destroy_events(State& state) {
  std::vector<cudaEvent_t> events(state.range());
  repeat(state, state.range(), [&] {
    for (cudaEvent_t& event : events) check(cudaEventCreate(&event));
    for (cudaEvent_t event : events) check(cudaEventRecord(event));
    for (cudaEvent_t event : events) check(cudaEventDestroy(event));
  });
}
MEASURE(create_record_and_destroy_events)->Arg(10)->Arg(100000);

void launch_and_poll(State& state) {
  repeat(state, 1, [] {
    launch();
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) {
    }
  });
}
MEASURE(launch_and_poll);

/// The argument is the number of launches, each followed by a host function, before a wait.
void call_the_host(State& state) {
  repeat(state, state.range(), [&] {
    for (int i = 0; i < state.range(); ++i) {
      launch();
      check(cudaLaunchHostFunc(nullptr, [](void*) {}, nullptr));
    }
    finish();
  });
}
MEASURE(call_the_host)->Arg(1)->Arg(1000);

// Memory

void malloc_and_free(State& state) {
  repeat(state, 1, [&] {
    void* memory = nullptr;
    check(cudaMalloc(&memory, state.range()));
    check(cudaFree(memory));
  });
}
MEASURE(malloc_and_free)->Arg(256)->Arg(1 << 20)->Arg(64 << 20)->Arg(2LL << 30);

void ordered_malloc_and_free(State& state) {
  repeat(state, 1, [&] {
    void* memory = nullptr;
    check(cudaMallocAsync(&memory, state.range(), nullptr));
    check(cudaFreeAsync(memory, nullptr));
  });
}
MEASURE(ordered_malloc_and_free)->Arg(256)->Arg(64 << 20);

/// The arguments are how many are live at once, and the most bytes in one. They are freed in no order.
void keep_allocations(State& state) {
  std::vector<void*> live(state.range(0));
  repeat(state, state.range(0), [&] {
    std::minstd_rand random;
    for (void*& memory : live) check(cudaMalloc(&memory, 1 + random() % state.range(1)));
    std::shuffle(live.begin(), live.end(), random);
    for (void* memory : live) check(cudaFree(memory));
  });
}
MEASURE(keep_allocations)->Args({100, 4096})->Args({100000, 4096})->Args({10000, 1 << 20});

/// Fills 256 MiB that the process has never had, in allocations of the given size. `each` is for a byte.
void first_touch(State& state) {
  constexpr std::int64_t kBytes = 256 << 20;
  std::vector<void*> parts(kBytes / state.range());
  repeat(state, kBytes, [&] {
    check(cudaDeviceReset());
    for (void*& part : parts) check(cudaMalloc(&part, state.range()));
    for (void* part : parts) check(cudaMemset(part, 1, state.range()));
    for (void* part : parts) check(cudaFree(part));
  });
}
MEASURE(first_touch)->Arg(4 << 10)->Arg(100 << 10)->Arg(1 << 20)->Arg(3 << 20)->Arg(256 << 20);

// Copies and fills, of the given number of bytes

void plain_memcpy(State& state) {
  std::vector<char> to(state.range()), from(state.range());
  repeat(state, state.range(), [&] {
    std::memcpy(to.data(), from.data(), to.size());
    benchmark::ClobberMemory();
  });
}
MEASURE(plain_memcpy)->Arg(64 << 10)->Arg(1 << 20)->Arg(16 << 20)->Arg(256 << 20);

void upload(State& state) {
  const DeviceArray<char> to(state.range());
  const std::vector<char> from(state.range());
  repeat(state, state.range(), [&] { check(cudaMemcpy(to, from.data(), from.size(), cudaMemcpyHostToDevice)); });
}
MEASURE(upload)->Arg(4)->Arg(64 << 10)->Arg(1 << 20)->Arg(16 << 20)->Arg(256 << 20);

void upload_asynchronously(State& state) {
  const DeviceArray<char> to(state.range());
  const std::vector<char> from(state.range());
  repeat(state, state.range(), [&] { check(cudaMemcpyAsync(to, from.data(), from.size(), cudaMemcpyHostToDevice)); });
}
MEASURE(upload_asynchronously)->Arg(4)->Arg(64 << 10)->Arg(1 << 20);

void download(State& state) {
  const DeviceArray<char> from(state.range());
  std::vector<char> to(state.range());
  repeat(state, state.range(), [&] { check(cudaMemcpy(to.data(), from, to.size(), cudaMemcpyDeviceToHost)); });
}
MEASURE(download)->Arg(4)->Arg(16 << 20);

void copy_to_symbol(State& state) {
  const int values[std::size(table)] = {};
  repeat(state, 1, [&] { check(cudaMemcpyToSymbol(table, values, sizeof values)); });
}
MEASURE(copy_to_symbol);

void fill(State& state) {
  const DeviceArray<char> to(state.range());
  repeat(state, state.range(), [&] {
    check(cudaMemset(to, 1, state.range()));
    finish();
  });
}
MEASURE(fill)->Arg(4)->Arg(1 << 20)->Arg(16 << 20)->Arg(256 << 20);

/// The arguments are the width and the pitch of rows that span 4 MiB. `each` is for a row.
void copy_rows(State& state) {
  constexpr std::int64_t kBytes = 4 << 20;
  const std::int64_t width = state.range(0), pitch = state.range(1);
  const DeviceArray<char> to(kBytes), from(kBytes);
  repeat(state, kBytes / pitch, [&] {
    check(cudaMemcpy2D(to, width, from, pitch, width, kBytes / pitch, cudaMemcpyDeviceToDevice));
    finish();
  });
}
MEASURE(copy_rows)->Args({4, 4})->Args({4, 16})->Args({12, 16})->Args({100, 128})->Args({4000, 4096});

void fill_rows(State& state) {
  constexpr std::int64_t kBytes = 4 << 20;
  const std::int64_t width = state.range(0), pitch = state.range(1);
  const DeviceArray<char> to(kBytes);
  repeat(state, kBytes / pitch, [&] {
    check(cudaMemset2D(to, pitch, 1, width, kBytes / pitch));
    finish();
  });
}
MEASURE(fill_rows)->Args({4, 16})->Args({4000, 4096});

/// From a cube of 128 floats a side, a box of the given width and the whole height and depth. `each` is for a row.
void copy_box(State& state) {
  constexpr std::size_t kSide = 128, kPitch = kSide * sizeof(float);
  const DeviceArray<float> to(kSide * kSide * kSide), from(kSide * kSide * kSide);
  cudaMemcpy3DParms box{};
  box.extent = {state.range() * sizeof(float), kSide, kSide};
  box.srcPtr = make_cudaPitchedPtr(from, kPitch, kPitch, kSide);
  box.dstPtr = make_cudaPitchedPtr(to, box.extent.width, box.extent.width, kSide);
  box.kind = cudaMemcpyDeviceToDevice;
  repeat(state, kSide * kSide, [&] {
    check(cudaMemcpy3D(&box));
    finish();
  });
}
MEASURE(copy_box)->Arg(1)->Arg(128);

// Graphs, of the given number of nodes

struct Graph {
  Graph() { check(cudaGraphCreate(&handle, 0)); }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() { check(cudaGraphDestroy(handle)); }

  cudaGraphNode_t add_launch(const cudaGraphNode_t* after = nullptr) {
    cudaGraphNode_t node = nullptr;
    check(cudaGraphAddKernelNode(&node, handle, after, after ? 1 : 0, &launch));
    return nodes.emplace_back(node);
  }
  template <class Work>
  void capture(cudaStream_t stream, Work work) const {
    check(cudaStreamBeginCaptureToGraph(stream, handle, nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
    work();
    check(cudaStreamEndCapture(stream, nullptr));
  }

  cudaGraph_t handle = nullptr;
  std::vector<cudaGraphNode_t> nodes;
  int argument = 0;
  void* arguments[1] = {&argument};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(nothing), 1, 32, 0, arguments, nullptr};
};

struct Chain : Graph {
  explicit Chain(std::size_t length) {
    while (nodes.size() < length) add_launch(nodes.empty() ? nullptr : &nodes.back());
  }
};

struct Executable {
  explicit Executable(const Graph& graph) { check(cudaGraphInstantiate(&handle, graph.handle, 0)); }
  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  ~Executable() { check(cudaGraphExecDestroy(handle)); }

  void run() const {
    check(cudaGraphLaunch(handle, nullptr));
    finish();
  }

  cudaGraphExec_t handle = nullptr;
};

void node_counts(benchmark::internal::Benchmark* benchmark) { benchmark->Arg(10)->Arg(1000)->Arg(100000); }

void build_graph(State& state) {
  repeat(state, state.range(), [&] { const Chain chain(state.range()); });
}
MEASURE(build_graph)->Apply(node_counts);

/// One node comes before all the others and one after them, by edges that are added one at a time.
void build_wide_graph(State& state) {
  repeat(state, state.range(), [&] {
    Graph graph;
    const cudaGraphNode_t first = graph.add_launch(), last = graph.add_launch();
    for (int i = 0; i < state.range(); ++i) {
      const cudaGraphNode_t node = graph.add_launch();
      check(cudaGraphAddDependencies(graph.handle, &first, &node, nullptr, 1));
      check(cudaGraphAddDependencies(graph.handle, &node, &last, nullptr, 1));
    }
  });
}
MEASURE(build_wide_graph)->Apply(node_counts);

void capture_graph(State& state) {
  const Streams stream(1);
  repeat(state, state.range(), [&] {
    Graph().capture(stream[0], [&] {
      for (int i = 0; i < state.range(); ++i) launch(stream[0]);
    });
  });
}
MEASURE(capture_graph)->Apply(node_counts);

/// Each launch has a temporary buffer.
void capture_allocations(State& state) {
  const Streams stream(1);
  repeat(state, state.range(), [&] {
    Graph().capture(stream[0], [&] {
      for (int i = 0; i < state.range(); ++i) {
        void* memory = nullptr;
        check(cudaMallocAsync(&memory, 1024, stream[0]));
        launch(stream[0]);
        check(cudaFreeAsync(memory, stream[0]));
      }
    });
  });
}
MEASURE(capture_allocations)->Arg(10)->Arg(1000)->Arg(10000);

void clone_graph_and_find_nodes(State& state) {
  const Chain chain(state.range());
  repeat(state, state.range(), [&] {
    cudaGraph_t clone = nullptr;
    check(cudaGraphClone(&clone, chain.handle));
    for (cudaGraphNode_t node : chain.nodes) check(cudaGraphNodeFindInClone(&node, node, clone));
    check(cudaGraphDestroy(clone));
  });
}
MEASURE(clone_graph_and_find_nodes)->Arg(10)->Arg(1000)->Arg(10000);

void instantiate_graph(State& state) {
  const Chain chain(state.range());
  repeat(state, state.range(), [&] { const Executable executable(chain); });
}
MEASURE(instantiate_graph)->Apply(node_counts);

void run_graph(State& state) {
  const Executable executable{Chain(state.range())};
  repeat(state, state.range(), [&] { executable.run(); });
}
MEASURE(run_graph)->Apply(node_counts);

void set_one_node_and_run_graph(State& state) {
  const Chain chain(state.range());
  const Executable executable(chain);
  repeat(state, state.range(), [&] {
    check(cudaGraphExecKernelNodeSetParams(executable.handle, chain.nodes.front(), &chain.launch));
    executable.run();
  });
}
MEASURE(set_one_node_and_run_graph)->Apply(node_counts);

void update_and_run_graph(State& state) {
  const Chain chain(state.range());
  const Executable executable(chain);
  repeat(state, state.range(), [&] {
    cudaGraphExecUpdateResultInfo result{};
    check(cudaGraphExecUpdate(executable.handle, chain.handle, &result));
    executable.run();
  });
}
MEASURE(update_and_run_graph)->Apply(node_counts);

/// The argument is the number of turns of a loop that a kernel steers.
void run_loop_in_graph(State& state) {
  const Streams stream(1);
  const DeviceArray<int> left(1);
  const Graph graph;
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph.handle, 1, cudaGraphCondAssignDefault));
  cudaGraphNode_t node = nullptr;
  check(cudaGraphAddNode(&node, graph.handle, nullptr, nullptr, 0, &loop));
  check(cudaStreamBeginCaptureToGraph(stream[0], loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
                                      cudaStreamCaptureModeGlobal));
  count_down<<<1, 1, 0, stream[0]>>>(left, loop.conditional.handle);
  check(cudaStreamEndCapture(stream[0], nullptr));
  const Executable executable(graph);
  const auto turns = static_cast<int>(state.range());
  repeat(state, turns, [&] {
    check(cudaMemcpy(left, &turns, sizeof turns, cudaMemcpyHostToDevice));
    executable.run();
  });
}
MEASURE(run_loop_in_graph)->Arg(1)->Arg(1000);

// Questions

void get_device_properties(State& state) {
  cudaDeviceProp properties;
  repeat(state, 1, [&] { check(cudaGetDeviceProperties(&properties, 0)); });
}
MEASURE(get_device_properties);

void get_device_attribute(State& state) {
  int value = 0;
  repeat(state, 1, [&] { check(cudaDeviceGetAttribute(&value, cudaDevAttrMultiProcessorCount, 0)); });
}
MEASURE(get_device_attribute);

void get_best_block_size(State& state) {
  int blocks = 0, threads = 0;
  repeat(state, 1, [&] { check(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, nothing)); });
}
MEASURE(get_best_block_size);

void get_free_memory(State& state) {
  std::size_t free_bytes = 0, total_bytes = 0;
  repeat(state, 1, [&] { check(cudaMemGetInfo(&free_bytes, &total_bytes)); });
}
MEASURE(get_free_memory);

}  // namespace
}  // namespace heddle::bench
