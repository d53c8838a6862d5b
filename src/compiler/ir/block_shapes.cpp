#include "compiler/ir/block_shapes.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>

#include "compiler/ir/llvm.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

constexpr StringLiteral kAttribute = "heddle-block-shapes";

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

}  // namespace

std::string note_block_shapes(std::string bitcode, std::string_view listing) {
  if (listing.empty()) return bitcode;
  LLVMContext context;
  const auto module = expectedToOptional(parseBitcodeFile(MemoryBufferRef(bitcode, "device"), context));
  if (!module) return bitcode;
  for (const StringRef line : split(listing, '\n')) {
    const auto [name, shapes] = line.split(' ');
    if (Function* kernel = (*module)->getFunction(name)) kernel->addFnAttr(kAttribute, shapes);
  }
  std::string noted;
  raw_string_ostream stream(noted);
  WriteBitcodeToFile(**module, stream);
  return noted;
}

BlockShapes noted_block_shapes(const Function& kernel) {
  if (!kernel.hasFnAttribute(kAttribute)) return {};
  BlockShapes shapes{.known = {}, .others_expected = false};
  for (const StringRef word : split(kernel.getFnAttribute(kAttribute).getValueAsString(), ' ')) {
    if (const std::optional<Dim3> shape = parse_shape(word)) {
      shapes.known.push_back(*shape);
    } else {
      shapes.others_expected = true;
    }
  }
  return shapes.known.size() > kMostShapes ? BlockShapes() : shapes;
}

}  // namespace heddle::compiler
