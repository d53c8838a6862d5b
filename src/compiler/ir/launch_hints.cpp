#include "compiler/ir/launch_hints.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kAttribute = "heddle-launch-hints";

/// With more than this, code for classes of shapes is quicker to build.
constexpr size_t kMostShapes = 3;
constexpr uint64_t kMostThreads = 1024;

std::optional<Dim3> parse_shape(StringRef text) {
  Dim3 shape;
  const auto extent = [&](uint32_t& value) { return !text.consumeInteger(10, value) && value - 1 < kMostThreads; };
  const bool is_read =
      extent(shape.x) && text.consume_front("x") && extent(shape.y) && text.consume_front("x") && extent(shape.z);
  return is_read && uint64_t{shape.x} * shape.y * shape.z <= kMostThreads ? std::optional(shape) : std::nullopt;
}

std::optional<ConstantArgument> parse_argument(StringRef text) {
  ConstantArgument argument{};
  const auto part = [&](unsigned& value, StringRef end) {
    return !text.consumeInteger(10, value) && text.consume_front(end);
  };
  const bool is_read = part(argument.position, "+") && part(argument.offset, ":") && part(argument.bytes, "=") &&
                       to_integer(text, argument.value, 10);
  return is_read ? std::optional(argument) : std::nullopt;
}

}  // namespace

std::string note_launch_hints(std::string bitcode, std::string_view listing) {
  if (listing.empty()) return bitcode;
  LLVMContext context;
  const auto module = expectedToOptional(parseBitcodeFile(MemoryBufferRef(bitcode, "device"), context));
  if (!module) return bitcode;
  for (const StringRef line : split(listing, '\n')) {
    const auto [name, hints] = line.split(' ');
    if (Function* kernel = (*module)->getFunction(name)) kernel->addFnAttr(kAttribute, hints);
  }
  std::string noted;
  raw_string_ostream stream(noted);
  WriteBitcodeToFile(**module, stream);
  return noted;
}

LaunchHints noted_launch_hints(const Function& kernel) {
  if (!kernel.hasFnAttribute(kAttribute)) return {};
  LaunchHints hints{.blocks = {}, .other_blocks_expected = false, .arguments = {}};
  for (const StringRef word : split(kernel.getFnAttribute(kAttribute).getValueAsString(), ' ')) {
    if (const std::optional<ConstantArgument> argument = parse_argument(word)) {
      if (argument->position < kernel.arg_size()) hints.arguments.push_back(*argument);
    } else if (const std::optional<Dim3> shape = parse_shape(word)) {
      hints.blocks.push_back(*shape);
    } else {
      hints.other_blocks_expected = true;
    }
  }
  if (hints.blocks.size() > kMostShapes) {
    hints.blocks.clear();
    hints.other_blocks_expected = true;
  }
  return hints;
}

}  // namespace heddle::compiler
