// Programs include this by convention. CUDA source already has all that it declares.
#include "device_functions.h"
