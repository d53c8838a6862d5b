#define BLOCK 192

kernel void count_triangles(int edges, global const int* restrict sources, global const int* restrict targets,
                            global const int* restrict starts, global uint* restrict total) {
    local uint counts[BLOCK];
    uint count = 0;
    for (long e = get_global_id(0); e < edges; e += get_global_size(0)) {
        int u = sources[e], v = targets[e];
        int i = starts[u], i_end = starts[u + 1], j = starts[v], j_end = starts[v + 1];
        while ((i < i_end) & (j < j_end)) {
            int a = targets[i], b = targets[j];
            i += a <= b;
            j += a >= b;
            count += a == b;
        }
    }
    counts[get_local_id(0)] = count;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        uint sum = 0;
        for (int t = 0; t < BLOCK; ++t) sum += counts[t];
        atomic_add(total, sum);
    }
}
