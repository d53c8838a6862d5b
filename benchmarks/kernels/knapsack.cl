kernel void consider_item(global const int* restrict before, global int* restrict after, global char* restrict taken,
                          global const uint* restrict weights, global const int* restrict values, uint item,
                          uint capacity) {
    long c = get_global_id(0), weight = weights[item];
    int value = values[item];
    // Most groups need neither test, and so no masks.
    long first = get_group_id(0) * get_local_size(0);
    if (first >= weight && first + get_local_size(0) <= capacity) {
        int without = before[c], with = before[c - weight] + value;
        after[c] = max(with, without);
        taken[(long)item * (capacity + 1) + c] = with > without;
        return;
    }
    if (c > (long)capacity) return;
    int without = before[c], with = c >= weight ? before[c - weight] + value : 0;
    after[c] = max(with, without);
    taken[(long)item * (capacity + 1) + c] = with > without;
}
