// The texture and surface references of programs from before CUDA 12.
#include <assert.h>

#define BYTE_TEXTURE(name) texture<unsigned char, 1, cudaReadModeNormalizedFloat> name

texture<float, cudaTextureType2D> image;
static texture<int2> pairs;
BYTE_TEXTURE(bytes);
surface<void, 2> canvas;

__device__ int second_of(texture<int2> source, int index) { return tex1Dfetch(source, index).y; }

__global__ void paint() { surf2Dwrite(10.0f * threadIdx.x, canvas, threadIdx.x * sizeof(float), 0); }

__global__ void sample(float* out) {
  out[0] = tex2D(image, 2, 0.5);
  out[1] = second_of(pairs, 1);
  out[2] = tex1Dfetch(bytes, 0);
}

int main() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaArray* array;
  cudaMallocArray(&array, &format, 4, 1, cudaArraySurfaceLoadStore);
  cudaBindSurfaceToArray(canvas, array);
  paint<<<1, 4>>>();

  int* numbers;
  float* out;
  cudaMallocManaged(&numbers, 6 * sizeof(int));
  cudaMallocManaged(&out, 3 * sizeof(float));
  for (int i = 0; i < 6; ++i) numbers[i] = 255 - i;
  cudaBindTextureToArray(image, array);
  cudaBindTexture(nullptr, pairs, numbers);
  cudaBindTexture(nullptr, &bytes, numbers, &bytes.channelDesc, 4);
  sample<<<1, 1>>>(out);
  assert(cudaDeviceSynchronize() == cudaSuccess && out[0] == 20 && out[1] == 252 && out[2] == 1);

  // A setting counts from the next launch on, with no new binding.
  image.filterMode = cudaFilterModeLinear;
  cudaBindTexture(nullptr, pairs, numbers + 2, 4 * sizeof(int));
  sample<<<1, 1>>>(out);
  assert(cudaDeviceSynchronize() == cudaSuccess && out[0] == 15 && out[1] == 250);
  assert(cudaUnbindTexture(pairs) == cudaSuccess && cudaGetLastError() == cudaSuccess);
  assert(cudaBindTexture(nullptr, pairs, &format) == cudaErrorInvalidValue);
}
