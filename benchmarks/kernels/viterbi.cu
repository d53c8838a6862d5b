// The likeliest state paths of a hidden Markov model, by Viterbi's algorithm: a block per sequence and a thread per
// state. One thread traces the path back.
#include "harness.hpp"

constexpr int kSequences = 48, kLength = 120, kStates = 64, kSymbols = 20;

#ifndef OPENCL
__global__ void decode(const float* log_transition, const float* log_emission, const unsigned char* symbols,
                       short* came_from, int* paths, int states, int length) {
  extern __shared__ float scores[];
  float* previous = scores;
  float* current = scores + states;
  const int state = threadIdx.x;
  symbols += blockIdx.x * length;
  paths += blockIdx.x * length;
  came_from += (size_t)blockIdx.x * length * states;

  previous[state] = log_emission[symbols[0] * states + state];
  __syncthreads();

  for (int t = 1; t < length; t++) {
    float best = -INFINITY;
    int best_from = 0;
    for (int from = 0; from < states; from++) {
      float score = previous[from] + log_transition[from * states + state];
      if (score > best) {
        best = score;
        best_from = from;
      }
    }
    current[state] = best + log_emission[symbols[t] * states + state];
    came_from[t * states + state] = best_from;
    __syncthreads();
    float* swap = previous;
    previous = current;
    current = swap;
  }

  if (state == 0) {
    int at = 0;
    for (int s = 1; s < states; s++)
      if (previous[s] > previous[at]) at = s;
    for (int t = length - 1; t > 0; t--) {
      paths[t] = at;
      at = came_from[t * states + at];
    }
    paths[0] = at;
  }
}
#endif

int main() {
  const auto transition = bench::random_reals(kStates * kStates, -8, -1);
  const auto emission = bench::random_reals(kSymbols * kStates, -6, -1);
  const auto symbols = bench::random_ints<unsigned char>(kSequences * kLength, 0, kSymbols);
  bench::Buffer<float> d_transition(transition), d_emission(emission);
  bench::Buffer<unsigned char> d_symbols(symbols);
  bench::Buffer<short> d_came_from(symbols.size() * kStates);
  bench::Buffer<int> d_paths(symbols.size());
  const double ms = bench::measure([&] {
#ifdef OPENCL
    LAUNCH(decode, kSequences, kStates, d_transition.get(), d_emission.get(), d_symbols.get(), d_came_from.get(),
           d_paths.get(), kStates, kLength);
#else
    // clang-format off
    decode<<<kSequences, kStates, 2 * kStates * sizeof(float)>>>(
        d_transition.get(), d_emission.get(), d_symbols.get(), d_came_from.get(), d_paths.get(), kStates, kLength);
// clang-format on
#endif
  });

  std::vector<int> want(symbols.size());
  for (int first = 0; first < kSequences * kLength; first += kLength) {
    std::vector<float> scores(kStates);
    std::vector<int> came_from(kLength * kStates);
    for (int t = 0; t < kLength; ++t) {
      const auto previous = scores;
      for (int to = 0; to < kStates; ++to) {
        float best = t == 0 ? 0 : -INFINITY;
        for (int from = 0; t > 0 && from < kStates; ++from) {
          const float score = previous[from] + transition[from * kStates + to];
          if (score > best) came_from[t * kStates + to] = from;
          best = std::max(best, score);
        }
        scores[to] = best + emission[symbols[first + t] * kStates + to];
      }
    }
    int at = int(std::max_element(scores.begin(), scores.end()) - scores.begin());
    for (int t = kLength - 1; t >= 0; --t) {
      want[first + t] = at;
      at = came_from[t * kStates + at];
    }
  }
  return bench::report("viterbi", ms, bench::matches(d_paths.read(), want));
}
