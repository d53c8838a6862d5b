kernel void expand(int level, int frontier_size, global const int* restrict starts,
                   global const int* restrict neighbours, global const int* restrict frontier,
                   global int* restrict next, global int* restrict sizes, global int* restrict depth) {
    int i = get_global_id(0);
    if (i < frontier_size) {
        int vertex = frontier[i];
        for (int edge = starts[vertex]; edge < starts[vertex + 1]; ++edge) {
            int other = neighbours[edge];
            if (depth[other] < 0 && atomic_cmpxchg(&depth[other], -1, level) == -1)
                next[atomic_inc(&sizes[level])] = other;
        }
    }
}
