#include "compiler/simt/slow_spots.hpp"

#include <llvm/Demangle/Demangle.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/ir/source_location.hpp"
#include "compiler/simt/serialise.hpp"
#include "compiler/simt/widen_calls.hpp"
#include "compiler/simt/widen_memory.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

std::optional<std::string> why_slow(const CallInst& call, const Divergence& divergence, const Target& target) {
  const Function* callee = call.getCalledFunction();
  if (call.hasFnAttr(kSerialAttribute)) return "code per thread: as vector code it would mostly gather and scatter";
  if (calls_device_function(call)) {
    return callee ? "call per thread: '" + demangle(callee->getName()) + "' is recursive, or too large to inline"
                  : "call per thread: the function is called through a pointer";
  }
  if (isa<MemIntrinsic>(call)) return "call per thread: the copy or fill is long, or its length is not constant";
  if (primitive_of(&call) != Primitive::Libm || divergence[&call].is_uniform() || !is_called_per_lane(call, target)) {
    return std::nullopt;
  }
  return ("call per thread: '" + callee->getName().drop_front(kLibmPrefix.size()) + "' has no vector form").str();
}

}  // namespace

std::vector<Diagnostic> find_slow_spots(const Regions& regions, const Divergence& divergence, const Target& target) {
  std::vector<Diagnostic> spots;
  const auto add = [&](const Instruction& at, const std::string& kind, const std::optional<std::string>& reason) {
    if (reason) spots.push_back(diagnose(at, kind + *reason));
  };
  for (const RegionTree& region : regions) {
    for (BasicBlock* block : region.order()) {
      for (Instruction& instruction : *block) {
        if (isa<LoadInst>(instruction)) {
          add(instruction, "gather: ", why_scattered(instruction, divergence, target));
        } else if (isa<StoreInst>(instruction)) {
          add(instruction, "scatter: ", why_scattered(instruction, divergence, target));
        } else if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) &&
                   !divergence[instruction.getOperand(0)].is_uniform()) {
          add(instruction, "atomic per thread: ", "threads update different addresses");
        } else if (auto* call = dyn_cast<CallInst>(&instruction)) {
          add(instruction, "", why_slow(*call, divergence, target));
        }
      }
    }
  }
  return spots;
}

}  // namespace heddle::compiler
