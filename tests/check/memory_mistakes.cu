// Wrong uses of memory. A comment `case: word` marks a line that the case's report must name; see check_test.cpp.
#include <algorithm>
#include <cstdlib>

#include "check/arrays.hpp"

using namespace heddle::test;

__global__ void fill(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = i;
}

// Out of bounds.

__global__ void fill_inclusive(int* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) out[i] = i;  // one_past_end: out-of-bounds
}
HEDDLE_CASE(one_past_end) {
  const FreshArray<int> out(100);  // one_past_end: allocated
  fill_inclusive<<<2, 64>>>(out, 100);
}

__global__ void differences(const float* in, float* out) {
  const int i = threadIdx.x;
  const float before = in[i - 1];  // before_start: out-of-bounds
  out[i] = in[i] - before;
}
HEDDLE_CASE(before_start) { differences<<<1, 64>>>(ZeroArray<float>(64), FreshArray<float>(64)); }

__global__ void clear_words(unsigned* words) {
  words[threadIdx.x] = 0;  // last_byte: out-of-bounds
}
HEDDLE_CASE(last_byte) {
  const FreshArray<char> bytes(127);
  clear_words<<<1, 32>>>(reinterpret_cast<unsigned*>(static_cast<char*>(bytes)));
}

__global__ void look_up(const int* table, int* out, long stride) {
  const int value = table[threadIdx.x * stride];  // into_neighbour: out-of-bounds
  out[threadIdx.x] = value;
}
HEDDLE_CASE(into_neighbour) {
  const ZeroArray<int> table(4), neighbour(1 << 16);
  look_up<<<1, 2>>>(table, neighbour, neighbour - table);
}

__global__ void count_keys(int* bins) {
  atomicAdd(&bins[threadIdx.x % 17], 1);  // atomic_past_end: out-of-bounds
}
HEDDLE_CASE(atomic_past_end) { count_keys<<<2, 64>>>(ZeroArray<int>(16)); }

__device__ __noinline__ void put(int* row, int column) {
  row[column] = 1;  // in_called_function: out-of-bounds
}
__global__ void put_rows(int** rows) { put(rows[threadIdx.x % 2], threadIdx.x); }
HEDDLE_CASE(in_called_function) {
  const FreshArray<int> wide(32), narrow(31);  // in_called_function: allocated
  const FreshArray<int*> rows(2);
  int* const pointers[] = {wide, narrow};
  cudaMemcpy(rows, pointers, sizeof(pointers), cudaMemcpyHostToDevice);
  put_rows<<<1, 32>>>(rows);
}

__global__ void walk(int* first, int n) {
  for (int* at = first + threadIdx.x; at <= first + n; at += blockDim.x) *at = 0;  // walking_pointer: out-of-bounds
}
HEDDLE_CASE(walking_pointer) {
  int* managed = nullptr;
  cudaMallocManaged(&managed, 1000 * sizeof(int));  // walking_pointer: allocated
  walk<<<1, 64>>>(managed, 1000);
  cudaFree(managed);
}

__global__ void sum_rows(const int* starts, const int* values, int* out) {
  int sum = 0;
  for (int k = starts[threadIdx.x]; k < starts[threadIdx.x + 1]; ++k)
    sum += values[k];  // last_row_too_long: out-of-bounds
  out[threadIdx.x] = sum;
}
HEDDLE_CASE(last_row_too_long) {
  const ZeroArray<int> starts(33);
  cudaMemset(starts + 32, 9, 1);
  sum_rows<<<1, 32>>>(starts, ZeroArray<int>(8), FreshArray<int>(32));
}

__global__ void shift_tile(int* out) {
  __shared__ int tile[64], other[64];
  tile[threadIdx.x] = other[threadIdx.x] = threadIdx.x;
  __syncthreads();
  const int next = tile[threadIdx.x + 1];  // shared_past_end: out-of-bounds
  out[threadIdx.x] = next + other[63 - threadIdx.x];
}
HEDDLE_CASE(shared_past_end) { shift_tile<<<1, 64>>>(FreshArray<int>(64)); }

__global__ void stage(float* out) {
  extern __shared__ float staged[];
  staged[threadIdx.x] = 1;  // dynamic_shared_in_elements: out-of-bounds
  __syncthreads();
  out[threadIdx.x] = staged[0];
}
HEDDLE_CASE(dynamic_shared_in_elements) { stage<<<1, 64, 64>>>(FreshArray<float>(64)); }

__global__ void local_counts(int* out, int modulus) {
  int counts[8] = {};
  for (int i = 0; i < 20; ++i) counts[(i + threadIdx.x) % modulus] = i;  // local_past_end: out-of-bounds
  out[threadIdx.x] = counts[threadIdx.x % 8];
}
HEDDLE_CASE(local_past_end) { local_counts<<<1, 32>>>(FreshArray<int>(32), 9); }

__global__ void local_sum(int* out) {
  int terms[4] = {1, 2, 3, 4}, sum = 0;
  for (int i = 0; i <= 4; ++i) sum += terms[i];  // local_loop_too_long: out-of-bounds
  out[threadIdx.x] = sum;
}
HEDDLE_CASE(local_loop_too_long) { local_sum<<<1, 32>>>(FreshArray<int>(32)); }

__constant__ float weights[5];
__global__ void weigh(float* out) {
  const float weight = weights[threadIdx.x % 6];  // constant_past_end: out-of-bounds
  out[threadIdx.x] = weight;
}
HEDDLE_CASE(constant_past_end) { weigh<<<1, 32>>>(FreshArray<float>(32)); }

__global__ void use_heap(int n) {
  char* text = static_cast<char*>(malloc(n));  // heap_past_end: allocated
  text[n] = 0;                                 // heap_past_end: out-of-bounds
  free(text);
}
HEDDLE_CASE(heap_past_end) {
  use_heap<<<1, 4>>>(10);
  cudaDeviceSynchronize();
}

// Use after free.

__global__ void write_late(int* out) {
  out[threadIdx.x] = 1;  // write_after_free: use-after-free
}
HEDDLE_CASE(write_after_free) {
  int* out = nullptr;
  cudaMalloc(&out, 128);  // write_after_free: allocated
  cudaFree(out);          // write_after_free: freed
  const FreshArray<int> same_size(32);
  write_late<<<1, 32>>>(out);
}

__global__ void read_late(const int* in, int* out) {
  const int value = in[threadIdx.x];  // read_after_stream_free: use-after-free
  out[threadIdx.x] = value;
}
HEDDLE_CASE(read_after_stream_free) {
  int* in = nullptr;
  cudaMallocAsync(&in, 128, nullptr);
  cudaMemsetAsync(in, 0, 128);
  cudaFreeAsync(in, nullptr);
  cudaStreamSynchronize(nullptr);
  read_late<<<1, 32>>>(in, FreshArray<int>(32));
}

__global__ void free_early(int* out) {
  int* node = static_cast<int*>(malloc(sizeof(int)));
  *node = 1;
  free(node);              // read_after_heap_free: freed
  const int kept = *node;  // read_after_heap_free: use-after-free
  *out = kept;
}
HEDDLE_CASE(read_after_heap_free) { free_early<<<1, 1>>>(FreshArray<int>(1)); }

// Misaligned.

__global__ void load_quads(const float* in, float* out) {
  const float4 quad = reinterpret_cast<const float4*>(in + 1)[threadIdx.x];  // misaligned_vector: misaligned
  out[threadIdx.x] = quad.x + quad.w;
}
HEDDLE_CASE(misaligned_vector) { load_quads<<<1, 32>>>(ZeroArray<float>(256), FreshArray<float>(32)); }

__global__ void pack_records(char* bytes) {
  *reinterpret_cast<int*>(bytes + 5 * threadIdx.x) = 1;  // misaligned_record: misaligned
}
HEDDLE_CASE(misaligned_record) { pack_records<<<1, 32>>>(FreshArray<char>(256)); }

__global__ void carve_shared(double* out, int ints) {
  extern __shared__ int pool[];
  double* const rest = reinterpret_cast<double*>(pool + ints);
  rest[threadIdx.x] = 1;  // misaligned_shared: misaligned
  __syncthreads();
  out[threadIdx.x] = pool[ints];
}
HEDDLE_CASE(misaligned_shared) { carve_shared<<<1, 32, 1024>>>(FreshArray<double>(32), 3); }

// Pointers of the wrong side.

__global__ void scale(float* values) {
  values[threadIdx.x] = 2;  // host_vector: host-pointer-in-kernel
}
HEDDLE_CASE(host_vector) {
  std::vector<float> values(32);
  scale<<<1, 32>>>(values.data());
  cudaDeviceSynchronize();
}

struct Span {
  const int* data;
  int size;
};
__global__ void first_of(Span span, int* out) {
  const int first = span.data[0];  // host_stack_in_struct: host-pointer-in-kernel
  *out = first;
}
HEDDLE_CASE(host_stack_in_struct) {
  const int values[] = {std::rand(), 2};
  first_of<<<1, 1>>>({values, 2}, FreshArray<int>(1));
}

__global__ void set_flag(int* flag) {
  *flag = 1;  // host_global: host-pointer-in-kernel
}
HEDDLE_CASE(host_global) {
  static int flag = 0;
  set_flag<<<1, 1>>>(&flag);
  cudaDeviceSynchronize();
}

__global__ void write_optional(int* out) {
  out[threadIdx.x << 12] = 1;  // null_pointer: invalid-pointer
}
HEDDLE_CASE(null_pointer) {
  write_optional<<<1, 32>>>(nullptr);
  cudaDeviceSynchronize();
}

HEDDLE_CASE(host_reads_device) {
  const FreshArray<int> out(32);  // host_reads_device: allocated
  fill<<<1, 32>>>(out, 32);
  cudaDeviceSynchronize();
  see(out[3]);  // host_reads_device: device-pointer-on-host
}

HEDDLE_CASE(host_writes_device) {
  const FreshArray<int> in(32);
  *static_cast<volatile int*>(in) = 1;  // host_writes_device: device-pointer-on-host
}

HEDDLE_CASE(host_memcpy_of_device) {
  const ZeroArray<char> text(1 << 16);
  std::vector<char> copy(1 << 16);
  std::copy_n(&text[0], copy.size(), copy.data());  // host_memcpy_of_device: device-pointer-on-host
  see(copy[std::rand() % 2]);
}

// Results that were not waited for.

HEDDLE_CASE(copy_never_awaited) {
  const ZeroArray<int> result(32);
  const PinnedInts copy(32);
  cudaMemcpyAsync(copy, result, 128, cudaMemcpyDeviceToHost);  // copy_never_awaited: copied
  see(copy[0]);                                                // copy_never_awaited: copy-not-awaited
}

HEDDLE_CASE(other_stream_awaited) {
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  const ZeroArray<int> result(32);
  const PinnedInts copy(32);
  cudaMemcpyAsync(copy, result, 128, cudaMemcpyDeviceToHost, streams[0]);
  cudaStreamSynchronize(streams[1]);
  see(copy[31]);  // other_stream_awaited: copy-not-awaited
}

HEDDLE_CASE(earlier_event_awaited) {
  cudaEvent_t computed = nullptr;
  cudaEventCreate(&computed);
  const FreshArray<int> result(32);
  const PinnedInts copy(32);
  fill<<<1, 32>>>(result, 32);
  cudaEventRecord(computed);
  cudaMemcpyAsync(copy, result, 128, cudaMemcpyDeviceToHost);
  cudaEventSynchronize(computed);
  see(copy[7]);  // earlier_event_awaited: copy-not-awaited
}

// Leaks.

HEDDLE_CASE(device_leak) {
  int* out = nullptr;
  cudaMalloc(&out, 128);  // device_leak: leak
  fill<<<1, 32>>>(out, 32);
}

HEDDLE_CASE(pinned_leaks_in_loop) {
  for (int i = 0; i < 3; ++i) {
    void* staging = nullptr;
    cudaMallocHost(&staging, 100);  // pinned_leaks_in_loop: leak
  }
}

__global__ void keep_nodes(void** nodes) {
  nodes[threadIdx.x] = malloc(16);  // heap_leak: leak
}
HEDDLE_CASE(heap_leak) { keep_nodes<<<1, 4>>>(FreshArray<void*>(4)); }
