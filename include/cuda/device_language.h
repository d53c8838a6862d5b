// Everything that CUDA source can use without an include. It rests on libdevice's functions and NVVM's intrinsics
// alone, so that the same code serves the CPU and NVIDIA's GPUs.
#pragma once

#ifdef __CUDA__

#include "host_defines.h"
#include "vector_functions.h"

// These two come first: device overloads must be declared before the standard library's headers are read.
#include "detail/c_library.h"
#include "detail/math.h"

#include "detail/atomics.h"
#include "detail/built_in_variables.h"
#include "detail/intrinsics.h"
#include "detail/memory.h"
#include "detail/min_max.h"
#include "detail/ordered_atomics.h"
#include "detail/packed_integers.h"
#include "detail/surfaces.h"
#include "detail/synchronisation.h"
#include "detail/texture_references.h"
#include "detail/textures.h"
#include "detail/warp.h"

#endif
