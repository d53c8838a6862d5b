#define MAX_SPAN 1024

kernel void decimate(global const float2* restrict in, global float2* restrict out, global const float* restrict taps,
                     int tap_count, int decimation, int inputs, int outputs) {
    local float2 window[MAX_SPAN];
    long t = get_local_id(0), threads = get_local_size(0), n = get_global_id(0);
    long first = get_group_id(0) * threads * decimation, span = threads * decimation + tap_count;
    in += get_group_id(1) * inputs;
    out += get_group_id(1) * outputs;
    for (long base = 0; base < span; base += threads)
        if (base + t < span) window[base + t] = first + base + t < inputs ? in[first + base + t] : (float2)0.0f;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (n >= outputs) return;
    local const float2* x = window + t * decimation;
    float2 sum = 0.0f;
    int k = 0;
    for (; k + 4 <= tap_count; k += 4) {
        float8 four = vload8(0, (local const float*)(x + k));
        sum += taps[k] * four.s01;
        sum += taps[k + 1] * four.s23;
        sum += taps[k + 2] * four.s45;
        sum += taps[k + 3] * four.s67;
    }
    for (; k < tap_count; ++k) sum += taps[k] * x[k];
    out[n] = sum;
}
