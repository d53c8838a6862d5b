kernel void fold_diagonal(global const char* restrict bases, global int* restrict tables, int n, int span) {
    long i = get_global_id(0), j = i + span;
    if (j >= n) return;
    global const char* strand = bases + get_group_id(1) * n;
    global int* table = tables + get_group_id(1) * n * n;

    int best = span > 1 ? table[(span - 2) * n + i + 1] + (strand[i] + strand[j] == 3) : 0;
    for (long k = 0; k < span; ++k) best = max(best, table[k * n + i] + table[(span - k - 1) * n + i + k + 1]);
    table[span * n + i] = best;
}
