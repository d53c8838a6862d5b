#define LOG 9
#define LENGTH (1 << LOG)

uint reverse_index(uint i) {
    i = (i & 0x5555) << 1 | (i >> 1 & 0x5555);
    i = (i & 0x3333) << 2 | (i >> 2 & 0x3333);
    i = (i & 0x0f0f) << 4 | (i >> 4 & 0x0f0f);
    return ((i & 0xff) << 8 | i >> 8) >> (16 - LOG);
}

kernel void fft(global const float2* restrict in, global float2* restrict out) {
    local float2 data[LENGTH];
    long t = get_local_id(0);
    in += get_group_id(0) * LENGTH;
    out += get_group_id(0) * LENGTH;
    for (long i = t; i < LENGTH; i += LENGTH / 2) data[reverse_index(i)] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int span = 1; span < LENGTH; span <<= 1) {
        long k = t & (span - 1), low = 2 * t - k;
        float sine = sinpi(-(float)k / span), cosine = cospi(-(float)k / span);
        float2 a = data[low], b = data[low + span];
        float2 turned = (float2)(b.x * cosine - b.y * sine, b.x * sine + b.y * cosine);
        data[low] = a + turned;
        data[low + span] = a - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (long i = t; i < LENGTH; i += LENGTH / 2) out[i] = data[i];
}
