#include "backend/cpu/check/findings.hpp"

#include <cstdio>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/fork.hpp"
#include "core/format.hpp"
#include "core/settings.hpp"

namespace heddle::cpu {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kJsonVersion = 1;

struct Wording {
  const char *name, *advice;
};

/// In the order of the enumerators.
constexpr Wording kWordings[] = {
    {"out-of-bounds", "Check the index against the size, and that the size is in bytes where it should be."},
    {"use-after-free", "Free the memory after the last work that uses it."},
    {"misaligned", "A GPU faults here. Keep the offset a multiple of the alignment, or access smaller elements."},
    {"invalid-pointer", "Check that the pointer was set, and that its allocation succeeded."},
    {"host-pointer-in-kernel", "Copy the data to memory from cudaMalloc, or allocate it with cudaMallocManaged."},
    {"device-pointer-on-host", "Copy the data with cudaMemcpy, or allocate it with cudaMallocManaged."},
    {"copy-not-awaited", "Synchronise with the copy's stream, or with an event recorded after it, first."},
    {"uninitialised", "Set the memory first, with cudaMemset, a copy or a kernel."},
    {"race", "Put __syncthreads() between the two, or __syncwarp() if they are in one warp, or make both atomic."},
    {"divergent-barrier", "Move the barrier to where every thread of the block passes."},
    {"divergent-warp-function", "Name only the lanes that make the call, or have all of them make it."},
    {"leak", "Free it before the program ends."},
};

const Wording& wording_of(const Finding& finding) { return kWordings[static_cast<std::size_t>(finding.mistake)]; }

const SourceLines& line_of(const Whereabouts& place) { return std::get<SourceLines>(place); }

std::string to_text(const SourceLine& place) { return formatted("{}:{}", place.file, place.line); }

std::string to_text(const Whereabouts& place) {
  return line_of(place).empty() ? "an unknown line" : to_text(line_of(place).front());
}

std::span<const SourceLine> callers_of(const Whereabouts& place) {
  return std::span(line_of(place)).subspan(line_of(place).empty() ? 0 : 1);
}

std::string list_callers(const Whereabouts& place) {
  std::string text;
  for (const SourceLine& caller : callers_of(place)) text += formatted("    called from {}\n", to_text(caller));
  return text;
}

std::string to_text(Dim3 index) { return formatted("({}, {}, {})", index.x, index.y, index.z); }

std::string to_text(const Finding& finding) {
  std::string text =
      formatted("{}: error: {} [{}]\n", to_text(finding.place), finding.message, wording_of(finding).name) +
      list_callers(finding.place);
  if (const auto& at = finding.in_kernel)
    text += formatted("  in kernel {}, block {}, thread {}\n", at->kernel, to_text(at->block), to_text(at->thread));
  for (const auto& [role, place, thread] : finding.related)
    text += formatted("  {} at {}{}\n", role, to_text(place), thread ? ", by thread " + to_text(*thread) : "") +
            list_callers(place);
  return text + formatted("  {}\n", wording_of(finding).advice);
}

Json to_json(Dim3 index) { return {index.x, index.y, index.z}; }

Json to_json(const SourceLine& place) { return {{"file", place.file}, {"line", place.line}}; }

void add_place(Json& json, const Whereabouts& place) {
  if (!line_of(place).empty()) json.update(to_json(line_of(place).front()));
  for (const SourceLine& caller : callers_of(place)) json["callers"].push_back(to_json(caller));
}

Json to_json(const Finding& finding) {
  Json json = {{"kind", wording_of(finding).name}, {"message", finding.message}, {"count", finding.count}};
  add_place(json, finding.place);
  if (const auto& at = finding.in_kernel)
    json.update({{"kernel", at->kernel}, {"block", to_json(at->block)}, {"thread", to_json(at->thread)}});
  if (const auto& object = finding.object) {
    json["object"]["name"] = object->name;
    if (object->bytes) json["object"]["bytes"] = *object->bytes;
    if (object->offset) json["object"]["offset"] = *object->offset;
  }
  json["related"] = Json::array();
  for (const auto& [role, place, thread] : finding.related) {
    Json& related = json["related"].emplace_back(Json{{"role", role}});
    add_place(related, place);
    if (thread) related["thread"] = to_json(*thread);
  }
  return json;
}

bool is_repeat(const Finding& a, const Finding& b) {
  const auto places = [](const Finding::Related& related) { return line_of(related.place); };
  const auto kernel = [](const Finding& finding) { return finding.in_kernel ? finding.in_kernel->kernel : ""; };
  return a.mistake == b.mistake && line_of(a.place) == line_of(b.place) && kernel(a) == kernel(b) &&
         std::ranges::equal(a.related, b.related, {}, places, places);
}

void write_json(const Json& findings, const std::string& destination) {
  // A path need not be UTF-8, which JSON must be.
  const std::string text =
      Json{{"version", kJsonVersion}, {"findings", findings}}.dump(-1, ' ', false, Json::error_handler_t::replace) +
      '\n';
  std::FILE* file = destination == "-" ? stdout : std::fopen(destination.c_str(), "we");
  const bool is_written =
      file && std::fputs(text.c_str(), file) >= 0 && (file == stdout ? std::fflush(file) : std::fclose(file)) == 0;
  if (!is_written)
    log(LogLevel::Notice, formatted("cannot write HEDDLE_CHECK_JSON, {}: {}", destination, std::strerror(errno)));
}

}  // namespace

Findings::Findings() { hold_across_fork(mutex_); }

void Findings::add(Finding finding) {
  const std::lock_guard lock(mutex_);
  findings_.push_back(std::move(finding));
}

void Findings::resolve(Whereabouts& place) {
  if (const auto* site = std::get_if<CallSite>(&place)) {
    const auto [known, is_new] = resolved_.try_emplace(*site);
    if (is_new) known->second = site->resolve();
    place = known->second;
  }
}

void Findings::print_new() {
  for (; looked_at_ < findings_.size(); ++looked_at_) {
    Finding& finding = findings_[looked_at_];
    resolve(finding.place);
    for (Finding::Related& related : finding.related) resolve(related.place);
    if (&*std::ranges::find_if(findings_, [&](const Finding& first) { return is_repeat(first, finding); }) == &finding)
      std::fputs(to_text(finding).c_str(), stderr);
  }
}

void Findings::print() {
  const std::lock_guard lock(mutex_);
  print_new();
}

bool Findings::finish() {
  const std::lock_guard lock(mutex_);
  print_new();
  std::vector<Finding> folded;
  for (const Finding& finding : findings_) {
    const auto first = std::ranges::find_if(folded, [&](const Finding& other) { return is_repeat(other, finding); });
    first == folded.end() ? folded.push_back(finding) : void(first->count += finding.count);
  }
  std::string summary =
      formatted("heddle: the checker found {} mistake{}\n", folded.size(), folded.size() == 1 ? "" : "s");
  Json all = Json::array();
  for (const Finding& finding : folded) {
    all.push_back(to_json(finding));
    if (finding.count > 1)
      summary += formatted("  {}: {}, {} times\n", to_text(finding.place), wording_of(finding).name, finding.count);
  }
  if (!folded.empty()) std::fputs(summary.c_str(), stderr);
  if (settings() && settings()->check_json) write_json(all, *settings()->check_json);
  return !folded.empty();
}

}  // namespace heddle::cpu
