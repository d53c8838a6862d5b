#include "compiler/ir/call_graph.hpp"

namespace heddle::compiler {

using namespace llvm;

SetVector<Function*> reachable_functions(Function& root) {
  SetVector<Function*> reached;
  reached.insert(&root);
  for (size_t next = 0; next < reached.size(); ++next) {
    for (CallBase* call : collect<CallBase>(*reached[next])) {
      if (auto* callee = dyn_cast<Function>(call->getCalledOperand())) {
        reached.insert(callee);
      } else if (!call->isInlineAsm()) {
        for (Function& candidate : *root.getParent()) {
          if (candidate.getFunctionType() == call->getFunctionType() && candidate.hasAddressTaken()) {
            reached.insert(&candidate);
          }
        }
      }
    }
  }
  return reached;
}

bool calls_device_function(const CallBase& call) {
  const auto* callee = dyn_cast<Function>(call.getCalledOperand());
  return !call.isInlineAsm() && (!callee || !callee->isDeclaration());
}

}  // namespace heddle::compiler
