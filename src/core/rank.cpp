#include "core/rank.hpp"

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <string_view>

#include "core/made_once.hpp"

namespace heddle {
namespace {

struct Launcher {
  const char *index, *count, *local_index, *local_count;
};

/// Open MPI's, and Hydra, which MPICH and Intel MPI use.
constexpr Launcher kLaunchers[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS"}};

bool read_number(const char* text, unsigned& number) {
  const std::string_view digits = text ? text : "";
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  return error == std::errc() && end == digits.end();
}

}  // namespace

std::optional<Rank> parse_rank(const std::function<const char*(const char*)>& lookup) {
  for (const Launcher& names : kLaunchers) {
    Rank rank{0, 0, 0, 0, names.local_index};
    if (read_number(lookup(names.index), rank.index) && read_number(lookup(names.count), rank.count) &&
        read_number(lookup(names.local_index), rank.local_index) &&
        read_number(lookup(names.local_count), rank.local_count) && rank.index < rank.count &&
        rank.local_index < rank.local_count)
      return rank;
  }
  return std::nullopt;
}

const std::optional<Rank>& this_rank() {
  return made_once([] { return parse_rank([](const char* name) { return std::getenv(name); }); });
}

std::size_t own_device_among(std::size_t count) {
  const std::optional<Rank>& rank = this_rank();
  return rank ? rank->local_index % count : 0;
}

std::string file_of(const Rank& rank, const std::string& path) {
  std::filesystem::path file = path;
  if (rank.count > 1) file.replace_extension("rank" + std::to_string(rank.index) + file.extension().string());
  return file;
}

}  // namespace heddle
