// Steps of particles under gravity and drag, bouncing off a floor. The particles are an array of structs.
#include "harness.hpp"

constexpr int kCount = 400'000, kSteps = 8, kBlock = 192;
constexpr float kGravity = 9.81f, kDrag = 0.02f, kRestitution = 0.8f;

struct Vector {
  float x, y, z;
};

struct Particle {
  Vector position, velocity;
  float mass;
  int bounces;
};

#ifndef OPENCL
__device__ Vector operator+(Vector a, Vector b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ Vector operator*(float s, Vector a) { return {s * a.x, s * a.y, s * a.z}; }
__device__ float length(Vector a) { return sqrtf(a.x * a.x + a.y * a.y + a.z * a.z); }

__global__ void advance(Particle* particles, int count, float dt) {
  int i = threadIdx.x + blockDim.x * blockIdx.x;
  if (i >= count) return;
  Particle p = particles[i];
  Vector acceleration = Vector{0.0f, -kGravity, 0.0f} + (-kDrag * length(p.velocity) / p.mass) * p.velocity;
  p.velocity = p.velocity + dt * acceleration;
  p.position = p.position + dt * p.velocity;
  if (p.position.y < 0.0f) {
    p.position.y = -p.position.y;
    p.velocity.y *= -kRestitution;
    p.bounces++;
  }
  particles[i] = p;
}
#endif

int main() {
  const float dt = 0.01f;
  auto random_vector = [](float low, float high) {
    return Vector{bench::random_real(low, high), bench::random_real(low, high), bench::random_real(low, high)};
  };
  std::vector<Particle> particles(kCount);
  for (Particle& p : particles) p = {random_vector(0, 1), random_vector(-5, 5), bench::random_real(0.5f, 2), 0};
  bench::Buffer<Particle> d_particles(particles);
  const double ms = bench::measure(
      [&] {
        for (int step = 0; step < kSteps; ++step)
          LAUNCH(advance, bench::ceil_div(kCount, kBlock), kBlock, d_particles.get(), kCount, dt);
      },
      [&] { d_particles.write(particles); });

  std::vector<double> got, want;
  for (const auto& [r, v, mass, bounces] : d_particles.read())
    got.insert(got.end(), {r.x, r.y, r.z, v.x, v.y, v.z, mass, double(bounces)});
  for (const Particle& p : particles) {
    double r[] = {p.position.x, p.position.y, p.position.z}, v[] = {p.velocity.x, p.velocity.y, p.velocity.z};
    double bounces = 0;
    for (int step = 0; step < kSteps; ++step) {
      const double kept = 1 - dt * kDrag * std::sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]) / p.mass;
      for (int axis = 0; axis < 3; ++axis) {
        v[axis] = kept * v[axis] - (axis == 1 ? dt * kGravity : 0);
        r[axis] += dt * v[axis];
      }
      if (r[1] >= 0) continue;
      r[1] = -r[1];
      v[1] *= -kRestitution;
      ++bounces;
    }
    want.insert(want.end(), {r[0], r[1], r[2], v[0], v[1], v[2], p.mass, bounces});
  }
  // Rounding can move the bounce of a particle that grazes the floor to another step.
  return bench::report("particles", ms, bench::matches(got, want, {1e-4, 0, 32}));
}
