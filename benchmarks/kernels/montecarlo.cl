float draw(ulong* state, ulong increment) {
    *state = *state * 6364136223846793005ul + increment;
    uint mixed = ((*state >> 18) ^ *state) >> 27, rotation = *state >> 59;
    return ((rotate(mixed, -rotation) >> 8) + 1) * 0x1p-24f;
}

kernel void simulate(int paths, int steps, ulong seed, float drift, float volatility, global float* restrict payoffs) {
    long path = get_global_id(0);
    if (path >= paths) return;
    ulong state = seed + path, increment = 2 * path + 1;
    float price = 1.0f, total = 0.0f;
    for (int i = 0; i < steps; i += 2) {
        float radius = volatility * sqrt(-2.0f * log(draw(&state, increment)));
        float angle = 6.2831853f * draw(&state, increment);
        float cosine = cos(angle), sine = sin(angle);
        price *= exp(drift + radius * cosine);
        total += price;
        price *= exp(drift + radius * sine);
        total += price;
    }
    payoffs[path] = fmax(total / steps - 1.0f, 0.0f);
}
