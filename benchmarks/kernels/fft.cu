// A batch of 512-point complex FFTs, one per block: radix-2 butterflies in shared memory after a bit-reversed load.
#include "harness.hpp"

constexpr int kLog = 9, kLength = 1 << kLog, kBatch = 1024;

struct alignas(8) Complex {
  float re, im;
};

#ifndef OPENCL
__global__ void fft(const Complex* __restrict__ in, Complex* __restrict__ out) {
  __shared__ Complex data[kLength];
  const int t = threadIdx.x;
  in += blockIdx.x * kLength;
  out += blockIdx.x * kLength;
  for (int i = t; i < kLength; i += blockDim.x) data[__brev(i) >> (32 - kLog)] = in[i];
  __syncthreads();

  for (int span = 1; span < kLength; span <<= 1) {
    const int k = t & (span - 1), low = 2 * t - k;
    float sine, cosine;
    sincospif(-float(k) / span, &sine, &cosine);
    const Complex a = data[low], b = data[low + span];
    const Complex turned = {b.re * cosine - b.im * sine, b.re * sine + b.im * cosine};
    data[low] = {a.re + turned.re, a.im + turned.im};
    data[low + span] = {a.re - turned.re, a.im - turned.im};
    __syncthreads();
  }
  for (int i = t; i < kLength; i += blockDim.x) out[i] = data[i];
}
#endif

int main() {
  // Each signal is a sum of a few tones, so its spectrum is known without a transform.
  constexpr int kTones = 8;
  std::vector<double> cosines(kLength), sines(kLength), want(2 * kBatch * kLength), got;
  for (int i = 0; i < kLength; ++i) {
    cosines[i] = std::cos(2 * M_PI * i / kLength);
    sines[i] = std::sin(2 * M_PI * i / kLength);
  }
  std::vector<Complex> in(kBatch * kLength);
  for (int start = 0; start < kBatch * kLength; start += kLength) {
    for (int tone = 0; tone < kTones; ++tone) {
      const int bin = bench::random_int(0, kLength);
      const double re = bench::random_real(-1, 1), im = bench::random_real(-1, 1);
      want[2 * (start + bin)] += re * kLength;
      want[2 * (start + bin) + 1] += im * kLength;
      for (int i = 0; i < kLength; ++i) {
        const int phase = bin * i % kLength;
        in[start + i].re += float(re * cosines[phase] - im * sines[phase]);
        in[start + i].im += float(re * sines[phase] + im * cosines[phase]);
      }
    }
  }
  bench::Buffer<Complex> d_in(in), d_out(in.size());
  const double ms = bench::measure([&] { LAUNCH(fft, kBatch, kLength / 2, d_in.get(), d_out.get()); });

  for (const Complex& value : d_out.read()) got.insert(got.end(), {value.re, value.im});
  return bench::report("fft", ms, bench::matches(got, want, {1e-3}));
}
