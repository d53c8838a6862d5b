// Ray tracing of an array of spheres, with shadows and reflections: one pixel per thread, in square blocks.
#include "harness.hpp"

#ifdef OPENCL
#define HOST_DEVICE inline
#else
#define HOST_DEVICE __host__ __device__ inline
#endif

constexpr int kWidth = 400, kHeight = 300, kSpheres = 24, kMaxBounces = 3;
constexpr float kNear = 1e-2f, kFar = 1e30f;

struct Vec3 {
  float x, y, z;

  HOST_DEVICE Vec3 operator+(const Vec3& v) const { return {x + v.x, y + v.y, z + v.z}; }
  HOST_DEVICE Vec3 operator-(const Vec3& v) const { return {x - v.x, y - v.y, z - v.z}; }
  HOST_DEVICE Vec3 operator*(float s) const { return {x * s, y * s, z * s}; }
  HOST_DEVICE float dot(const Vec3& v) const { return x * v.x + y * v.y + z * v.z; }
  HOST_DEVICE Vec3 normalised() const { return *this * (1.0f / sqrtf(dot(*this))); }
};

struct Ray {
  Vec3 origin, direction;
};

struct Sphere {
  Vec3 centre;
  float radius;
  Vec3 colour;
  float reflectivity;

  HOST_DEVICE bool hit(const Ray& ray, float& t) const {
    Vec3 to_centre = centre - ray.origin;
    float along = to_centre.dot(ray.direction);
    float discriminant = along * along - to_centre.dot(to_centre) + radius * radius;
    if (discriminant < 0.0f) return false;
    t = along - sqrtf(discriminant);
    return t > kNear;
  }
};

struct Pixel {
  unsigned char r, g, b, a;
};

HOST_DEVICE bool in_shadow(const Ray& ray, const Sphere* spheres, int count) {
  float t;
  for (int i = 0; i < count; i++)
    if (spheres[i].hit(ray, t)) return true;
  return false;
}

HOST_DEVICE Vec3 trace(Ray ray, const Sphere* spheres, int count) {
  const Vec3 light{0.48f, 0.8f, -0.36f}, sky{0.5f, 0.7f, 1.0f};
  Vec3 colour{0.0f, 0.0f, 0.0f};
  float weight = 1.0f;
  for (int bounce = 0; bounce < kMaxBounces; bounce++) {
    const Sphere* nearest = nullptr;
    float distance = kFar;
    for (int i = 0; i < count; i++) {
      float t;
      if (spheres[i].hit(ray, t) && t < distance) {
        distance = t;
        nearest = &spheres[i];
      }
    }
    if (!nearest) return colour + sky * weight;

    Vec3 point = ray.origin + ray.direction * distance;
    Vec3 normal = (point - nearest->centre).normalised();
    float diffuse = normal.dot(light);
    if (diffuse < 0.0f || in_shadow({point, light}, spheres, count)) diffuse = 0.0f;
    colour = colour + nearest->colour * (weight * (1.0f - nearest->reflectivity) * (0.15f + 0.85f * diffuse));
    if (nearest->reflectivity == 0.0f) break;
    weight *= nearest->reflectivity;
    ray = {point, ray.direction - normal * (2.0f * ray.direction.dot(normal))};
  }
  return colour;
}

HOST_DEVICE unsigned char to_byte(float level) { return (unsigned char)(255.0f * sqrtf(fminf(level, 1.0f))); }

HOST_DEVICE Pixel shade(int x, int y, int width, int height, const Sphere* spheres, int count) {
  Vec3 direction{(x - 0.5f * width) / height, (0.5f * height - y) / height - 0.25f, 1.0f};
  Vec3 colour = trace({{0.0f, 3.0f, -8.0f}, direction.normalised()}, spheres, count);
  return {to_byte(colour.x), to_byte(colour.y), to_byte(colour.z), 255};
}

#ifndef OPENCL
__global__ void render(Pixel* image, int width, int height, const Sphere* spheres, int count) {
  int x = threadIdx.x + blockIdx.x * blockDim.x;
  int y = threadIdx.y + blockIdx.y * blockDim.y;
  if ((x >= width) || (y >= height)) return;
  image[y * width + x] = shade(x, y, width, height, spheres, count);
}
#endif

int main() {
  using bench::random_real;
  std::vector<Sphere> spheres{{{0, -50, 0}, 50, {0.6f, 0.6f, 0.5f}, 0}};
  while (spheres.size() < kSpheres) {
    const float radius = random_real(0.3f, 0.9f);
    spheres.push_back({{random_real(-5, 5), radius, random_real(-3, 5)},
                       radius,
                       {random_real(0, 1), random_real(0, 1), random_real(0, 1)},
                       spheres.size() % 2 == 0 ? 0 : random_real(0.3f, 0.8f)});
  }
  bench::Buffer<Sphere> d_spheres(spheres);
  bench::Buffer<Pixel> d_image(kWidth * kHeight);
  const int tile = 8;
  const dim3 grid(bench::ceil_div(kWidth, tile), bench::ceil_div(kHeight, tile)), block(tile, tile);
  const double ms =
      bench::measure([&] { LAUNCH(render, grid, block, d_image.get(), kWidth, kHeight, d_spheres.get(), kSpheres); });

  std::vector<int> got, want;
  for (const auto [r, g, b, a] : d_image.read()) got.insert(got.end(), {r, g, b, a});
  for (int i = 0; i < kWidth * kHeight; ++i) {
    const auto [r, g, b, a] = shade(i % kWidth, i / kWidth, kWidth, kHeight, spheres.data(), kSpheres);
    want.insert(want.end(), {r, g, b, a});
  }
  // Rounding decides whether a ray that grazes a sphere hits it.
  return bench::report("raytrace", ms, bench::matches(got, want, {1, 0, 120}));
}
