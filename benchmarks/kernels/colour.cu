// Converts sRGB pixels, stored as structs of four bytes, to lightness, chroma and hue (CIE LCh).
#include "harness.hpp"

constexpr int kWidth = 800, kHeight = 600;

struct alignas(4) Pixel {
  unsigned char r, g, b, a;
};

#ifndef OPENCL
__device__ float linearise(unsigned char level) {
  float v = level / 255.0f;
  return v <= 0.04045f ? v / 12.92f : powf((v + 0.055f) / 1.055f, 2.4f);
}

__device__ float compress(float t) { return t > 0.008856f ? cbrtf(t) : 7.787f * t + 16.0f / 116.0f; }

__global__ void to_lch(const Pixel* image, float* lch, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x < width && y < height) {
    const Pixel p = image[y * width + x];
    const float r = linearise(p.r), g = linearise(p.g), b = linearise(p.b);
    const float fx = compress((0.4124f * r + 0.3576f * g + 0.1805f * b) / 0.9505f);
    const float fy = compress(0.2126f * r + 0.7152f * g + 0.0722f * b);
    const float fz = compress((0.0193f * r + 0.1192f * g + 0.9505f * b) / 1.089f);
    const float red_green = 500.0f * (fx - fy), yellow_blue = 200.0f * (fy - fz);
    float hue = atan2f(yellow_blue, red_green);
    if (hue < 0.0f) hue += 6.2831853f;

    float3* out = reinterpret_cast<float3*>(lch);
    out[y * width + x] =
        make_float3(116.0f * fy - 16.0f, sqrtf(red_green * red_green + yellow_blue * yellow_blue), hue);
  }
}
#endif

int main() {
  std::vector<Pixel> image(kWidth * kHeight);
  auto level = [] { return static_cast<unsigned char>(bench::random_int(0, 256)); };
  for (Pixel& p : image) p = {level(), level(), level(), 255};
  bench::Buffer<Pixel> d_image(image);
  bench::Buffer<float> d_lch(3 * image.size());
  const dim3 block(16, 16), grid(bench::ceil_div(kWidth, 16), bench::ceil_div(kHeight, 16));
  const double ms = bench::measure([&] { LAUNCH(to_lch, grid, block, d_image.get(), d_lch.get(), kWidth, kHeight); });

  double linear[256];
  for (int i = 0; i < 256; ++i) linear[i] = i <= 10 ? i / 255.0 / 12.92 : std::pow((i / 255.0 + 0.055) / 1.055, 2.4);
  auto f = [](double t) { return t > 0.008856 ? std::cbrt(t) : 7.787 * t + 16.0 / 116; };
  // Compared in Cartesian form, because the hue of a grey is arbitrary.
  auto got = d_lch.read();
  std::vector<double> want;
  for (size_t i = 0; i < image.size(); ++i) {
    const float chroma = got[3 * i + 1], hue = got[3 * i + 2];
    got[3 * i + 1] = chroma * std::cos(hue);
    got[3 * i + 2] = chroma * std::sin(hue);
    const double r = linear[image[i].r], g = linear[image[i].g], b = linear[image[i].b];
    const double fx = f((0.4124 * r + 0.3576 * g + 0.1805 * b) / 0.9505), fy = f(0.2126 * r + 0.7152 * g + 0.0722 * b);
    const double fz = f((0.0193 * r + 0.1192 * g + 0.9505 * b) / 1.089);
    want.insert(want.end(), {116 * fy - 16, 500 * (fx - fy), 200 * (fy - fz)});
  }
  return bench::report("colour", ms, bench::matches(got, want, {1e-3}));
}
