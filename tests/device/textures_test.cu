// Arrays, textures and surfaces, against the formulas that CUDA documents.
#include <cuda_fp16.h>

#include <numeric>

#include "on_device.hpp"

namespace heddle::test {
namespace {

using Floats = std::vector<float>;

template <class T>
void upload(cudaArray_t array, const std::vector<T>& elements) {
  cudaMemcpy3DParms copy = {};
  cudaArrayGetInfo(nullptr, &copy.extent, nullptr, array);
  const auto [width, height, depth] = copy.extent;
  copy.extent = {width, std::max<size_t>(height, 1), std::max<size_t>(depth, 1)};
  copy.srcPtr = make_cudaPitchedPtr(const_cast<T*>(elements.data()), width * sizeof(T), width, copy.extent.height);
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  EXPECT_EQ(cudaMemcpy3D(&copy), cudaSuccess) << heddleGetLastErrorMessage();
}

template <class T>
cudaResourceDesc array_of(const std::vector<T>& elements, cudaExtent extent, unsigned flags = 0,
                          cudaChannelFormatDesc format = cudaCreateChannelDesc<T>()) {
  cudaResourceDesc resource = {};
  EXPECT_EQ(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags), cudaSuccess);
  upload(resource.res.array.array, elements);
  return resource;
}

/// 0, 1, 2 and so on.
Floats counting(size_t count) {
  Floats values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

cudaTextureDesc sampling(cudaTextureFilterMode filter, cudaTextureAddressMode address = cudaAddressModeClamp,
                         bool normalised = false) {
  return {.addressMode = {address, address, address},
          .filterMode = filter,
          .borderColor = {-8},
          .normalizedCoords = normalised};
}

cudaTextureObject_t texture_of(const cudaResourceDesc& resource, const cudaTextureDesc& how) {
  cudaTextureObject_t texture = 0;
  EXPECT_EQ(cudaCreateTextureObject(&texture, &resource, &how, nullptr), cudaSuccess) << heddleGetLastErrorMessage();
  return texture;
}

class Textures : public testing::Test {
  void TearDown() override { cudaDeviceReset(), cudaGetLastError(); }
};

TEST_F(Textures, AddressAndFilterAlongOneAxis) {
  const cudaResourceDesc array = array_of(Floats{10, 20, 30, 40}, {4, 0, 0});
  const auto fetch = [&](const cudaTextureDesc& how, const Floats& places) {
    return on_device<float>(
        places, [texture = texture_of(array, how)] __device__(float x) { return tex1D<float>(texture, x); });
  };
  const Floats outside = {-0.375f, -0.125f, 0.3f, 1, 1.375f, NAN};
  EXPECT_EQ(fetch(sampling(cudaFilterModePoint, cudaAddressModeClamp, true), outside),
            (Floats{10, 10, 20, 40, 40, 10}));
  EXPECT_EQ(fetch(sampling(cudaFilterModePoint, cudaAddressModeWrap, true), outside), (Floats{30, 40, 20, 10, 20, 10}));
  EXPECT_EQ(fetch(sampling(cudaFilterModePoint, cudaAddressModeMirror, true), outside),
            (Floats{20, 10, 20, 40, 30, 10}));
  EXPECT_EQ(fetch(sampling(cudaFilterModePoint, cudaAddressModeBorder, true), outside),
            (Floats{-8, -8, 20, -8, -8, 10}));
  EXPECT_EQ(fetch(sampling(cudaFilterModePoint, cudaAddressModeWrap), {-1, 2.9f, 5, INFINITY}),
            (Floats{10, 30, 40, 40}));
  EXPECT_EQ(fetch(sampling(cudaFilterModeLinear), {0, 0.5f, 1, 1.75f, 1e30f}), (Floats{10, 10, 15, 22.5f, 40}));
  EXPECT_EQ(fetch(sampling(cudaFilterModeLinear, cudaAddressModeWrap, true), {0, 1}), (Floats{25, 25}));
  EXPECT_EQ(fetch(sampling(cudaFilterModeLinear, cudaAddressModeBorder), {0, 4, -3}), (Floats{1, 16, -8}));
  // The weight has eight bits.
  EXPECT_EQ(fetch(sampling(cudaFilterModeLinear), {0.501f, 0.504f}), (Floats{10, 10 + 10.0f / 256}));
}

TEST_F(Textures, FilterAcrossAxesButNotLayers) {
  const auto volume = texture_of(array_of(counting(24), {4, 3, 2}), sampling(cudaFilterModeLinear));
  const auto layers = texture_of(array_of(counting(24), {4, 3, 2}, cudaArrayLayered), sampling(cudaFilterModeLinear));
  using Results = std::array<float, 7>;
  const Results seen = on_device<Results>(Floats{1.75f}, [=] __device__(float x) {
    const float4 corners = tex2Dgather<float4>(layers, x, 2);
    return Results{tex3D<float>(volume, x, 2, 1),
                   tex2DLayered<float>(layers, x, 2, 1),
                   tex2DLayered<float>(layers, x, 2, -5),
                   corners.x,
                   corners.y,
                   corners.z,
                   corners.w};
  })[0];
  EXPECT_EQ(seen, (Results{1.25f + 6 + 6, 1.25f + 6 + 12, 1.25f + 6, 9, 10, 6, 5}));
}

TEST_F(Textures, ConvertNarrowChannels) {
  cudaTextureDesc normalising = sampling(cudaFilterModePoint);
  normalising.readMode = cudaReadModeNormalizedFloat;
  const cudaResourceDesc bytes = array_of(std::vector<uchar4>{{0, 51, 255, 7}}, {1, 1, 0});
  const auto raw = texture_of(bytes, sampling(cudaFilterModePoint)), unit = texture_of(bytes, normalising);
  const auto shorts = texture_of(array_of(std::vector<short>{-32768}, {1, 1, 0}), normalising);
  const auto halves = texture_of(array_of(std::vector<half2>{{1.5f, -2}}, {1, 1, 0}, 0, cudaCreateChannelDescHalf2()),
                                 sampling(cudaFilterModeLinear));
  using Results = std::array<float, 5>;
  const Results seen = on_device<Results>(Floats{0}, [=] __device__(float x) {
    uchar4 stored;
    tex2D(&stored, raw, x, 0);
    const float4 scaled = tex2D<float4>(unit, x, 0);
    return Results{float(stored.w), scaled.y, scaled.z, tex2D<float>(shorts, x, 0), tex2D<float2>(halves, x, 0).y};
  })[0];
  EXPECT_EQ(seen, (Results{7, 0.2f, 1, -1, -2}));
}

TEST_F(Textures, ReadLinearAndPitchedMemory) {
  float* memory = nullptr;
  cudaMalloc(&memory, 16 * sizeof(float));
  cudaMemcpy(memory, counting(16).data(), 16 * sizeof(float), cudaMemcpyHostToDevice);
  const auto line = texture_of({cudaResourceTypeLinear, {.linear = {memory, cudaCreateChannelDesc<float2>(), 24}}}, {});
  EXPECT_EQ(on_device<float>(std::vector{-1, 0, 2, 3}, [=] __device__(int i) { return tex1Dfetch<float2>(line, i).y; }),
            (Floats{0, 1, 5, 0}));
  const auto rows =
      texture_of({cudaResourceTypePitch2D, {.pitch2D = {memory, cudaCreateChannelDesc<float>(), 3, 2, 32}}}, {});
  EXPECT_EQ(on_device<float>(Floats{1, 7}, [=] __device__(float x) { return tex2D<float>(rows, x, 1); }),
            (Floats{9, 10}));
}

TEST_F(Textures, CubesAreIndexedByDirection) {
  const auto cube = texture_of(array_of(counting(24), {2, 2, 6}, cudaArrayCubemap), {});
  const std::vector<float3> directions = {{2, 1, 1}, {-2, 1, 1}, {1, 2, 1}, {1, -2, 1}, {1, 1, 2}, {1, 1, -2}};
  EXPECT_EQ(
      on_device<float>(directions, [=] __device__(float3 to) { return texCubemap<float>(cube, to.x, to.y, to.z); }),
      (Floats{0, 4 + 1, 8 + 3, 12 + 1, 16 + 1, 20}));
}

TEST_F(Textures, BlendMipmapLevels) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  ASSERT_EQ(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {4, 2, 0}, 100), cudaSuccess);
  cudaArray_t level = nullptr;
  for (int number = 0; number < 3; ++number) {
    ASSERT_EQ(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, number), cudaSuccess);
    upload(level, Floats(8, 10 * number));
  }
  cudaTextureDesc how = {.mipmapFilterMode = cudaFilterModeLinear, .maxMipmapLevelClamp = 99};
  EXPECT_EQ(on_device<float>(Floats{-1, 0.25f, 1, 7},
                             [texture = texture_of(resource, how)] __device__(float detail) {
                               return tex2DLod<float>(texture, 0.5f, 0.5f, detail);
                             }),
            (Floats{0, 2.5f, 10, 20}));
  how.normalizedCoords = true;
  EXPECT_EQ(on_device<float>(Floats{0, 0.25f, 0.5f, 9},
                             [texture = texture_of(resource, how)] __device__(float step) {
                               return tex2DGrad<float>(texture, 0.5f, 0.5f, {step, 0}, {0, step});
                             }),
            (Floats{0, 0, 10, 20}));
  EXPECT_EQ(cudaFreeArray(level), cudaErrorInvalidValue);
  EXPECT_EQ(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, 3), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeMipmappedArray(resource.res.mipmap.mipmap), cudaSuccess);
}

TEST_F(Textures, CubesChooseALevelByGradient) {
  cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  ASSERT_EQ(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {4, 4, 6}, 3, cudaArrayCubemap),
            cudaSuccess);
  for (int number = 0; number < 3; ++number) {
    cudaArray_t level = nullptr;
    ASSERT_EQ(cudaGetMipmappedArrayLevel(&level, resource.res.mipmap.mipmap, number), cudaSuccess);
    upload(level, Floats(96, number));
  }
  const auto cube = texture_of(resource, {.normalizedCoords = true, .maxMipmapLevelClamp = 99});
  // From two units away a face is four wide. A step along the direction itself moves nothing.
  EXPECT_EQ(on_device<float>(Floats{1, 2, 4},
                             [=] __device__(float step) {
                               return texCubemapGrad<float>(cube, 1, -2, 0, {0, 0, step, 0}, {8, -16, 0, 0});
                             }),
            (Floats{0, 1, 2}));
}

__global__ void read_past_the_end(cudaSurfaceObject_t surface) { surf2Dread<float>(surface, 0, 2); }

TEST_F(Textures, SurfacesWriteAndKeepToTheirBounds) {
  const cudaResourceDesc array = array_of(counting(6), {3, 2, 0}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t surface = 0;
  ASSERT_EQ(cudaCreateSurfaceObject(&surface, &array), cudaSuccess);
  EXPECT_EQ(on_device<float>(std::vector{-1, 1, 3},
                             [=] __device__(int x) {
                               surf2Dwrite(-1.0f, surface, 4 * x, 0, cudaBoundaryModeZero);
                               return 10 * surf2Dread<float>(surface, 4 * x, 9, cudaBoundaryModeClamp) +
                                      surf2Dread<float>(surface, 4 * x, 1, cudaBoundaryModeZero);
                             }),
            (Floats{30, 44, 50}));
  Floats after(6);
  EXPECT_EQ(cudaMemcpy2DFromArray(after.data(), 12, array.res.array.array, 0, 0, 12, 2, cudaMemcpyDeviceToHost),
            cudaSuccess);
  EXPECT_EQ(after, (Floats{0, -1, 2, 3, 4, 5}));
  read_past_the_end<<<1, 1>>>(surface);
  EXPECT_NE(cudaDeviceSynchronize(), cudaSuccess);
}

TEST_F(Textures, CopiesKeepToTheArray) {
  const cudaArray_t array = array_of(counting(6), {3, 2, 0}).res.array.array;
  Floats seen(4);
  EXPECT_EQ(cudaMemcpy2DArrayToArray(array, 0, 1, array, 4, 0, 8, 1), cudaSuccess);
  EXPECT_EQ(cudaMemcpyFromArray(seen.data(), array, 8, 0, 16, cudaMemcpyDeviceToHost), cudaSuccess);
  EXPECT_EQ(seen, (Floats{2, 1, 2, 5}));
  EXPECT_EQ(cudaMemcpyToArray(array, 0, 1, seen.data(), 16, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 4, 0, seen.data(), 16, 12, 1, cudaMemcpyHostToDevice), cudaErrorInvalidValue);
  EXPECT_EQ(cudaFreeArray(array), cudaSuccess);
  EXPECT_EQ(cudaFreeArray(array), cudaErrorInvalidResourceHandle);
}

TEST_F(Textures, BadDescriptionsAreRefused) {
  cudaArray_t array = nullptr;
  const auto floats = cudaCreateChannelDesc<float>(), triples = cudaCreateChannelDesc<float3>(),
             doubles = cudaCreateChannelDesc<double>();
  EXPECT_EQ(cudaMallocArray(&array, &triples, 4), cudaErrorInvalidChannelDescriptor);
  EXPECT_EQ(cudaMallocArray(&array, &doubles, 4), cudaErrorInvalidChannelDescriptor);
  EXPECT_EQ(cudaMallocArray(&array, &floats, 0), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMalloc3DArray(&array, &floats, {4, 4, 5}, cudaArrayCubemap), cudaErrorInvalidValue);
  EXPECT_EQ(cudaMalloc3DArray(&array, &floats, {100000, 100000, 100000}), cudaErrorMemoryAllocation);

  const auto create = [](const cudaResourceDesc& resource, const cudaTextureDesc& how) {
    cudaTextureObject_t texture = 0;
    return cudaCreateTextureObject(&texture, &resource, &how, nullptr);
  };
  const cudaResourceDesc integers = array_of(std::vector{1}, {1, 0, 0});
  float on_host = 0;
  EXPECT_EQ(create(integers, sampling(cudaFilterModeLinear)), cudaErrorInvalidFilterSetting);
  EXPECT_EQ(create(integers, {.readMode = cudaReadModeNormalizedFloat}), cudaErrorInvalidNormSetting);
  EXPECT_EQ(create({cudaResourceTypeLinear, {.linear = {&on_host, floats, 4}}}, {}), cudaErrorInvalidValue);

  const cudaTextureObject_t texture = texture_of(integers, {});
  EXPECT_EQ(cudaDestroySurfaceObject(texture), cudaErrorInvalidValue);
  EXPECT_EQ(cudaDestroyTextureObject(texture), cudaSuccess);
  EXPECT_EQ(cudaDestroyTextureObject(texture), cudaErrorInvalidValue);
}

}  // namespace
}  // namespace heddle::test
