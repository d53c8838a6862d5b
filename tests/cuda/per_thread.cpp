// A file with per-thread default streams, in a program whose other files have the legacy one.
#define CUDA_API_PER_THREAD_DEFAULT_STREAM
#include <cuda_runtime.h>

unsigned long long default_stream_id_per_thread() {
  unsigned long long id = 0;
  cudaStreamGetId(nullptr, &id);
  return id;
}

cudaError_t capture_fill_per_thread(int* data, cudaGraph_t* graph) {
  cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeGlobal);
  cudaMemsetAsync(data, 1, 1);
  return cudaStreamEndCapture(nullptr, graph);
}
