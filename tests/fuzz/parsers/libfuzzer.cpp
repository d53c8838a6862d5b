// Hands a target to libFuzzer: `fuzz_parsers --target=NAME CORPUS [libFuzzer's flags]`.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <filesystem>
#include <random>
#include <span>

#include "core/os/files.hpp"
#include "targets.hpp"

namespace {

using namespace heddle;

fuzz::Target target = nullptr;
/// Each word of the kept inputs, with the character before it.
std::vector<std::string> vocabulary;

std::vector<std::string_view> words_of(std::string_view text) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == '$' || c == '%'; };
  std::vector<std::string_view> words;
  for (auto start = text.begin(); start != text.end();) {
    const auto end = std::find_if_not(start + 1, text.end(), is_in_word);
    if (end != start + 1) words.emplace_back(start, end);
    start = end;
  }
  return words;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

/// LLVM's library is not instrumented, so it does not undo the poisoning that its headers do.
[[gnu::visibility("default")]] const char* __asan_default_options() { return "allow_user_poisoning=0"; }

int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  constexpr std::string_view kFlag = "--target=";
  const std::span words(*argv, *argc);
  const std::string_view name =
      words.size() > 2 && std::string_view(words[1]).starts_with(kFlag) ? words[1] + kFlag.size() : "";
  target = fuzz::target_named(name);
  // In place of a folder, there may be a file to reproduce.
  const bool has_corpus = !std::filesystem::is_regular_file(words[2]);
  if (has_corpus) std::filesystem::create_directories(words[2]);
  int number = 0;
  for (const std::string& input : fuzz::kept_inputs(name)) {
    if (has_corpus) os::write_file(std::filesystem::path(words[2]) / ("kept-" + std::to_string(number++)), input);
    for (const std::string_view word : words_of(input)) vocabulary.emplace_back(word);
  }
  return 0;
}

/// Most changes of bytes are refused at once, so half of the changes put one word in place of another, or after it.
std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
  std::minstd_rand random(seed);
  std::string text(data, data + size);
  const std::vector<std::string_view> words = words_of(text);
  if (words.empty() || random() % 2) return LLVMFuzzerMutate(data, size, most);
  const std::string_view old = words[random() % words.size()];
  const auto any_word = [&] { return std::string_view(vocabulary[random() % vocabulary.size()]); };
  std::string_view word = any_word();
  for (int tries = 0; tries < 16 && word.front() != old.front(); ++tries) word = any_word();
  text.replace(old.data() - text.data(), old.size(), std::string(random() % 8 ? "" : old).append(word));
  return text.copy(reinterpret_cast<char*>(data), most);
}

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
