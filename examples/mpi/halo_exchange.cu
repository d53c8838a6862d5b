// Heat spreads over a plate that wraps round at its edges. Each rank has a band of rows, and swaps its first and last
// with its neighbours at each step. It is plain CUDA and MPI.
//
//   heddlecc -ccbin mpicxx -O2 examples/mpi/halo_exchange.cu -o halo_exchange
//   mpirun -n 2 ./halo_exchange
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

constexpr int kSize = 512, kSteps = 200;
constexpr float kRate = 0.2F;
constexpr double kWave = 4 * 2 * M_PI / kSize;

/// MPI_Abort ends every rank. MPI_Finalize would wait for the others, which are waiting for this one.
void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "%s\n", cudaGetErrorName(status));
  MPI_Abort(MPI_COMM_WORLD, 1);
}

bool mpi_takes_device_pointers() {
#if MPIX_CUDA_AWARE_SUPPORT
  return MPIX_Query_cuda_support();
#else
  return false;
#endif
}

/// Sends one row of device memory, and receives another.
void swap_rows(const float* out, int to, float* in, int from) {
  static const bool is_direct = mpi_takes_device_pointers();
  if (is_direct) {
    MPI_Sendrecv(out, kSize, MPI_FLOAT, to, 0, in, kSize, MPI_FLOAT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return;
  }
  float row[kSize];
  check(cudaMemcpy(row, out, sizeof row, cudaMemcpyDeviceToHost));
  MPI_Sendrecv_replace(row, kSize, MPI_FLOAT, to, 0, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  check(cudaMemcpy(in, row, sizeof row, cudaMemcpyHostToDevice));
}

/// Row 0 and the row after the last are the neighbours'.
__global__ void diffuse(const float* before, float* after) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y + 1;
  const float* row = before + y * kSize;
  const float around = row[(x + 1) % kSize] + row[(x + kSize - 1) % kSize] + row[x - kSize] + row[x + kSize];
  after[y * kSize + x] = row[x] + kRate * (around - 4 * row[x]);
}

/// This pattern keeps its shape, and fades by a known factor.
double heat_at(int x, int y, int step) {
  return std::sin(kWave * x) * std::cos(kWave * y) * std::pow(1 - 4 * kRate * (1 - std::cos(kWave)), step);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int first = kSize * rank / ranks, rows = kSize * (rank + 1) / ranks - first;
  const int above = (rank + ranks - 1) % ranks, below = (rank + 1) % ranks;

  std::vector<float> band(rows * kSize);
  for (int i = 0; i < rows * kSize; ++i) band[i] = heat_at(i % kSize, first + i / kSize, 0);
  float *before = nullptr, *after = nullptr;
  check(cudaMalloc(&before, (rows + 2) * kSize * sizeof(float)));
  check(cudaMalloc(&after, (rows + 2) * kSize * sizeof(float)));
  check(cudaMemcpy(before + kSize, band.data(), band.size() * sizeof(float), cudaMemcpyHostToDevice));

  for (int step = 0; step < kSteps; ++step) {
    check(cudaDeviceSynchronize());  // MPI knows nothing of streams.
    swap_rows(before + kSize, above, before + (rows + 1) * kSize, below);
    swap_rows(before + rows * kSize, below, before, above);
    diffuse<<<dim3(kSize / 256, rows), 256>>>(before, after);
    check(cudaGetLastError());
    std::swap(before, after);
  }

  check(cudaMemcpy(band.data(), before + kSize, band.size() * sizeof(float), cudaMemcpyDeviceToHost));
  check(cudaFree(before));
  check(cudaFree(after));
  int wrong = 0;
  for (int i = 0; i < rows * kSize; ++i)
    wrong += !(std::abs(band[i] - heat_at(i % kSize, first + i / kSize, kSteps)) < 1e-5);
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0) {
    std::printf("%d ranks, %d steps, rows sent from %s memory: %d wrong cells\n", ranks, kSteps,
                mpi_takes_device_pointers() ? "device" : "host", wrong);
  }
  MPI_Finalize();
  return wrong != 0;
}
