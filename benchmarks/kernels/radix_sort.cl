#define BLOCK 256
#define WARP 32
#define DIGITS 16

uint digit_of(uint key, int shift) { return (key >> shift) & (DIGITS - 1); }

kernel void count_digits(global const uint* restrict keys, global uint* restrict counts, int n, int shift) {
    local uint histogram[DIGITS];
    long t = get_local_id(0), i = get_global_id(0);
    if (t < DIGITS) histogram[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) atomic_inc(&histogram[digit_of(keys[i], shift)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (t < DIGITS) counts[t * get_num_groups(0) + get_group_id(0)] = histogram[t];
}

// The first work-item of each row does the work of the warp's shuffles.
kernel void scan_counts(global uint* restrict counts, int blocks) {
    local uint totals[DIGITS];
    long lane = get_local_id(0), digit = get_local_id(1);
    global uint* row = counts + digit * blocks;
    if (lane == 0) {
        uint carry = 0;
        for (int b = 0; b < blocks; ++b) {
            uint count = row[b];
            row[b] = carry;
            carry += count;
        }
        totals[digit] = carry;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint smaller = 0;
    for (int d = 0; d < digit; d++) smaller += totals[d];
    for (long b = lane; b < blocks; b += WARP) row[b] += smaller;
}

kernel void scatter(global const uint* restrict keys, global const int* restrict values,
                    global const uint* restrict starts, global uint* restrict keys_out, global int* restrict values_out,
                    int n, int shift) {
    local uint next[DIGITS], positions[BLOCK];
    long t = get_local_id(0), i = get_global_id(0), first = get_group_id(0) * BLOCK;
    // One work-item ranks the group's keys, in place of the ballots.
    if (t == 0) {
        for (int d = 0; d < DIGITS; ++d) next[d] = starts[d * get_num_groups(0) + get_group_id(0)];
        int count = min(n - (int)first, BLOCK);
        for (int j = 0; j < count; ++j) positions[j] = next[digit_of(keys[first + j], shift)]++;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (i < n) {
        uint key = keys[i], position = positions[t];
        keys_out[position] = key;
        values_out[position] = values[i];
    }
}
