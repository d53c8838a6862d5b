// Copies and fills, as graphs hold them.
#pragma once

#include "cuda/status.hpp"
#include "heddle/stream.hpp"

namespace heddle::cuda {

cudaMemcpy3DParms linear_copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind);
cudaGraphNodeParams node_for(const cudaMemcpy3DParms& copy);

/// Where a copy of `kind` starts in a variable. `with_host` is the kind that has the host on its other side.
void* in_symbol(const void* symbol, std::size_t bytes, std::size_t offset, cudaMemcpyKind kind,
                cudaMemcpyKind with_host);

void record_copy(const Stream& recorder, const cudaMemcpy3DParms& copy);
void record_fill(const Stream& recorder, const cudaMemsetParams& fill);

}  // namespace heddle::cuda
