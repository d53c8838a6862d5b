float linearise(uint level) {
    float v = level / 255.0f;
    float curve = powr((v + 0.055f) / 1.055f, 2.4f);
    return v <= 0.04045f ? v / 12.92f : curve;
}

float compress(float t) {
    return select(7.787f * t + 16.0f / 116.0f, cbrt(t), t > 0.008856f);
}

kernel void to_lch(global const uint* restrict image, global float* restrict lch, int width, int height) {
    long x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x >= width || y >= height) return;
    uint p = image[i];
    float r = linearise(p & 255), g = linearise(p >> 8 & 255), b = linearise(p >> 16 & 255);
    float fx = compress((0.4124f * r + 0.3576f * g + 0.1805f * b) / 0.9505f);
    float fy = compress(0.2126f * r + 0.7152f * g + 0.0722f * b);
    float fz = compress((0.0193f * r + 0.1192f * g + 0.9505f * b) / 1.089f);
    float red_green = 500.0f * (fx - fy), yellow_blue = 200.0f * (fy - fz);
    float hue = atan2(yellow_blue, red_green);
    lch[3 * i] = 116.0f * fy - 16.0f;
    lch[3 * i + 1] = sqrt(red_green * red_green + yellow_blue * yellow_blue);
    lch[3 * i + 2] = hue < 0.0f ? hue + 6.2831853f : hue;
}
