#pragma once

#include <atomic>
#include <mutex>

#include "runtime/tuning/results.hpp"

namespace heddle::tuning {

template <class T = void>
using Tuned = Result<T, AutotuneError>;

/// Nothing if the candidate skips the problem.
Tuned<std::optional<LaunchConfig>> config_of(const detail::Candidate& candidate, const Problem& problem);
bool is_wrong(const Standing& standing);

struct Ranking {
  std::vector<Standing> standings;  ///< In the order of the candidates.
  /// Those to try, best first. Ones that were never timed come last, since they may suit other sizes of the bucket.
  std::vector<std::size_t> order;
};

/// What is known of one bucket of problems on one device.
struct Entry {
  Device device;
  Problem bucket;
  Key key = {};
  std::vector<Identity> identities = {};
  Records recalled = {};
  Ranking untuned = {};  ///< From `recalled` alone.
  std::unique_ptr<Entry> next = nullptr;

  // The rest changes after the entry is listed. `settled` is written once, before its flag.
  Ranking settled = {};
  std::atomic<bool> is_settled = false;
  // These spare calls that cannot be tuned from finding that out each time.
  std::atomic<bool> needs_timing = false, variables_hold_pointers = false;
  std::atomic<std::uint64_t> bytes_that_did_not_fit = 0;
};

/// What one tuner knows of its candidates, from the cache, from files and from races. Any thread may call it.
class Ledger {
 public:
  /// The arguments must outlive it.
  Ledger(const std::string& name, std::span<const detail::Candidate> candidates, const TuningOptions& options)
      : name_(name), candidates_(candidates), options_(options) {}

  /// It takes no lock once the entry exists.
  Entry& entry_for(Device device, const Problem& problem);
  /// One for each candidate, with only its name.
  std::vector<Standing> blank_standings() const;
  /// Does nothing if it already is settled.
  void settle(Entry& entry, const Records& records, std::vector<Standing> standings);

  /// Best first, and empty until the problem's entry is settled.
  std::vector<Standing> standings(Device device, const Problem& problem);
  Results results() const;
  /// Adds those of this tuner, or passes on the error.
  Tuned<> take(const Tuned<Results>& results);

 private:
  /// A hash table's chain, which is read without a lock. Entries are only ever added, at the front.
  struct Chain {
    std::atomic<Entry*> first = nullptr;
    std::unique_ptr<Entry> owner;
  };

  Chain& chain_of(const Problem& bucket);
  Entry* lookup(Device device, const Problem& bucket);
  Entry& add_entry(Device device, const Problem& bucket);
  std::string check_of(const std::vector<Identity>& identities) const;

  const std::string& name_;
  const std::span<const detail::Candidate> candidates_;
  const TuningOptions& options_;
  std::array<Chain, 64> chains_;
  Results results_;  ///< All that was loaded or settled.
};

}  // namespace heddle::tuning
