#define MAX_STATES 256

kernel void decode(global const float* restrict log_transition, global const float* restrict log_emission,
                   global const uchar* restrict symbols, global short* restrict came_from, global int* restrict paths,
                   int states, int length) {
    local float scores[2][MAX_STATES];
    long state = get_local_id(0);
    long first = get_group_id(0) * length;
    scores[0][state] = log_emission[symbols[first] * states + state];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int t = 1; t < length; t++) {
        float best = -INFINITY;
        int best_from = 0;
#pragma unroll 8
        for (int from = 0; from < states; from++) {
            float score = scores[~t & 1][from] + log_transition[from * states + state];
            best_from = score > best ? from : best_from;
            best = score > best ? score : best;
        }
        scores[t & 1][state] = best + log_emission[symbols[first + t] * states + state];
        came_from[(first + t) * states + state] = best_from;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }

    if (state == 0) {
        int at = 0;
        for (int s = 1; s < states; s++)
            if (scores[~length & 1][s] > scores[~length & 1][at]) at = s;
        for (int t = length - 1; t > 0; t--) {
            paths[first + t] = at;
            at = came_from[(first + t) * states + at];
        }
        paths[first] = at;
    }
}
