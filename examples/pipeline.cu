// Copies, smooths and squares four pieces of a signal on two streams, inside NVTX ranges. To see where the time goes:
//
//   heddle run --profile examples/pipeline.cu
#include <nvtx3/nvToolsExtCudaRt.h>

#include <algorithm>
#include <cstdio>

constexpr int kPieces = 4, kPiece = 1 << 20, kWindow = 64;

__global__ void smooth(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
  for (int k = 0; k < kWindow; ++k) sum += in[i + k];
  out[i] = sum / kWindow;
}

__global__ void square(float* data) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] *= data[i];
}

int main() {
  nvtxRangePush("prepare");
  float *signal, *result, *in[2], *out[2];
  cudaMallocHost(&signal, (kPieces * kPiece + kWindow) * sizeof(float));
  cudaMallocHost(&result, kPieces * kPiece * sizeof(float));
  std::fill_n(signal, kPieces * kPiece + kWindow, 3.0F);
  cudaStream_t streams[2];
  for (int s = 0; s < 2; ++s) {
    cudaStreamCreate(&streams[s]);
    nvtxNameCudaStreamA(streams[s], s == 0 ? "even pieces" : "odd pieces");
    cudaMalloc(&in[s], (kPiece + kWindow) * sizeof(float));
    cudaMalloc(&out[s], kPiece * sizeof(float));
  }
  nvtxRangePop();

  nvtxRangePush("filter");
  for (int piece = 0; piece < kPieces; ++piece) {
    const int s = piece % 2;
    cudaMemcpyAsync(in[s], signal + piece * kPiece, (kPiece + kWindow) * sizeof(float), cudaMemcpyDefault, streams[s]);
    smooth<<<kPiece / 256, 256, 0, streams[s]>>>(in[s], out[s]);
    square<<<kPiece / 256, 256, 0, streams[s]>>>(out[s]);
    cudaMemcpyAsync(result + piece * kPiece, out[s], kPiece * sizeof(float), cudaMemcpyDefault, streams[s]);
  }
  if (cudaDeviceSynchronize() != cudaSuccess) return 1;
  nvtxRangePop();

  const bool right = std::count(result, result + kPieces * kPiece, 9.0F) == kPieces * kPiece;
  cudaDeviceReset();  // This frees everything.
  std::puts(right ? "right" : "wrong");
  return right ? 0 : 1;
}
