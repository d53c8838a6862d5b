#include "reduce.cuh"

int sum(const int* values, int size) { return reduce<Add>(values, size); }
int largest(const int* values, int size) { return reduce<Larger>(values, size); }
