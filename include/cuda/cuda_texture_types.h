/* What programs expect of this header is part of the Runtime API's. */
#include "cuda_runtime.h"
