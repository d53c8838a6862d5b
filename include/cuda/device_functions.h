// Programs include this by convention. CUDA source already has all that it declares.
#pragma once

#include "device_language.h"
#include "vector_types.h"
