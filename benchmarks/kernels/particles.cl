#define GRAVITY 9.81f
#define DRAG 0.02f
#define RESTITUTION 0.8f

typedef struct {
    float x, y, z, vx, vy, vz, mass;
    int bounces;
} Particle;

kernel void advance(global Particle* restrict particles, int count, float dt) {
    long i = get_global_id(0);
    if (i >= count) return;
    Particle p = particles[i];
    float drag = -DRAG * sqrt(p.vx * p.vx + p.vy * p.vy + p.vz * p.vz) / p.mass;
    p.vx += dt * (drag * p.vx);
    p.vy += dt * (drag * p.vy - GRAVITY);
    p.vz += dt * (drag * p.vz);
    p.x += dt * p.vx;
    p.y += dt * p.vy;
    p.z += dt * p.vz;
    if (p.y < 0.0f) {
        p.y = -p.y;
        p.vy *= -RESTITUTION;
        p.bounces++;
    }
    particles[i] = p;
}
