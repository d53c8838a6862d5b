#define BLOCK 256

typedef struct {
    double x;
    float weight;
    int label;
} Sample;

kernel void gradient(global const Sample* restrict samples, ulong n, double slope, double intercept,
                     global double* restrict partial) {
    local double scratch[3][BLOCK];
    long t = get_local_id(0);
    double loss = 0, d_slope = 0, d_intercept = 0;
    for (long base = 0; base < (long)n; base += get_global_size(0)) {
        long i = base + get_global_id(0);
        if (i >= (long)n) continue;
        double x = samples[i].x, weight = samples[i].weight;
        int label = samples[i].label;
        double p = 1.0 / (1.0 + exp(-(slope * x + intercept)));
        loss -= weight * log(label ? p : 1.0 - p);
        double error = weight * (p - label);
        d_slope += error * x;
        d_intercept += error;
    }
    scratch[0][t] = loss;
    scratch[1][t] = d_slope;
    scratch[2][t] = d_intercept;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = BLOCK / 2; s > 0; s >>= 1) {
        if (t < s) {
            scratch[0][t] += scratch[0][t + s];
            scratch[1][t] += scratch[1][t + s];
            scratch[2][t] += scratch[2][t + s];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t < 3) partial[3 * get_group_id(0) + t] = scratch[t][0];
}
