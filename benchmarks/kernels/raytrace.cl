#define MAX_BOUNCES 3
#define NEAR 1e-2f
#define FAR 1e30f

typedef struct {
    float x, y, z;
} Vec3;

typedef struct {
    Vec3 centre;
    float radius;
    Vec3 colour;
    float reflectivity;
} Sphere;

Vec3 minus(Vec3 a, Vec3 b) { return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
Vec3 add_scaled(Vec3 a, Vec3 b, float s) { return (Vec3){a.x + b.x * s, a.y + b.y * s, a.z + b.z * s}; }
float inner(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }

Vec3 normalised(Vec3 v) {
    float s = 1.0f / sqrt(inner(v, v));
    return (Vec3){v.x * s, v.y * s, v.z * s};
}

// The distance to the sphere, or FAR for a miss.
float hit(global const Sphere* sphere, Vec3 origin, Vec3 direction) {
    Vec3 to_centre = minus(sphere->centre, origin);
    float along = inner(to_centre, direction);
    float discriminant = along * along - inner(to_centre, to_centre) + sphere->radius * sphere->radius;
    float t = along - sqrt(fabs(discriminant));
    return (discriminant >= 0.0f) & (t > NEAR) ? t : FAR;
}

uint to_byte(float level) { return (int)(255.0f * sqrt(min(level, 1.0f))); }

kernel void render(global uint* restrict image, int width, int height, global const Sphere* restrict spheres,
                   int count) {
    long x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    const Vec3 light = {0.48f, 0.8f, -0.36f}, sky = {0.5f, 0.7f, 1.0f};
    Vec3 origin = {0.0f, 3.0f, -8.0f}, colour = {0.0f, 0.0f, 0.0f};
    Vec3 direction = {((int)x - 0.5f * width) / height, (0.5f * height - (int)y) / height - 0.25f, 1.0f};
    direction = normalised(direction);
    float weight = 1.0f;
    for (int bounce = 0; bounce < MAX_BOUNCES; bounce++) {
        int nearest = -1;
        float closest = FAR;
        for (int i = 0; i < count; i++) {
            float t = hit(&spheres[i], origin, direction);
            nearest = t < closest ? i : nearest;
            closest = t < closest ? t : closest;
        }
        if (nearest < 0) {
            colour = add_scaled(colour, sky, weight);
            break;
        }

        origin = add_scaled(origin, direction, closest);
        Vec3 normal = normalised(minus(origin, spheres[nearest].centre));
        float diffuse = max(inner(normal, light), 0.0f), reflectivity = spheres[nearest].reflectivity;
        if (diffuse > 0.0f) {
            for (int i = 0; i < count; i++) diffuse = hit(&spheres[i], origin, light) < FAR ? 0.0f : diffuse;
        }
        float strength = weight * (1.0f - reflectivity) * (0.15f + 0.85f * diffuse);
        colour = add_scaled(colour, spheres[nearest].colour, strength);
        if (reflectivity == 0.0f) break;
        weight *= reflectivity;
        direction = add_scaled(direction, normal, -2.0f * inner(direction, normal));
    }
    image[y * width + x] = to_byte(colour.x) | to_byte(colour.y) << 8 | to_byte(colour.z) << 16 | 0xff000000u;
}
