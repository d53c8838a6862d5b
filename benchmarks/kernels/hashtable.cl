#define SLOTS (1u << 18)

typedef struct {
    uint key, count;
} Slot;

uint home_of(uint key) {
    key = (key ^ (key >> 16)) * 0x85ebca6bu;
    key = (key ^ (key >> 13)) * 0xc2b2ae35u;
    return (key ^ (key >> 16)) % SLOTS;
}

kernel void insert(global Slot* restrict table, global const uint* restrict keys, uint n) {
    long i = get_global_id(0);
    if (i >= n) return;
    uint key = keys[i];
    long slot = home_of(key);
    while (true) {
        uint previous = atomic_cmpxchg(&table[slot].key, 0u, key);
        if (previous == 0 || previous == key) {
            atomic_inc(&table[slot].count);
            return;
        }
        slot = (slot + 1) & (SLOTS - 1);
    }
}

kernel void look_up(global const Slot* restrict table, global const uint* restrict keys, global uint* restrict counts,
                    uint n) {
    for (long i = get_global_id(0); i < n; i += get_global_size(0)) {
        uint key = keys[i];
        long slot = home_of(key);
        while (table[slot].key != key && table[slot].key != 0) slot = (slot + 1) & (SLOTS - 1);
        counts[i] = table[slot].count;
    }
}
