// Copies and fills, cut into pieces for the workers.
#pragma once

#include "backend/cpu/work_counter.hpp"
#include "core/backend.hpp"

namespace heddle::cpu {

/// The same work, with rows and slices joined where they follow on without a gap.
backend::Copy with_joined_rows(backend::Copy copy);
backend::Fill with_joined_rows(backend::Fill fill);

std::uint64_t count_pieces(const Extent& extent);
void run_pieces(const backend::Copy& copy, WorkCounter::Chunk pieces);
void run_pieces(const backend::Fill& fill, WorkCounter::Chunk pieces);

}  // namespace heddle::cpu
