// Has every routine that Heddle asks for, and none of them does anything.
#include "backend/cpu/blas_routines.hpp"

#define DO_NOTHING(name)          \
  extern "C" void s##name##_() {} \
  extern "C" void d##name##_() {}
HEDDLE_BLAS_ROUTINES(DO_NOTHING)
