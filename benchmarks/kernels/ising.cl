kernel void metropolis(global char* restrict spins, global uint4* restrict generators, int side, int colour,
                       float beta) {
    long tid = get_global_id(0);
    int width = side / 2;
    if (tid >= side * width) return;
    // One division for the group, which is no longer than a row.
    int row = (uint)(get_group_id(0) * get_local_size(0)) / width;
    row += (int)tid >= (row + 1) * width;
    int col = 2 * ((int)tid - row * width) + ((row + colour) & 1);
    int up = row == 0 ? side - 1 : row - 1, down = row == side - 1 ? 0 : row + 1;
    int left = col == 0 ? side - 1 : col - 1, right = col == side - 1 ? 0 : col + 1;
    int field = spins[up * side + col] + spins[down * side + col] +
                spins[row * side + left] + spins[row * side + right];
    char spin = spins[row * side + col];

    uint4 g = generators[tid];
    uint t = g.x ^ (g.x << 11), bits = g.w ^ (g.w >> 19) ^ t ^ (t >> 8);
    generators[tid] = (uint4)(g.yzw, bits);
    bool flip = (int)(bits >> 8) * 0x1p-24f < exp(-2.0f * beta * spin * field);
    spins[row * side + col] = flip ? -spin : spin;
}
