// Counts several words in a text, ignoring case, and finds the first occurrence of each. A thread tries one position.
#include <cctype>
#include <string>

#include "harness.hpp"

constexpr int kLength = 1'000'000, kWords = 10, kMaxWord = 16;

#ifndef OPENCL
__device__ char lower(char c) { return (c >= 'A' && c <= 'Z') ? c + ('a' - 'A') : c; }

__device__ bool starts_with(const char* text, size_t available, const char* word) {
  size_t i = 0;
  while (word[i] != '\0') {
    if (i >= available || lower(text[i]) != word[i]) return false;
    i++;
  }
  return true;
}

__global__ void find_words(const char* text, size_t length, const char* words, int word_count, unsigned* counts,
                           unsigned* first) {
  size_t position = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (position >= length) return;
  for (int w = 0; w < word_count; w++) {
    if (starts_with(text + position, length - position, words + w * kMaxWord)) {
      atomicAdd(&counts[w], 1u);
      atomicMin(&first[w], (unsigned)position);
    }
  }
}
#endif

int main() {
  // The text is drawn from a vocabulary that favours the common letters, and the first few of its words are sought.
  const std::string letters = "eeeetttaaaoooiinnsshhrrdlcumwfgypbvk";
  std::vector<std::string> vocabulary(2000);
  for (std::string& word : vocabulary)
    for (int i = bench::random_int(3, 11); i > 0; --i) word += letters[bench::random_int(0, int(letters.size()))];
  std::string plain;
  while (plain.size() < kLength) plain += vocabulary[bench::random_int(0, int(vocabulary.size()))] + ' ';
  plain.resize(kLength);
  std::vector<char> text(plain.begin(), plain.end()), words(kWords * kMaxWord);
  for (char& c : text)
    if (bench::random_int(0, 20) == 0) c = char(std::toupper(c));
  for (int w = 0; w < kWords; ++w) vocabulary[w].copy(&words[w * kMaxWord], kMaxWord - 1);

  std::vector<unsigned> counts(kWords), first(kWords, ~0u);
  bench::Buffer<char> d_text(text), d_words(words);
  bench::Buffer<unsigned> d_counts(counts), d_first(first);
  const int threads = 1024, blocks = bench::ceil_div(kLength, threads);
  const double ms = bench::measure(
      [&] {
        LAUNCH(find_words, blocks, threads, d_text.get(), text.size(), d_words.get(), kWords, d_counts.get(),
               d_first.get());
      },
      [&] {
        d_counts.clear();
        d_first.write(first);
      });

  for (int w = 0; w < kWords; ++w) {
    for (size_t at = plain.find(vocabulary[w]); at != std::string::npos; at = plain.find(vocabulary[w], at + 1))
      if (counts[w]++ == 0) first[w] = unsigned(at);
  }
  return bench::report("string_search", ms,
                       bench::matches(d_counts.read(), counts) && bench::matches(d_first.read(), first));
}
