// A kernel's fault is an error code, and the host's own fault still reaches the program's handler.
#include <cassert>
#include <csetjmp>
#include <csignal>

__global__ void store(int* address) { address[threadIdx.x] = 1; }

sigjmp_buf recovery;
volatile sig_atomic_t host_faults = 0;

void on_fault(int) {
  host_faults = host_faults + 1;
  siglongjmp(recovery, 1);
}

int main() {
  std::signal(SIGSEGV, on_fault);
  int* volatile nowhere = nullptr;

  store<<<4, 64>>>(nowhere);
  assert(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  assert(host_faults == 0);

  if (sigsetjmp(recovery, 1) == 0) *static_cast<volatile int*>(nowhere) = 1;
  assert(host_faults == 1);

  assert(cudaDeviceReset() == cudaSuccess);
  int* values;
  assert(cudaMalloc(&values, 64 * sizeof(int)) == cudaSuccess);
  store<<<1, 64>>>(values);
  assert(cudaDeviceSynchronize() == cudaSuccess);
}
