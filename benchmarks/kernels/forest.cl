// A node is read as four words: feature, value, left and right.
kernel void predict(global const int* restrict words, global const int* restrict roots, int trees,
                    global const float* restrict data, uint rows, uint features, global float* restrict out) {
    int row = get_global_id(0);
    if (row >= rows) return;
    int sample = row * (int)features;
    float margin = 0.0f;
    for (int tree = 0; tree < trees; ++tree) {
        int at = 4 * roots[tree], feature = words[at];
        while (feature >= 0) {
            at = 4 * words[at + (data[sample + feature] < as_float(words[at + 1]) ? 2 : 3)];
            feature = words[at];
        }
        margin += as_float(words[at + 1]);
    }
    out[row] = 1.0f / (1.0f + exp(-margin));
}
