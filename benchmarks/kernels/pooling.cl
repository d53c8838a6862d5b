typedef struct {
    int in_height, in_width, out_height, out_width, window, stride, padding;
} Pooling;

kernel void max_pool(Pooling p, global const float* restrict input, global float* restrict output,
                     global int* restrict argmax) {
    int ox = get_global_id(0), oy = get_global_id(1);
    long plane = get_global_id(2);
    if (ox >= p.out_width || oy >= p.out_height) return;

    int top = oy * p.stride - p.padding, left = ox * p.stride - p.padding;
    input += plane * p.in_height * p.in_width;
    float best = -FLT_MAX;
    int best_index = -1;
    int y_end = min(top + p.window, p.in_height);
    for (int y = max(top, 0); y < y_end; ++y) {
#pragma nounroll
        for (int dx = 0; dx < p.window; ++dx) {
            // Clamping keeps the loop uniform, and reading an element twice changes nothing.
            int at = y * p.in_width + clamp(left + dx, 0, p.in_width - 1);
            float value = input[at];
            best_index = value > best ? at : best_index;
            best = value > best ? value : best;
        }
    }
    long index = (plane * p.out_height + oy) * p.out_width + ox;
    output[index] = best;
    argmax[index] = best_index;
}
