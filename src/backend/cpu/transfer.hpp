// Copies and fills, cut into pieces for the workers.
#pragma once

#include "backend/cpu/work_counter.hpp"
#include "core/backend.hpp"

namespace heddle::cpu {

std::uint64_t count_pieces(const Extent& extent);
void run_pieces(const backend::Copy& copy, WorkCounter::Chunk pieces);
void run_pieces(const backend::Fill& fill, WorkCounter::Chunk pieces);

}  // namespace heddle::cpu
