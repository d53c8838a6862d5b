#include "compiler/gpu/grid_sync.hpp"

#include <llvm/IR/InlineAsm.h>

#include "compiler/ir/call_graph.hpp"
#include "compiler/lower/arguments.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

// The driver gives each cooperative launch a workspace, whose address is in two environment registers and whose second
// word is a counter. One thread of each block adds to it. The shares sum to 2^31, so its top bit flips with the last
// block, and the rest is zero again for the next time.
constexpr const char* kBarrier = R"({
  .reg .pred test;
  .reg .b32 x, y, z, share, before;
  .reg .b64 workspace;
  barrier.sync 0;
  mov.u32 x, %tid.x; mov.u32 y, %tid.y; mov.u32 z, %tid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.ne.u32 test, x, 0;
  @test bra RELEASED;
  mov.u32 x, %envreg2; mov.u32 y, %envreg1;
  mov.b64 workspace, {x, y};
  setp.eq.u64 test, workspace, 0;
  @test trap;
  mov.u32 x, %nctaid.x; mov.u32 y, %nctaid.y; mov.u32 z, %nctaid.z;
  mul.lo.u32 x, x, y; mul.lo.u32 x, x, z;
  sub.u32 share, 0x80000001, x;
  mov.u32 x, %ctaid.x; mov.u32 y, %ctaid.y; mov.u32 z, %ctaid.z;
  or.b32 x, x, y; or.b32 x, x, z;
  setp.eq.u32 test, x, 0;
  selp.u32 share, share, 1, test;
  atom.release.gpu.add.u32 before, [workspace+4], share;
WAITING:
  ld.acquire.gpu.u32 x, [workspace+4];
  xor.b32 x, x, before;
  setp.ge.s32 test, x, 0;
  @test bra WAITING;
RELEASED:
  barrier.sync 0;
})";

}  // namespace

std::vector<std::string> define_grid_sync(Module& module) {
  Function* const sync = module.getFunction("__nv_heddle_grid_sync");
  if (!sync || !sync->isDeclaration()) return {};
  Builder builder(BasicBlock::Create(module.getContext(), "", sync));
  builder.CreateCall(InlineAsm::get(sync->getFunctionType(), kBarrier, "~{memory}", true))->setConvergent();
  builder.CreateRetVoid();

  std::vector<std::string> kernels;
  for (Function& kernel : module) {
    if (is_kernel(kernel) && reachable_functions(kernel).contains(sync)) kernels.push_back(kernel.getName().str());
  }
  return kernels;
}

}  // namespace heddle::compiler
