#define SIDE 8
#define HALO 2
#define CENTRE -7.5f
#define NEAR (4.0f / 3)
#define FAR (-1.0f / 12)

#define RING(r)                                                                                  \
    (tile[tz][ty][tx - r] + tile[tz][ty][tx + r] + tile[tz][ty - r][tx] + tile[tz][ty + r][tx] + \
     tile[tz - r][ty][tx] + tile[tz + r][ty][tx])

kernel void propagate(global float* restrict previous, global const float* restrict current,
                      global const float* restrict courant2, int pitch_y, int pitch_z) {
    local float tile[SIDE + 2 * HALO][SIDE + 2 * HALO][SIDE + 2 * HALO];
    long tx = get_local_id(0) + HALO, ty = get_local_id(1) + HALO, tz = get_local_id(2) + HALO;
    long i = (get_global_id(2) + HALO) * pitch_z + (get_global_id(1) + HALO) * pitch_y + get_global_id(0) + HALO;

    // Two overlapping copies cover a row and its halo without a mask.
    tile[tz][ty][tx - HALO] = current[i - HALO];
    tile[tz][ty][tx + HALO] = current[i + HALO];
    if (ty < 2 * HALO) {
        tile[tz][ty - HALO][tx] = current[i - HALO * pitch_y];
        tile[tz][ty + SIDE][tx] = current[i + SIDE * pitch_y];
    }
    if (tz < 2 * HALO) {
        tile[tz - HALO][ty][tx] = current[i - HALO * pitch_z];
        tile[tz + SIDE][ty][tx] = current[i + SIDE * pitch_z];
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    // Computed again, so that nothing is kept across the barrier.
    tx = get_local_id(0) + HALO, ty = get_local_id(1) + HALO, tz = get_local_id(2) + HALO;
    i = (get_group_id(2) * SIDE + tz) * pitch_z + (get_group_id(1) * SIDE + ty) * pitch_y + get_group_id(0) * SIDE + tx;
    float here = tile[tz][ty][tx];
    float laplacian = CENTRE * here + NEAR * RING(1) + FAR * RING(2);
    previous[i] = 2.0f * here - previous[i] + courant2[i] * laplacian;
}
