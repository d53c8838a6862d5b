#include "compiler/lower/inlining.hpp"

#include "compiler/ir/primitive.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// For all the copies of one function together. Instructions are counted before optimisation, which removes most.
constexpr uint64_t kMostInstructions = 400'000, kMostPrivateBytes = 128 * 1024;

/// A function together with all that is inlined into it.
struct Expansion {
  uint64_t instructions = 0, private_bytes = 0;
  bool meets = false;
};

class Inlining {
 public:
  /// What a call to `function` adds to its caller.
  Expansion decide(Function& function) {
    // A recursive call finds the empty entry.
    if (const auto [known, is_new] = expansions_.try_emplace(&function); !is_new) return known->second;
    const Primitive primitive = primitive_of(function);
    Expansion whole{function.getInstructionCount(), 0, primitive == Primitive::Barrier || is_warp_function(primitive)};
    for (AllocaInst* object : collect<AllocaInst>(function)) {
      whole.private_bytes += object->getAllocationSize(function.getDataLayout()).value_or(TypeSize::getZero());
    }
    for (CallInst* call : collect<CallInst>(function)) {
      call->removeFnAttr(Attribute::NoInline);
      if (!call->getCalledFunction()) continue;
      const Expansion part = decide(*call->getCalledFunction());
      whole = {whole.instructions + part.instructions, whole.private_bytes + part.private_bytes,
               whole.meets || part.meets};
    }
    if (function.isDeclaration()) return expansions_[&function] = whole;

    const uint64_t copies = function.getNumUses();
    const bool is_huge =
        (whole.instructions > kMostInstructions / 40 && copies * whole.instructions > kMostInstructions) ||
        (whole.private_bytes > kMostPrivateBytes / 16 && copies * whole.private_bytes > kMostPrivateBytes);
    const bool stays = is_huge && copies > 1 && !whole.meets;
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(stays ? Attribute::AlwaysInline : Attribute::NoInline);
    function.addFnAttr(stays ? Attribute::NoInline : Attribute::AlwaysInline);
    return expansions_[&function] = stays ? Expansion() : whole;
  }

 private:
  DenseMap<Function*, Expansion> expansions_;
};

}  // namespace

void choose_inlining(Module& module) {
  Inlining inlining;
  for (Function& function : module) inlining.decide(function);
}

}  // namespace heddle::compiler
