// What mpi-ext.h asks of the runtime. It is not included, since it would bring in any MPI that is installed.
#include <exception>

#include "cuda/context.hpp"

extern "C" int heddleHostReachesDeviceMemory() try {
  return heddle::cuda::current_device().properties().kind == heddle::DeviceKind::Cpu;
} catch (const std::exception&) {
  return 0;  // There is no device, and the program's first CUDA call will say why.
}
