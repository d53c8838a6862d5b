kernel void to_grey(global const uchar* restrict rgb, global uchar* restrict grey, int pixels) {
    long i = get_global_id(0);
    if (i < pixels) grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}

#define AT(dx, dy) grey[(y + (dy)) * width + x + (dx)]

kernel void sobel(global const uchar* restrict grey, global uchar* restrict edges, int width, int height) {
    long x = get_global_id(0), y = get_global_id(1);
    if (x > 0 && y > 0 && x < width - 1 && y < height - 1) {
        int gx = AT(1, -1) + 2 * AT(1, 0) + AT(1, 1) - AT(-1, -1) - 2 * AT(-1, 0) - AT(-1, 1);
        int gy = AT(-1, 1) + 2 * AT(0, 1) + AT(1, 1) - AT(-1, -1) - 2 * AT(0, -1) - AT(1, -1);
        edges[y * width + x] = min(abs(gx) + abs(gy), 255u);
    }
}
