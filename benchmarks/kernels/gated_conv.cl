#define MAX_CHANNELS 32
#define TAPS 3

kernel void gated_conv(global const float* restrict in, global const float* restrict weights,
                       global float* restrict out, int channels, int steps, int dilation) {
    local float filter[MAX_CHANNELS * TAPS], gate[MAX_CHANNELS * TAPS];
    long count = channels * TAPS, channel = get_group_id(1);
    for (long i = get_local_id(0); i < count; i += get_local_size(0)) {
        filter[i] = weights[channel * count + i];
        gate[i] = weights[(channels + channel) * count + i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    long t = get_global_id(0);
    if (t >= steps) return;
    float f = 0.0f, g = 0.0f;
#pragma unroll 4
    for (int c = 0; c < channels; ++c) {
#pragma unroll
        for (int tap = 0; tap < TAPS; ++tap) {
            long past = t - tap * dilation;
            float x = past >= 0 ? in[c * steps + past] : 0.0f;
            f += filter[c * TAPS + tap] * x;
            g += gate[c * TAPS + tap] * x;
        }
    }
    out[channel * steps + t] = in[channel * steps + t] + tanh(f) / (1.0f + exp(-g));
}
