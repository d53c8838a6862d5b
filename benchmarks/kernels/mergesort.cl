kernel void merge_runs(global const float* restrict in, global float* restrict out, int n, int run) {
    long i = get_global_id(0);
    if (i >= n) return;
    float key = in[i];
    int own = (int)i / run * run, other = own ^ run;
    bool second = other < own;
    int first = min(other, n), low = first, high = min(other + run, n);
    while (low < high) {
        int middle = (low + high) / 2;
        if (second ? in[middle] <= key : in[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    out[min(own, other) + (i - own) + (low - first)] = key;
}
