#include "compiler/frontend/words.hpp"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/ConvertUTF.h>
#include <llvm/Support/StringSaver.h>

#include "core/os/files.hpp"

namespace heddle::frontend {

Words split_words(std::string_view text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

Words split_list(std::string_view text) {
  Words items(1);
  bool quoted = false;
  int depth = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (text.substr(i, 2) == "\\,") {
      items.back() += text[++i];
    } else if (c == ',' && !quoted && depth <= 0) {
      items.emplace_back();
    } else {
      quoted ^= c == '"';
      if (!quoted) depth += (c == '(') - (c == ')');
      items.back() += c;
    }
  }
  std::erase(items, "");
  return items;
}

Words split_paths(const std::string& text) {
  std::error_code unnamable;
  return std::filesystem::exists(text, unnamable) ? Words{text} : split_list(text);
}

Words split_forwarded(std::string_view text) {
  if (text.starts_with("-Wl,")) return split_words(text);
  Words words;
  for (const std::string& item : split_list(text)) append(words, split_words(item));
  return words;
}

Words read_response_file(const std::filesystem::path& path) {
  const std::string bytes = os::read_file(path);
  const llvm::ArrayRef<char> view(bytes.data(), bytes.size());
  if (std::string text; llvm::hasUTF16ByteOrderMark(view) && llvm::convertUTF16ToUTF8String(view, text)) {
    return split_words(text);
  }
  llvm::StringRef text = bytes;
  text.consume_front("\xEF\xBB\xBF");
  return split_words(text);
}

}  // namespace heddle::frontend
