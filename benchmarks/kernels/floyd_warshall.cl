kernel void relax_through(global int* restrict distance, global int* restrict next_hop, uint n, uint k) {
    uint j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j >= n) return;
    global int *row = distance + i * n, *hops = next_hop + i * n;
    int detour = row[k] + (distance + k * n)[j];
    if (detour < row[j]) {
        row[j] = detour;
        hops[j] = hops[k];
    }
}
