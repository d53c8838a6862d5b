__device__ double value() { return SEVEN; }
