#define EARTH_RADIUS 6371.0
#define RADIANS_PER_DEGREE (M_PI / 180)

typedef struct {
    double latitude, longitude;
} Position;

typedef struct {
    double kilometres;
    int station;
} Nearest;

kernel void find_nearest(global const Position* restrict places, ulong count, global const Position* restrict stations,
                         int station_count, global Nearest* restrict results) {
    long i = get_global_id(0);
    if (i >= count) return;
    double latitude = places[i].latitude, longitude = places[i].longitude;
    double cosine = cos(latitude * RADIANS_PER_DEGREE), best = 1e300;
    int nearest = -1;
    for (int s = 0; s < station_count; s++) {
        double north = sin((stations[s].latitude - latitude) * RADIANS_PER_DEGREE / 2);
        double east = sin((stations[s].longitude - longitude) * RADIANS_PER_DEGREE / 2);
        double h = north * north + cosine * cos(stations[s].latitude * RADIANS_PER_DEGREE) * east * east;
        double d = 2 * EARTH_RADIUS * asin(sqrt(h < 1.0 ? h : 1.0));
        nearest = d < best ? s : nearest;
        best = d < best ? d : best;
    }
    results[i].kilometres = best;
    results[i].station = nearest;
}
