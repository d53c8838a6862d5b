// The OpenCL back end of harness.hpp.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <fstream>
#include <iterator>
#include <map>
#include <string>

#define LAUNCH(kernel, grid, block, ...) bench::launch(#kernel, grid, block, __VA_ARGS__)

struct dim3 {
  dim3(size_t x, size_t y = 1, size_t z = 1) : x(x), y(y), z(z) {}
  size_t x, y, z;
};

struct alignas(16) float4 {
  float x, y, z, w;
};

namespace bench {

template <class T>
using Pointer = cl_mem;

inline void check(cl_int status, const char* what) {
  if (status != CL_SUCCESS) fail(what, ("OpenCL error " + std::to_string(status)).c_str());
}

class Runtime {
 public:
  static Runtime& get() {
    static Runtime runtime;
    return runtime;
  }

  cl_kernel kernel(const char* name) {
    cl_kernel& kernel = kernels_[name];
    cl_int status = CL_SUCCESS;
    if (!kernel) kernel = clCreateKernel(program_, name, &status);
    check(status, name);
    return kernel;
  }

  cl_context context;
  cl_command_queue queue;

 private:
  Runtime() {
    cl_platform_id platform;
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, nullptr));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device_, nullptr));
    context = clCreateContext(nullptr, 1, &device_, nullptr, nullptr, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device_, 0, &status);
    check(status, "clCreateCommandQueue");
    const std::string cu_path = __BASE_FILE__;
    build(cu_path.substr(0, cu_path.rfind('.')) + ".cl");
  }

  void build(const std::string& path) {
    std::ifstream file(path);
    if (!file) fail(path.c_str(), "cannot open");
    const std::string source(std::istreambuf_iterator<char>(file), {});
    const char* text = source.c_str();
    cl_int status;
    program_ = clCreateProgramWithSource(context, 1, &text, nullptr, &status);
    check(status, "clCreateProgramWithSource");
    if (clBuildProgram(program_, 1, &device_, "", nullptr, nullptr) == CL_SUCCESS) return;

    size_t size;
    CHECK(clGetProgramBuildInfo(program_, device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size));
    std::string log(size, '\0');
    CHECK(clGetProgramBuildInfo(program_, device_, CL_PROGRAM_BUILD_LOG, size, log.data(), nullptr));
    fail(path.c_str(), log.c_str());
  }

  cl_device_id device_;
  cl_program program_;
  std::map<std::string, cl_kernel> kernels_;
};

inline cl_mem allocate(size_t bytes) {
  cl_int status;
  cl_mem memory = clCreateBuffer(Runtime::get().context, CL_MEM_READ_WRITE, bytes, nullptr, &status);
  check(status, "clCreateBuffer");
  return memory;
}

inline void release(cl_mem memory) { CHECK(clReleaseMemObject(memory)); }

inline void upload(cl_mem to, const void* from, size_t bytes) {
  CHECK(clEnqueueWriteBuffer(Runtime::get().queue, to, CL_TRUE, 0, bytes, from, 0, nullptr, nullptr));
}

inline void download(void* to, cl_mem from, size_t bytes) {
  CHECK(clEnqueueReadBuffer(Runtime::get().queue, from, CL_TRUE, 0, bytes, to, 0, nullptr, nullptr));
}

inline void synchronize() { CHECK(clFinish(Runtime::get().queue)); }

template <class... Args>
void launch(const char* name, dim3 grid, dim3 block, Args... args) {
  cl_kernel kernel = Runtime::get().kernel(name);
  cl_uint index = 0;
  (CHECK(clSetKernelArg(kernel, index++, sizeof args, &args)), ...);
  const size_t local[] = {block.x, block.y, block.z};
  const size_t global[] = {grid.x * block.x, grid.y * block.y, grid.z * block.z};
  const cl_uint dims = global[2] > 1 ? 3 : global[1] > 1 ? 2 : 1;
  CHECK(clEnqueueNDRangeKernel(Runtime::get().queue, kernel, dims, nullptr, global, local, 0, nullptr, nullptr));
}

}  // namespace bench
