#define MAX_DISTANCES 2561
#define VOTERS 512

kernel void list_points(global const uchar* restrict image, int width, int height, global uint* restrict points,
                        global int* restrict count) {
    long x = get_global_id(0), y = get_global_id(1);
    if (x < width && y < height && image[y * width + x]) points[atomic_inc(count)] = (y << 16) | x;
}

kernel void vote(global const uint* restrict points, global const int* restrict count,
                 global const float* restrict cosines, global const float* restrict sines, global int* restrict votes,
                 int distances) {
    local int bins[MAX_DISTANCES];
    int t = get_local_id(0), angle = get_group_id(0);
    for (int i = t; i < distances; i += VOTERS) bins[i] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    float cosine = cosines[angle], sine = sines[angle];
    int size = *count;
    for (long i = t; i < size; i += VOTERS) {
        int point = points[i];
        int distance = (int)rint((point & 0xffff) * cosine + (point >> 16) * sine);
        atomic_inc(&bins[distance + distances / 2]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = t; i < distances; i += VOTERS) votes[angle * distances + i] = bins[i];
}
