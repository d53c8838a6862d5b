#include "runtime/tuning/ledger.hpp"

#include <algorithm>
#include <numeric>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/made_once.hpp"
#include "runtime/server.hpp"
#include "runtime/tuning/race.hpp"

namespace heddle::tuning {
namespace {

using detail::Candidate;

/// Guards what changes in every ledger. Nothing that waits or takes another lock is called under it.
std::mutex& state_lock() {
  return made_once([] { return LeafMutex(); });
}

Problem bucket_of(Problem problem) {
  for (std::uint64_t* size : {&problem.x, &problem.y, &problem.z}) *size = rounded(*size);
  return problem;
}

Identity identity_of(const Candidate& candidate, Device device, const Problem& bucket) {
  Identity identity{as_utf8(candidate.name), "", ""};
  if (candidate.kernel) identity.code = runtime::server_of(device).fingerprint(candidate.kernel->state()).value_or("");
  if (const std::optional<LaunchConfig> config = config_of(candidate, bucket).value_or(std::nullopt)) {
    const auto& [grid, block, shared_bytes] = *config;
    identity.launch = formatted("grid {}x{}x{}, block {}x{}x{}, {} shared bytes", grid.x, grid.y, grid.z, block.x,
                                block.y, block.z, shared_bytes);
  }
  return identity;
}

std::string identity_of(const DeviceProperties& device) {
  return as_utf8(formatted("{}, {}, compute {}.{}, {} multiprocessors", device.name, device.instruction_set,
                           device.compute_major, device.compute_minor, device.multiprocessors));
}

/// Their indices. Of equals, the earlier comes first.
std::vector<std::size_t> best_first(const std::vector<Standing>& standings) {
  std::vector<std::size_t> order(standings.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](std::size_t i) { return std::pair(standings[i].time.value_or(Duration::max()), i); });
  return order;
}

/// Completes `standings` from `records`.
Ranking ranking_of(const Entry& entry, const Records& records, std::vector<Standing> standings) {
  for (std::size_t i = 0; i < standings.size(); ++i) {
    const Record* record = find(records, entry.identities[i]);
    if (record) standings[i].time = record->time;
    if (record && !record->time)
      standings[i].error = AutotuneError::WrongResults{standings[i].name, record->reference, record->difference};
  }
  std::vector<std::size_t> order = best_first(standings);
  std::erase_if(order, [&](std::size_t i) { return is_wrong(standings[i]); });
  return {std::move(standings), std::move(order)};
}

}  // namespace

Tuned<std::optional<LaunchConfig>> config_of(const Candidate& candidate, const Problem& problem) try {
  return candidate.configure(problem);
} catch (const std::exception& exception) {
  return AutotuneError::Unknown{candidate.name,
                                formatted("choosing its launch threw an exception: {}", exception.what())};
}

bool is_wrong(const Standing& standing) {
  return standing.error && standing.error->find<AutotuneError::WrongResults>();
}

Entry& Ledger::entry_for(Device device, const Problem& problem) {
  const Problem bucket = bucket_of(problem);
  Entry* const entry = lookup(device, bucket);
  return entry ? *entry : add_entry(device, bucket);
}

std::vector<Standing> Ledger::standings(Device device, const Problem& problem) {
  const Entry* const entry = lookup(device, bucket_of(problem));
  if (!entry || !entry->is_settled) return {};
  std::vector<Standing> all;
  for (const std::size_t i : best_first(entry->settled.standings)) all.push_back(entry->settled.standings[i]);
  return all;
}

Results Ledger::results() const {
  const std::lock_guard lock(state_lock());
  return results_;
}

Tuned<> Ledger::take(const Tuned<Results>& results) {
  if (!results) return results.error();
  const std::lock_guard lock(state_lock());
  for (const auto& [key, records] : *results)
    if (key.tuner == name_) results_[key] = merged(records, results_[key]);
  return {};
}

Ledger::Chain& Ledger::chain_of(const Problem& bucket) {
  const std::uint64_t mixed = 49 * std::bit_width(bucket.x) + 7 * std::bit_width(bucket.y) + std::bit_width(bucket.z);
  return chains_[(mixed + 31 * bucket.kind) % chains_.size()];
}

Entry* Ledger::lookup(Device device, const Problem& bucket) {
  Entry* entry = chain_of(bucket).first.load(std::memory_order_acquire);
  while (entry && (entry->device != device || entry->bucket != bucket)) entry = entry->next.get();
  return entry;
}

std::vector<Standing> Ledger::blank_standings() const {
  std::vector<Standing> standings;
  standings.reserve(candidates_.size());
  for (const Candidate& candidate : candidates_) standings.push_back({candidate.name});
  return standings;
}

/// Results that were held to another tolerance, or to other code, say nothing of these candidates.
std::string Ledger::check_of(const std::vector<Identity>& identities) const {
  if (!options_.check) return "";
  const auto reference =
      std::ranges::find_if(identities, [](const Identity& each) { return !each.code.empty() && !each.launch.empty(); });
  return formatted("relative {}, absolute {}, against {}", options_.check->relative, options_.check->absolute,
                   reference == identities.end() ? "none" : reference->code);
}

Entry& Ledger::add_entry(Device device, const Problem& bucket) {
  auto entry = std::make_unique<Entry>(device, bucket);
  for (const Candidate& candidate : candidates_) entry->identities.push_back(identity_of(candidate, device, bucket));
  entry->key = {name_,
                identity_of(device.properties()),
                {bucket.x, bucket.y, bucket.z},
                bucket.kind,
                check_of(entry->identities)};
  const Records cached = options_.use_cache ? from_cache(entry->key) : Records();

  const std::lock_guard lock(state_lock());
  if (Entry* other = lookup(device, bucket)) return *other;
  // Loaded results come first, unless the cache knows more of the candidates.
  const auto coverage = [&](const Records& records) {
    return std::ranges::count_if(entry->identities, [&](const auto& each) { return find(records, each); });
  };
  const auto loaded = results_.find(entry->key);
  entry->recalled = loaded != results_.end() && coverage(loaded->second) >= coverage(cached) ? loaded->second : cached;
  // What was known of a candidate before it was edited would otherwise pile up.
  std::erase_if(entry->recalled, [&](const Record& record) {
    return std::ranges::count(entry->identities, record.identity.name, &Identity::name) != 0 &&
           std::ranges::count(entry->identities, record.identity) == 0;
  });
  entry->untuned = ranking_of(*entry, entry->recalled, blank_standings());
  Chain& chain = chain_of(bucket);
  entry->next = std::move(chain.owner);
  chain.owner = std::move(entry);
  chain.first.store(chain.owner.get(), std::memory_order_release);
  return *chain.owner;
}

void Ledger::settle(Entry& entry, const Records& records, std::vector<Standing> standings) {
  const std::lock_guard lock(state_lock());
  if (entry.is_settled) return;
  if (!records.empty()) results_[entry.key] = merged(results_[entry.key], records);
  entry.settled = ranking_of(entry, records, std::move(standings));
  entry.is_settled = true;
}

}  // namespace heddle::tuning
