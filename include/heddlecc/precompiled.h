// The part of the prelude that is the same for every file, and that heddlecc keeps precompiled in its cache.
#include <cuda_runtime.h>
