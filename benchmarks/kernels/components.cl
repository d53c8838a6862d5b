kernel void make_singletons(global uint* parent, uint vertices) {
    long v = get_global_id(0);
    if (v < vertices) parent[v] = v;
}

kernel void hook(global const uint2* restrict edges, uint count, global uint* restrict parent,
                 global int* restrict changed) {
    long e = get_global_id(0);
    if (e >= count) return;
    uint2 edge = edges[e];
    uint a = parent[edge.x], b = parent[edge.y];
    if (a != b) {
        atomic_min(&parent[max(a, b)], min(a, b));
        if (!*changed) *changed = 1;
    }
}

kernel void jump(global uint* parent, uint vertices) {
    long v = get_global_id(0);
    if (v >= vertices) return;
    uint root = parent[v];
    for (uint next; (next = parent[root]) != root;) root = next;
    parent[v] = root;
}
