// `ranks CASE`, under mpirun. Rank 1 is the one that goes wrong.
#include <mpi-ext.h>
#include <mpi.h>

#include <algorithm>
#include <cstdio>
#include <string_view>
#include <vector>

__global__ void add(int* values, int amount) { values[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

int main(int argc, char** argv) {
  // Large enough that MPI copies between the processes directly.
  constexpr int kCount = 1 << 18, kBlock = 256;
  int *values = nullptr, rank = 0;
  cudaMalloc(&values, kCount * sizeof(int));
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const std::string_view test = argv[1];

  if (rank == 0) cudaMemset(values, 0, kCount * sizeof(int));
  cudaDeviceSynchronize();
  MPI_Bcast(values, kCount, MPI_INT, 0, MPI_COMM_WORLD);
  add<<<kCount / kBlock + (test == "overrun" && rank == 1), kBlock>>>(test == "fault" && rank == 1 ? nullptr : values,
                                                                      rank + 1);
  if (cudaDeviceSynchronize() != cudaSuccess) return 3;
  MPI_Allreduce(MPI_IN_PLACE, values, kCount, MPI_INT, MPI_SUM, MPI_COMM_WORLD);

  std::vector<int> sums(kCount);
  cudaMemcpy(sums.data(), values, kCount * sizeof(int), cudaMemcpyDeviceToHost);
  int threads = 0;
  cudaDeviceGetAttribute(&threads, cudaDevAttrMultiProcessorCount, 0);
  MPI_Allreduce(MPI_IN_PLACE, &threads, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 0 && test == "threads") {
    std::printf("%d\n", threads);
  } else if (rank == 0) {
    const auto [least, most] = std::ranges::minmax(sums);
    std::printf("aware %d, sums from %d to %d\n", MPIX_Query_cuda_support(), least, most);
  }
  cudaFree(values);
  MPI_Finalize();
}
