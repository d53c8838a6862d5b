// The nearest station to each place on the globe, by the haversine formula in double precision. Both are arrays of
// structs.
#include "harness.hpp"

constexpr size_t kPlaces = 20'000;
constexpr int kStations = 24;
constexpr double kEarthRadius = 6371.0, kRadiansPerDegree = M_PI / 180;

struct Position {
  double latitude, longitude;
};

struct Nearest {
  double kilometres;
  int station;
};

#ifndef OPENCL
__device__ double distance(const Position& a, const Position& b) {
  double north = sin((b.latitude - a.latitude) * kRadiansPerDegree / 2);
  double east = sin((b.longitude - a.longitude) * kRadiansPerDegree / 2);
  double h = north * north + cos(a.latitude * kRadiansPerDegree) * cos(b.latitude * kRadiansPerDegree) * east * east;
  return 2 * kEarthRadius * asin(sqrt(fmin(h, 1.0)));
}

__global__ void find_nearest(const Position* places, size_t count, const Position* stations, int station_count,
                             Nearest* results) {
  size_t i = threadIdx.x + size_t(blockIdx.x) * blockDim.x;
  if (i >= count) return;
  Nearest best = {1e300, -1};
  for (int s = 0; s < station_count; s++) {
    double d = distance(places[i], stations[s]);
    if (d < best.kilometres) best = {d, s};
  }
  results[i] = best;
}
#endif

std::vector<Position> random_positions(size_t count) {
  std::vector<Position> positions(count);
  for (Position& p : positions) p = {bench::random_real(-80, 80), bench::random_real(-180, 180)};
  return positions;
}

int main() {
  const auto places = random_positions(kPlaces), stations = random_positions(kStations);
  bench::Buffer<Position> d_places(places), d_stations(stations);
  bench::Buffer<Nearest> d_results(kPlaces);
  const double ms = bench::measure([&] {
    LAUNCH(find_nearest, bench::ceil_div(kPlaces, 64), 64, d_places.get(), kPlaces, d_stations.get(), kStations,
           d_results.get());
  });

  std::vector<double> got, want;
  for (const Nearest& result : d_results.read()) got.insert(got.end(), {result.kilometres, double(result.station)});
  for (const Position& place : places) {
    std::vector<double> cosines;
    for (const Position& station : stations) {
      const double a = place.latitude * kRadiansPerDegree, b = station.latitude * kRadiansPerDegree;
      const double apart = (place.longitude - station.longitude) * kRadiansPerDegree;
      cosines.push_back(std::sin(a) * std::sin(b) + std::cos(a) * std::cos(b) * std::cos(apart));
    }
    const auto nearest = std::max_element(cosines.begin(), cosines.end());
    want.insert(want.end(), {kEarthRadius * std::acos(*nearest), double(nearest - cosines.begin())});
  }
  return bench::report("great_circle", ms, bench::matches(got, want, {1e-7}));
}
