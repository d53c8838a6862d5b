// The functions of detail/unsupported_api.h and cuda_gl_interop.h.
#include "cuda/status.hpp"

using namespace heddle::cuda;

namespace {

constexpr const char* kGraphics = "no memory is shared with a graphics API; copy it through the host";
constexpr const char* kArrays = "every array has one plane and its own memory; ask cudaArrayGetInfo";
constexpr const char* kDriver = "the driver API is not offered; use the Runtime API";
constexpr const char* kLibraries = "only code that heddlecc built can run; use heddle::compile at run time";

cudaError_t refuse(const char* function, const char* reason) {
  return api(function, [reason] { throw Refusal(cudaErrorNotSupported, reason); });
}

}  // namespace

// C's calling convention lets a function ignore its arguments.
#define UNSUPPORTED(name, reason) \
  extern "C" cudaError_t heddle_##name(...) { return refuse(#name, reason); }

UNSUPPORTED(cudaGraphicsMapResources, kGraphics)
UNSUPPORTED(cudaGraphicsUnmapResources, kGraphics)
UNSUPPORTED(cudaGraphicsUnregisterResource, kGraphics)
UNSUPPORTED(cudaGraphicsResourceSetMapFlags, kGraphics)
UNSUPPORTED(cudaGraphicsResourceGetMappedPointer, kGraphics)
UNSUPPORTED(cudaGraphicsResourceGetMappedMipmappedArray, kGraphics)
UNSUPPORTED(cudaGraphicsSubResourceGetMappedArray, kGraphics)
UNSUPPORTED(cudaDestroyExternalMemory, kGraphics)
UNSUPPORTED(cudaDestroyExternalSemaphore, kGraphics)
UNSUPPORTED(cudaArrayGetPlane, kArrays)
UNSUPPORTED(cudaArrayGetMemoryRequirements, kArrays)
UNSUPPORTED(cudaMipmappedArrayGetMemoryRequirements, kArrays)
UNSUPPORTED(cudaDeviceFlushGPUDirectRDMAWrites, kDriver)
UNSUPPORTED(cudaGetDriverEntryPoint, kDriver)
UNSUPPORTED(cudaGetDriverEntryPointByVersion, kDriver)
UNSUPPORTED(cudaGetExportTable, kDriver)
UNSUPPORTED(cudaLibraryLoadData, kLibraries)
UNSUPPORTED(cudaLibraryLoadFromFile, kLibraries)
UNSUPPORTED(cudaLibraryGetKernel, kLibraries)
UNSUPPORTED(cudaLibraryGetGlobal, kLibraries)
UNSUPPORTED(cudaLibraryUnload, kLibraries)
UNSUPPORTED(cudaGraphicsGLRegisterBuffer, kGraphics)
UNSUPPORTED(cudaGraphicsGLRegisterImage, kGraphics)
UNSUPPORTED(cudaGLGetDevices, kGraphics)
UNSUPPORTED(cudaGLSetGLDevice, kGraphics)
UNSUPPORTED(cudaGLRegisterBufferObject, kGraphics)
UNSUPPORTED(cudaGLUnregisterBufferObject, kGraphics)
UNSUPPORTED(cudaGLMapBufferObject, kGraphics)
UNSUPPORTED(cudaGLUnmapBufferObject, kGraphics)
