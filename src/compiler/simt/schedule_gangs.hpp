#pragma once

#include "compiler/ir/target.hpp"
#include "compiler/simt/divergence.hpp"

namespace heddle::compiler {

struct ScratchSize {
  uint64_t per_block = 0, per_gang = 0;
};

/// Emits the whole run of one block at the insertion point: each region in turn, for each gang in turn.
///
/// `by_gang` and `by_block` are the analyses with and without `gang`, and `private_bytes` is what a gang needs at
/// GangPrivate. Registers that are the same for the whole block are left for bind_context().
ScratchSize schedule_gangs(Builder& builder, const Target& target, const Gang& gang, const Regions& regions,
                           const Divergence& by_gang, const Divergence& by_block, uint64_t private_bytes);

}  // namespace heddle::compiler
