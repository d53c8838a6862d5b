kernel void forward(int total, int inputs, int outputs, int height, int width, global const float* restrict in,
                    global const float* restrict weights, global const float* restrict bias,
                    global float* restrict out) {
    for (long index = get_global_id(0); index < total; index += get_global_size(0)) {
        long x = (int)index % width, y = (int)index / width % height;
        long o = (int)index / width / height % outputs, n = (int)index / width / height / outputs;
        float sum = bias[o];
        for (int c = 0; c < inputs; ++c) {
            long plane = (n * inputs + c) * height * width, filter = (o * inputs + c) * 9;
#pragma unroll
            for (int ky = 0; ky < 3; ++ky) {
#pragma unroll
                for (int kx = 0; kx < 3; ++kx) {
                    long sy = y + ky - 1, sx = x + kx - 1;
                    if (sy >= 0 && sy < height && sx >= 0 && sx < width)
                        sum += in[plane + sy * width + sx] * weights[filter + ky * 3 + kx];
                }
            }
        }
        out[index] = sum > 0.0f ? sum : 0.0f;
    }
}
