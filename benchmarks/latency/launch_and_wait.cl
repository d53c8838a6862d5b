kernel void mark(global int* flag) { *flag = 1; }
