#include "compiler/frontend/messages.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <set>

namespace heddle::frontend {
namespace {

/// A warning or error, with the includes that led to it, its excerpt and its notes.
struct Message {
  std::string headline, text;
};

std::vector<Message> split_messages(llvm::StringRef output) {
  const llvm::Regex excerpt("^(\x1b\\[[0-9;]*m)* *[0-9]* \\|"), headline("(warning|error): "),
      total("[0-9]+ (warning|error)s? generated( when compiling for .*)?\\.$");
  std::vector<Message> messages(1);
  std::string includes;
  for (const llvm::StringRef line : llvm::split(output, '\n')) {
    if (!excerpt.match(line)) {
      if (line.empty() || total.match(line)) continue;
      if (line.contains("In file included from ")) {
        includes += line.str() + '\n';
        continue;
      }
      // A coloured line may start by ending the colour of the line before.
      if (headline.match(line) && !line.contains("note: ")) messages.push_back({line.ltrim("\x1b[01m").str(), ""});
    }
    messages.back().text += std::exchange(includes, "") + line.str() + '\n';
  }
  return messages;
}

}  // namespace

std::string merge_diagnostics(std::string_view first, std::string_view second) {
  if (first.empty() && second.empty()) return {};
  std::string merged;
  std::set<std::string> given;
  for (const Message& message : split_messages(first)) {
    merged += message.text;
    given.insert(message.headline.empty() ? message.text : message.headline);
  }
  for (const Message& message : split_messages(second)) {
    if (!given.contains(message.headline.empty() ? message.text : message.headline)) merged += message.text;
  }
  if (merged.find('\x1b') != std::string::npos) merged += "\x1b[0m";
  if (llvm::Regex("'(thrust/[a-z_]+\\.h|cub/cub\\.cuh|cuda/(std/)?[a-z_/]+)' file not found").match(merged)) {
    merged += "note: if Thrust, CUB and libcu++ are not installed yet, run Heddle's scripts/install-cccl\n";
  }
  return merged;
}

std::string format_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view severity,
                               const std::string& source) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) {
    text += diagnostic.file.empty() ? source : diagnostic.file;
    if (diagnostic.line != 0) text += fmt::format(":{}", diagnostic.line);
    text += fmt::format(": {}: {}\n", severity, diagnostic.message);
  }
  return text;
}

std::string format_report(const std::vector<compiler::KernelReport>& kernels, const std::string& source) {
  std::string text;
  for (const compiler::KernelReport& kernel : kernels) {
    std::string mode = kernel.vectorised ? fmt::format("vectorised, {} lanes", kernel.lanes) : "one thread at a time";
    for (const Dim3 block : kernel.block_shapes) mode += fmt::format(", tuned for {}x{}x{}", block.x, block.y, block.z);
    if (kernel.constant_arguments > 0) mode += fmt::format(", constant arguments: {}", kernel.constant_arguments);
    text += fmt::format("{}: kernel {}: {}\n", source, kernel.name, mode);
    text += format_diagnostics(kernel.remarks, "remark", source);
  }
  return text;
}

}  // namespace heddle::frontend
