// Programs include this for the `__pipeline_` functions.
#pragma once

#include "cuda_pipeline_primitives.h"
