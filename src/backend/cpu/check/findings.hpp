// The mistakes that the checker has found, and how it reports them.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <variant>

#include "backend/cpu/check/call_site.hpp"
#include "heddle/dim3.hpp"

namespace heddle::cpu {

enum class Mistake {
  OutOfBounds,
  UseAfterFree,
  Misaligned,
  InvalidPointer,
  HostPointerInKernel,
  DevicePointerOnHost,
  CopyNotAwaited,
  Uninitialised,
  Race,
  DivergentBarrier,
  DivergentWarpFunction,
  Leak,
};

using Whereabouts = std::variant<SourceLines, CallSite>;

struct Finding {
  /// Something else that had a part in it, such as "allocated" or "written".
  struct Related {
    const char* role;
    Whereabouts place;
    std::optional<Dim3> thread = std::nullopt;
  };
  struct InKernel {
    std::string kernel;
    Dim3 block, thread;
  };
  struct Object {
    std::string name;
    std::optional<std::uint64_t> bytes = std::nullopt;
    std::optional<std::int64_t> offset = std::nullopt;
  };

  Mistake mistake;
  Whereabouts place;
  std::string message;
  std::optional<InKernel> in_kernel = std::nullopt;
  std::optional<Object> object = std::nullopt;
  std::vector<Related> related = {};
  std::uint64_t count = 1;
};

/// Any thread may call it.
class Findings {
 public:
  /// What makes two findings of one kind the same: whatever identifies their places, cheaply.
  using Key = std::tuple<Mistake, const void*, const void*>;

  Findings();

  /// Counts a repeat, or else keeps what `make` returns. It runs no other program, so a kernel's stack is enough.
  template <class Make>
  void add(const Key& key, Make make) {
    const std::lock_guard lock(mutex_);
    const auto [known, is_new] = indices_.try_emplace(key, findings_.size());
    is_new ? findings_.push_back(make()) : void(++findings_[known->second].count);
  }
  /// For the host's mistakes, which are folded by their lines.
  void add(Finding finding);

  /// Prints those that are new on standard error.
  void print();
  /// Prints the rest and a summary, and writes the JSON if it was asked for. Returns whether there were any.
  bool finish();

 private:
  void resolve(Whereabouts& place);
  void print_new();

  std::mutex mutex_;
  std::vector<Finding> findings_;
  std::map<Key, std::size_t> indices_;
  std::map<CallSite, SourceLines> resolved_;
  /// The findings before `looked_at_` have their lines, and have been printed or folded into another.
  std::size_t looked_at_ = 0;
};

}  // namespace heddle::cpu
