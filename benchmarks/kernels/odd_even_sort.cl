#define MAX_LENGTH 256

kernel void sort_descending(global const float* restrict scores, global float* restrict sorted,
                            global ushort* restrict ranking, uint length) {
    local float keys[MAX_LENGTH];
    local uint indices[MAX_LENGTH];
    int t = get_local_id(0), threads = get_local_size(0), base = get_group_id(0) * length;
    for (int i = 0; i < length; i += threads) {
        keys[i + t] = scores[base + i + t];
        indices[i + t] = i + t;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int run = 1; run < length; run *= 2) {
        for (int gap = run; gap > 0; gap /= 2) {
            int id = get_local_id(0), low = 2 * id - (id & (gap - 1)) + (gap < run ? gap : 0), high = low + gap;
            if ((low ^ high) < 2 * run) {
                float a = keys[low], b = keys[high];
                uint i = indices[low], j = indices[high];
                keys[low] = a < b ? b : a;
                keys[high] = a < b ? a : b;
                indices[low] = a < b ? j : i;
                indices[high] = a < b ? i : j;
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }

    for (int i = 0; i < length; i += threads) {
        sorted[base + i + t] = keys[i + t];
        ranking[base + i + t] = indices[i + t];
    }
}
