// The operators that reductions and scans over cooperative groups take.
#pragma once

#include "../cooperative_groups.h"

#ifdef __CUDA__

namespace cooperative_groups {

#define __HEDDLE_OPERATOR(name, formula)                                    \
  template <class T>                                                        \
  struct name {                                                             \
    __HEDDLE_DEVICE_MEMBER T operator()(T a, T b) const { return formula; } \
  };

__HEDDLE_OPERATOR(plus, a + b)
__HEDDLE_OPERATOR(less, b < a ? b : a)
__HEDDLE_OPERATOR(greater, a < b ? b : a)
__HEDDLE_OPERATOR(bit_and, (a & b))
__HEDDLE_OPERATOR(bit_or, a | b)
__HEDDLE_OPERATOR(bit_xor, a ^ b)

#undef __HEDDLE_OPERATOR

}  // namespace cooperative_groups

#endif
