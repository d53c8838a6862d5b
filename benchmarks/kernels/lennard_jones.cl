#define CUTOFF_SQUARED 6.25

typedef struct {
    double x, y, z;
} Point;

kernel void pair_forces(int atoms, global const Point* restrict positions, global const int* restrict counts,
                        global const int* restrict neighbours, global Point* restrict forces) {
    long i = get_global_id(0);
    if (i >= atoms) return;
    Point own = positions[i], force = {0.0, 0.0, 0.0};
    for (int k = 0; k < counts[i]; ++k) {
        Point other = positions[neighbours[k * atoms + i]];
        double dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
        double r2 = dx * dx + dy * dy + dz * dz;
        if (r2 >= CUTOFF_SQUARED) continue;
        double inverse2 = 1.0 / r2, inverse6 = inverse2 * inverse2 * inverse2;
        double strength = 48.0 * inverse2 * inverse6 * (inverse6 - 0.5);
        force.x += strength * dx;
        force.y += strength * dy;
        force.z += strength * dz;
    }
    forces[i] = force;
}
