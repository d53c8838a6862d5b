// This process's place in an MPI job. It comes from the launcher's variables, so that Heddle links no MPI, and so that
// it is known before MPI_Init.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace heddle {

struct Rank {
  /// In the whole job.
  unsigned index, count;
  /// Among the ranks on this host.
  unsigned local_index, local_count;
  /// A variable that the launcher sets for its ranks, and does not have itself.
  const char* mark;
};

/// `lookup` is like getenv. Empty unless it gives a whole and consistent set of one launcher's variables.
std::optional<Rank> parse_rank(const std::function<const char*(const char*)>& lookup);

const std::optional<Rank>& this_rank();

/// Which of `count` like devices this process takes unless told otherwise: the ranks of a host take them in turn.
std::size_t own_device_among(std::size_t count);

/// A file that no other rank writes: "a.json" becomes "a.rank3.json" if there are several.
std::string file_of(const Rank& rank, const std::string& path);

}  // namespace heddle
