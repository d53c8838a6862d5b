typedef struct {
    int first_edge, degree;
} Vertex;

typedef struct {
    int target, weight;
} Edge;

kernel void relax(global const Vertex* restrict vertices, global const Edge* restrict edges,
                  global char* restrict active, global const int* restrict distance, global int* restrict tentative,
                  int count) {
    long tid = get_global_id(0);
    if (tid >= count) return;
    if (!active[tid]) return;
    active[tid] = 0;
    int here = distance[tid], end = vertices[tid].first_edge + vertices[tid].degree;
    for (int e = vertices[tid].first_edge; e < end; e++) {
        int target = edges[e].target, candidate = here + edges[e].weight;
        atomic_min(&tentative[target], candidate);
    }
}

kernel void settle(global char* restrict active, global int* restrict distance, global const int* restrict tentative,
                   global int* restrict changed, int count) {
    long tid = get_global_id(0);
    if (tid >= count) return;
    bool better = tentative[tid] < distance[tid];
    distance[tid] = tentative[tid];
    active[tid] = better;
    if (*changed == 0 && better) *changed = 1;
}
