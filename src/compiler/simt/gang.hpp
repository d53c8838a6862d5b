#pragma once

namespace heddle::compiler {

/// How threads are dealt to a gang: the set that runs as the lanes of one vector.
///
/// A gang is a tile of the block, `width` threads across. Its lanes are further cut into rows, within which
/// threadIdx.x counts up and threadIdx.y is fixed. Strides hold within a row.
struct Gang {
  unsigned lanes = 32;
  unsigned width = 32;
  unsigned row_lanes = 32;
  /// blockDim.x need not be a multiple of `width`, so a gang may start with idle lanes.
  bool is_ragged = false;
  /// Not a tile, but consecutive threads that may wrap round the block's edge, as a GPU's warps do.
  bool is_linear = false;

  unsigned rows() const { return lanes / row_lanes; }
  unsigned height() const { return lanes / width; }
};

}  // namespace heddle::compiler
