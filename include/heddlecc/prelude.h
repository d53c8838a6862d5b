// heddlecc reads this before each CUDA source file.
#pragma once
#pragma clang system_header

#include <cuda_runtime.h>

/// What Clang turns `<<<...>>>` into.
extern "C" unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared = 0,
                                                void* stream = 0) __asm__("heddle_push_call_configuration");

namespace __heddle {

/// heddlecc mends `pointer + n` into `pointer + Bytes() + n` where that is a `void*`, and `+= n` into `+= Bytes() = n`.
struct Bytes {
  long count;

  __HEDDLE_ANYWHERE Bytes operator=(long bytes) const { return {bytes}; }
  friend __HEDDLE_ANYWHERE char* operator+(const void* pointer, Bytes) { return (char*)pointer; }
  template <class Void>
  friend __HEDDLE_ANYWHERE Void*& operator+=(Void*& pointer, Bytes bytes) {
    return pointer = (char*)pointer + bytes.count;
  }
  template <class Void>
  friend __HEDDLE_ANYWHERE Void*& operator-=(Void*& pointer, Bytes bytes) {
    return pointer = (char*)pointer - bytes.count;
  }
};

}  // namespace __heddle

// The host code that Clang generates calls NVIDIA's runtime by fixed symbol names. Defining those as local symbols
// sends the calls to Heddle, and leaves NVIDIA's runtime free to share the process.
#ifndef __CUDA_ARCH__
namespace __heddle {

extern const char image[] __asm__(__HEDDLE_IMAGE__) __attribute__((visibility("hidden")));

void** register_image(const void* image) __asm__("heddle_register_image");
void unregister_image(void** handle) __asm__("heddle_unregister_image");
void register_kernel(void** handle, const void* stub, const char* name) __asm__("heddle_register_kernel");
void register_variable(void** handle, const void* shadow, const char* name) __asm__("heddle_register_variable");
int pop_configuration(dim3* grid, dim3* block, size_t* shared, void** stream) __asm__("heddle_pop_call_configuration");

// Clang registers a file's kernels after its static objects are constructed, too late for a constructor that launches
// one. So its function is called early as well, if there is one, and only the first call and the last clean-up count.
// Only assembly can name that function: in C++ the name would be taken, and Clang would pick another.
__asm__(
    ".weakref __heddle_module_ctor, __cuda_module_ctor\n"
    ".pushsection .data.rel.ro, \"aw\"\n"
    ".balign 8\n"
    "__heddle_registration: .quad __heddle_module_ctor\n"
    ".popsection");
extern void (*const registration)() __asm__("__heddle_registration") __attribute__((visibility("hidden")));

__attribute__((constructor(101))) static void register_early() {
  if (registration) registration();
  // With -dc the device link registers the kernels. It defines this symbol, so that it cannot be forgotten.
  __asm__ volatile("" : : "r"(image));
}

static int registrations;
static void** image_handle;

// Clang makes these calls after it has dropped unused functions, hence `used`.
#define __HEDDLE_ROUTE(symbol, ...)                        \
  static auto route_##symbol __VA_ARGS__ __asm__(#symbol); \
  __attribute__((used)) static auto route_##symbol __VA_ARGS__

__HEDDLE_ROUTE(__cudaRegisterFatBinary, (void*)->void**) {
  if (++registrations == 1) image_handle = register_image(image);
  return image_handle;
}
__HEDDLE_ROUTE(__cudaRegisterFatBinaryEnd, (void**)->void) {}
__HEDDLE_ROUTE(__cudaUnregisterFatBinary, (void** handle)->void) {
  if (--registrations == 0) unregister_image(handle);
}

__HEDDLE_ROUTE(__cudaRegisterFunction,
               (void** handle, void* stub, char* name, char*, int, void*, void*, void*, void*, void*)->int) {
  if (registrations == 1) register_kernel(handle, stub, name);
  return 0;
}

__HEDDLE_ROUTE(__cudaRegisterVar, (void** handle, void* shadow, char* name, char*, int, size_t, int, int)->void) {
  if (registrations == 1) register_variable(handle, shadow, name);
}

__HEDDLE_ROUTE(__cudaRegisterTexture, (void** handle, void* reference, char* name, char*, int, int, int)->void) {
  if (registrations == 1) register_variable(handle, reference, name);
}
__HEDDLE_ROUTE(__cudaRegisterSurface, (void** handle, void* reference, char* name, char*, int, int)->void) {
  if (registrations == 1) register_variable(handle, reference, name);
}

__HEDDLE_ROUTE(__cudaPopCallConfiguration, (dim3 * grid, dim3* block, size_t* shared, void** stream)->int) {
  return pop_configuration(grid, block, shared, stream);
}

__HEDDLE_ROUTE(cudaLaunchKernel,
               (const void* stub, dim3 grid, dim3 block, void** arguments, size_t shared, cudaStream_t stream)->int) {
  if (const cudaError_t status = refresh_textures()) return status;
  return ::cudaLaunchKernel(stub, grid, block, arguments, shared, stream);
}

#undef __HEDDLE_ROUTE

}  // namespace __heddle
#endif
