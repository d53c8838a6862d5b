// Kernels whose launches name their blocks, so that they get code for those alone. Each is checked against the host.
#include <algorithm>
#include <climits>
#include <cmath>
#include <functional>

#include "counting.hpp"

namespace {

__global__ void note_shape(int* out) { out[threadIdx.y * blockDim.x + threadIdx.x] = 100 * blockDim.x + blockDim.y; }

TEST(KnownBlocks, AKernelStillRunsBlocksThatWereNotForeseen) {
  const dim3 block(16, 4);
  for (const dim3 actual : {dim3(16, 4), dim3(32, 2), dim3(4, 16), dim3(64)}) {
    const Counting out(64);
    if (actual.x == 16) {
      note_shape<<<1, block>>>(out.data());
    } else {
      int* data = out.data();
      void* arguments[] = {&data};
      cudaLaunchKernel(note_shape, 1, actual, arguments);
    }
    EXPECT_EQ(out.result(), std::vector<int>(64, 100 * actual.x + actual.y));
  }
}

constexpr int kTableWidth = 200;

template <class Index>
__global__ void look_up_coordinates(int* out, const int* table, Index first, Index width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Index flat = static_cast<unsigned>(first) + i;
  out[i] = table[static_cast<int>(flat / width % 8) * kTableWidth + static_cast<int>(flat % width)];
}

template <class Index>
void check_coordinates(Index first, Index width) {
  const Counting out(512), table(32 * kTableWidth);
  constexpr int kMiddle = 16 * kTableWidth;
  look_up_coordinates<<<4, 128>>>(out.data(), table.data() + kMiddle, first, width);
  const auto expected = [&](int i) {
    const Index flat = static_cast<unsigned>(first) + i;
    return kMiddle + static_cast<int>(flat / width % 8) * kTableWidth + static_cast<int>(flat % width);
  };
  EXPECT_EQ(out.result(), tabulate(512, expected)) << first << " / " << width;
}

TEST(KnownBlocks, AFlatIndexIsCutRightWhateverItsSignAndTheDivisor) {
  for (const int first : {0, -300, INT_MAX - 100}) {
    for (const int width : {1, 7, 32, 33, 56, 199}) {
      check_coordinates<int>(first, width);
      check_coordinates<unsigned>(first, width);
    }
    check_coordinates<int>(first, -40);
  }
}

__global__ void rows_along_x(int* out, const int* in, int width) {
  __shared__ int last;
  const int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
  const int own = in[row * width + column];
  if (threadIdx.x == 2 && threadIdx.y == 5) last = own;
  __syncthreads();
  out[row * width + column] = own + 10000 * last;
}

TEST(KnownBlocks, ThreadsKeepTheirIndicesWhenYRunsAcrossTheLanes) {
  const Counting out(6 * 32), in(6 * 32);
  rows_along_x<<<dim3(2, 2), dim3(3, 16)>>>(out.data(), in.data(), 32);
  EXPECT_EQ(out.result(),
            tabulate(6 * 32, [](int i) { return i + 10000 * ((i / 96 * 3 + 2) * 32 + i % 32 / 16 * 16 + 5); }));
}

__global__ void halve_down_a_column(int* out, const int* in) {
  out[threadIdx.y] = in[threadIdx.y / 2] + in[threadIdx.x ^ 1];
}

TEST(KnownBlocks, ABlockMayBeOneThreadWide) {
  const Counting out(64), in(64);
  halve_down_a_column<<<1, dim3(1, 64)>>>(out.data(), in.data());
  EXPECT_EQ(out.result(), tabulate(64, [](int i) { return i / 2 + 1; }));
}

__global__ void sum_own_row(int* out, const int* in, int width) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  int sum = 0;
  for (int column = 0; column < width; ++column) sum = sum % 1000 * 3 + in[row * width + column];
  out[row] = sum;
}

TEST(KnownBlocks, ARowForEachThreadIsReadInOrderAndNoFurther) {
  for (const int width : {1, 3, 4, 5, 18}) {
    const Counting out(128), in(128 * width);
    sum_own_row<<<2, 64>>>(out.data(), in.data(), width);
    const auto expected = [&](int row) {
      int sum = 0;
      for (int column = 0; column < width; ++column) sum = sum % 1000 * 3 + row * width + column;
      return sum;
    };
    EXPECT_EQ(out.result(), tabulate(128, expected)) << width;
  }
}

__global__ void number_segments(int* out, unsigned size, unsigned scale) {
  const unsigned position = blockIdx.x * blockDim.x + threadIdx.x, within = position % size;
  out += position / size * (2 * size);
  out[within] = within * scale;
}

TEST(KnownBlocks, RunsShorterThanAGangWorkThroughAPointerOfEachThread) {
  for (const int size : {2, 8, 16, 128}) {
    const Counting out(512);
    number_segments<<<8, 32>>>(out.data(), size, 3);
    EXPECT_EQ(out.result(), tabulate(512, [&](int i) { return i & size ? i : i % size * 3; })) << size;
  }
}

__global__ void bitonic_step(int* keys, int size, int distance) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x, other = own ^ distance;
  if (other > own && (keys[own] > keys[other]) == ((own & size) == 0)) {
    const int kept = keys[own];
    keys[own] = keys[other];
    keys[other] = kept;
  }
}

TEST(KnownBlocks, ButterfliesOfEveryDistanceSort) {
  constexpr int kCount = 512;
  const Counting keys(kCount);
  std::transform(keys.data(), keys.data() + kCount, keys.data(), [](int i) { return i * 211 % kCount; });
  for (int size = 2; size <= kCount; size *= 2) {
    for (int distance = size / 2; distance > 0; distance /= 2) bitonic_step<<<4, 128>>>(keys.data(), size, distance);
  }
  EXPECT_EQ(keys.result(), tabulate(kCount, std::identity()));
}

__global__ void divide_by_less_one(unsigned* out, unsigned divisor) {
  if (threadIdx.x % (divisor - 1) == 3) out[0] = 7 / (divisor - 1);
}

TEST(KnownArguments, ADivisionByZeroGivesWhatItDoesAtRunTime) {
  const Counting out(2);
  divide_by_less_one<<<1, 32>>>(reinterpret_cast<unsigned*>(out.data()), 1);
  EXPECT_EQ(out.result(), (std::vector{-1, 1}));
}

__global__ void add_to_channels(int* out, const int* in) {
  const int first = threadIdx.x * 3 * 2;
  for (int channel = 0; channel < 3; ++channel) out[first + channel] = in[first + channel] + 1000;
}

TEST(KnownBlocks, AThreadSeesItsOwnStoresThroughAnArrayThatOverlaps) {
  constexpr int kCount = 1024, kThreads = 64;
  for (const int shift : {0, 1, 2, 512}) {
    const Counting data(kCount);
    add_to_channels<<<1, kThreads>>>(data.data() + shift, data.data());
    std::vector<int> expected = tabulate(kCount, std::identity());
    for (int i = 0; i < 6 * kThreads; ++i) {
      if (i % 6 < 3) expected[i + shift] = expected[i] + 1000;
    }
    EXPECT_EQ(data.result(), expected) << shift;
  }
}

__global__ void take_logarithms(double* out, const int* in, int turns) {
  const double p = in[threadIdx.x] / 64.0 + 1.0 / 128;
  double sum = 0;
  for (int k = 0; k < turns; ++k) sum += (in[threadIdx.x] + k) % 3 ? log(p) : 2 * log(1 - p);
  out[threadIdx.x] = sum;
}

TEST(KnownBlocks, OneCallOfAMathFunctionServesBothArms) {
  const Counting in(64), out(128);
  auto* sums = reinterpret_cast<double*>(out.data());
  take_logarithms<<<1, 64>>>(sums, in.data(), 4);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  for (int i = 0; i < 64; ++i) {
    const double p = i / 64.0 + 1.0 / 128;
    const int seconds = i % 3 == 0 ? 2 : 1;
    EXPECT_NEAR(sums[i], (4 - seconds) * std::log(p) + seconds * 2 * std::log(1 - p), 1e-13) << i;
  }
}

template <int kBits>
__global__ void shift_out(int* out) {
#pragma clang diagnostic ignored "-Wshift-count-overflow"
  out[1] <<= kBits;
  out[2] = -out[2] >> kBits;
}

TEST(KnownArguments, AConstantShiftMayExceedTheWidth) {
  const Counting out(3);
  shift_out<40><<<1, 1>>>(out.data());
  EXPECT_EQ(out.result(), (std::vector{0, 0, -1}));
}

__global__ void share_of_warp(int* data) {
  int total = data[threadIdx.x], partial = total;
  for (int distance = 16; distance > 0; distance /= 2) total += __shfl_xor_sync(~0u, total, distance);
  for (int distance = 8; distance > 0; distance /= 2) partial = max(partial, __shfl_xor_sync(~0u, partial, distance));
  data[threadIdx.x] = 100 * total + partial;
}

TEST(KnownBlocks, OnlyAWholeButterflyGivesEveryLaneTheSameTotal) {
  const Counting data(64);
  share_of_warp<<<1, 64>>>(data.data());
  EXPECT_EQ(data.result(), tabulate(64, [](int i) { return 100 * (496 + i / 32 * 1024) + (i | 15); }));
}

__global__ void fill_both(int* words, int4* structs, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  words[i] = -i;
  if (i < count / 4) structs[i] = {-4 * i, -4 * i - 1, -4 * i - 2, -4 * i - 3};
}

TEST(KnownBlocks, OutputTooLargeForTheCacheArrivesWhole) {
  constexpr int kCount = (10 << 20) + 20;
  const Counting words(kCount + 4), structs(kCount + 4);
  for (const int start : {4, 0}) {
    fill_both<<<kCount / 256 + 1, 256>>>(words.data() + start, reinterpret_cast<int4*>(structs.data() + start), kCount);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    int wrong = 0;
    for (int i = 0; i < kCount; ++i) wrong += words.data()[start + i] != -i || structs.data()[start + i] != -i;
    EXPECT_EQ(wrong, 0) << start;
  }
}

__global__ void sum_rows(int* out, const int* in, int rows) {
  for (int row = 0; row < rows; ++row) {
    int total = in[row * 32 + threadIdx.x];
    for (int distance = 16; distance > 0; distance /= 2) total += __shfl_xor_sync(~0u, total, distance);
    if (threadIdx.x == 0) out[row] = total;
  }
}

TEST(KnownBlocks, OneLaneMayKeepTheTotalOfEachButterfly) {
  const Counting in(128), out(4);
  sum_rows<<<1, 32>>>(out.data(), in.data(), 4);
  EXPECT_EQ(out.result(), tabulate(4, [](int row) { return 496 + row * 1024; }));
}

__global__ void choose_by_switch(int* data, int way) {
  int value = 0;
  switch (way) {
    case 1:
      value = data[threadIdx.x] + 1000;
      break;
    case 2:
      if (data[threadIdx.x] % 2 != 0) return;
      [[fallthrough]];
    default:
      value = threadIdx.x * threadIdx.x + 7;
  }
  data[threadIdx.x] = value;
}

TEST(KnownBlocks, AShortBlockThatNoLaneReachesChangesNothing) {
  for (const int way : {0, 1, 2}) {
    const Counting data(64);
    choose_by_switch<<<1, 64>>>(data.data(), way);
    EXPECT_EQ(data.result(),
              tabulate(64, [&](int i) { return way == 1            ? i + 1000
                                               : way == 2 && i % 2 ? i
                                                                   : i * i + 7; }))
        << way;
  }
}

}  // namespace
