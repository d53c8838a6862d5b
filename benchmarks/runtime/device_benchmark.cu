// What kernels pay for textures, printf and malloc. docs/overheads.md has the figures.
#include <fcntl.h>
#include <unistd.h>

#include "with_cuda.hpp"

namespace heddle::bench {
namespace {

constexpr int kSide = 1024, kPixels = kSide * kSide;

/// Each thread samples one place in a square image, which is turned a little.
template <class Sample>
__global__ void turn_image(float* out, Sample sample) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  out[y * kSide + x] = sample(0.95F * x + 0.1F * y, 0.95F * y - 0.1F * x);
}

template <class Sample>
void sample_image(State& state, Sample sample) {
  const DeviceArray<float> out(kPixels);
  repeat(state, kPixels, [&] {
    turn_image<<<dim3(kSide / 16, kSide / 16), dim3(16, 16)>>>(out, sample);
    finish();
  });
}

template <class Element>
class Texture {
 public:
  Texture(cudaResourceType type, cudaTextureFilterMode filter, cudaTextureReadMode read = cudaReadModeElementType) {
    cudaResourceDesc resource{};
    resource.resType = type;
    if (type == cudaResourceTypeLinear) {
      resource.res.linear = {elements_, cudaCreateChannelDesc<Element>(), kPixels * sizeof(Element)};
    } else {
      resource.res.pitch2D = {elements_, cudaCreateChannelDesc<Element>(), kSide, kSide, kSide * sizeof(Element)};
    }
    cudaTextureDesc sampling{};
    sampling.filterMode = filter;
    sampling.readMode = read;
    check(cudaCreateTextureObject(&handle, &resource, &sampling, nullptr));
  }
  Texture(const Texture&) = delete;
  Texture& operator=(const Texture&) = delete;
  ~Texture() { check(cudaDestroyTextureObject(handle)); }

  cudaTextureObject_t handle = 0;

 private:
  DeviceArray<Element> elements_{kPixels};
};

__device__ int clamped(int index) { return min(max(index, 0), kSide - 1); }

void nearest_by_pointer(State& state) {
  const DeviceArray<float> image(kPixels);
  sample_image(state, [in = +image] __device__(float x, float y) {
    return in[clamped(floorf(y)) * kSide + clamped(floorf(x))];
  });
}
MEASURE(nearest_by_pointer);

void nearest_by_texture(State& state) {
  const Texture<float> image(cudaResourceTypePitch2D, cudaFilterModePoint);
  sample_image(state, [in = image.handle] __device__(float x, float y) { return tex2D<float>(in, x, y); });
}
MEASURE(nearest_by_texture);

void nearest_by_fetch(State& state) {
  const Texture<float> image(cudaResourceTypeLinear, cudaFilterModePoint);
  sample_image(state, [in = image.handle] __device__(float x, float y) {
    return tex1Dfetch<float>(in, clamped(floorf(y)) * kSide + clamped(floorf(x)));
  });
}
MEASURE(nearest_by_fetch);

void bilinear_by_pointer(State& state) {
  const DeviceArray<float> image(kPixels);
  sample_image(state, [in = +image] __device__(float x, float y) {
    const float left = floorf(x - 0.5F), top = floorf(y - 0.5F), across = x - 0.5F - left, down = y - 0.5F - top;
    const auto row = [&](int index) {
      const float* const start = in + clamped(index) * kSide;
      return (1 - across) * start[clamped(left)] + across * start[clamped(left + 1)];
    };
    return (1 - down) * row(top) + down * row(top + 1);
  });
}
MEASURE(bilinear_by_pointer);

void bilinear_by_texture(State& state) {
  const Texture<float> image(cudaResourceTypePitch2D, cudaFilterModeLinear);
  sample_image(state, [in = image.handle] __device__(float x, float y) { return tex2D<float>(in, x, y); });
}
MEASURE(bilinear_by_texture);

void bilinear_colours_by_texture(State& state) {
  const Texture<uchar4> image(cudaResourceTypePitch2D, cudaFilterModeLinear, cudaReadModeNormalizedFloat);
  sample_image(state, [in = image.handle] __device__(float x, float y) {
    const float4 colour = tex2D<float4>(in, x, y);
    return colour.x + colour.y + colour.z + colour.w;
  });
}
MEASURE(bilinear_colours_by_texture);

void create_and_destroy_texture(State& state) {
  const Texture<float> image(cudaResourceTypePitch2D, cudaFilterModePoint);
  cudaResourceDesc resource{};
  const cudaTextureDesc sampling{};
  check(cudaGetTextureObjectResourceDesc(&resource, image.handle));
  repeat(state, 1, [&] {
    cudaTextureObject_t texture = 0;
    check(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
    check(cudaDestroyTextureObject(texture));
  });
}
MEASURE(create_and_destroy_texture);

constexpr int kBlock = 128;

__global__ void print() { printf("thread %d of block %d has %f\n", threadIdx.x, blockIdx.x, 0.5 * threadIdx.x); }

/// The argument is the number of threads that print a line.
void print_lines(State& state) {
  std::fflush(stdout);
  const int report = dup(STDOUT_FILENO), nowhere = open("/dev/null", O_WRONLY);
  dup2(nowhere, STDOUT_FILENO);
  repeat(state, state.range(), [&] {
    print<<<state.range() / kBlock, kBlock>>>();
    finish();
  });
  std::fflush(stdout);
  dup2(report, STDOUT_FILENO);
  close(report);
  close(nowhere);
}
MEASURE(print_lines)->Arg(kBlock)->Arg(1 << 17);

__global__ void take(void** pointers) {
  pointers[blockIdx.x * blockDim.x + threadIdx.x] = malloc(16 + threadIdx.x % 32);
}
__global__ void give_back(void** pointers) { free(pointers[blockIdx.x * blockDim.x + threadIdx.x]); }

/// The argument is the number of threads, and of allocations that are live at once.
void malloc_and_free_in_kernels(State& state) {
  const DeviceArray<void*> pointers(state.range());
  repeat(state, state.range(), [&] {
    take<<<state.range() / kBlock, kBlock>>>(pointers);
    give_back<<<state.range() / kBlock, kBlock>>>(pointers);
    finish();
  });
}
MEASURE(malloc_and_free_in_kernels)->Arg(kBlock)->Arg(1 << 17);

}  // namespace
}  // namespace heddle::bench
