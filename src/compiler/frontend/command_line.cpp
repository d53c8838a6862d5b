#include "compiler/frontend/command_line.hpp"

#include <fmt/format.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <cctype>

#include "compiler/frontend/flags.hpp"
#include "compiler/frontend/words.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

/// A word that starts with a dash, taken apart.
struct Spelling {
  llvm::StringRef name;
  std::optional<llvm::StringRef> value;

  explicit Spelling(llvm::StringRef word) {
    word = word.drop_front(word.starts_with("--") ? 2 : 1);
    name = word.take_until([](char c) { return c == '='; });
    if (name.size() < word.size()) value = word.drop_front(name.size() + 1);
  }
};

class Parser {
 public:
  Parser() { state_.cpu.isas = compiler::all_isas(); }

  void read(const Words& words, int depth = 0) {
    for (auto next = words.begin(); next != words.end();) {
      const std::string& word = *next++;
      const auto value_of = [&](const Spelling& spelling) {
        if (spelling.value) return spelling.value->str();
        if (next == words.end()) throw UsageError(fmt::format("'{}' needs a value", word));
        return *next++;
      };
      if (word.starts_with('@')) {
        read_file(word.substr(1), depth);
      } else if (!word.starts_with('-')) {
        if (!word.empty()) paths_.emplace_back(word);
      } else if (Spelling spelling(word); spelling.name == "options-file" || spelling.name == "optf") {
        for (const std::string& path : split_paths(value_of(spelling))) read_file(path, depth);
      } else if (const Flag* flag = find_flag(word, spelling)) {
        apply(*flag, spelling, flag->takes < Takes::Value ? spelling.value.value_or("").str() : value_of(spelling));
      } else {
        unknown_.push_back(word);
        state_.host_flags.push_back(word);
      }
    }
  }

  Options finish() && {
    if (!unknown_.empty() && !state_.forward_unknown) reject_unknown(unknown_.front());
    if (state_.goal == Goal::Help || state_.goal == Goal::Version) return std::move(state_);
    for (const fs::path& path : paths_) add_input(path);
    check_inputs();
    return std::move(state_);
  }

 private:
  void read_file(const fs::path& path, int depth) {
    constexpr int kDeepest = 16;
    if (depth == kDeepest) throw UsageError(fmt::format("the response file '{}' includes itself", path.string()));
    state_.response_files.push_back(path);
    read(read_response_file(path), depth + 1);
  }

  /// Also splits the value from a one-letter flag, as in `-O2`.
  static const Flag* find_flag(llvm::StringRef word, Spelling& spelling) {
    for (const Flag& flag : all_flags()) {
      if (spelling.name == llvm::StringRef(flag.long_name) || spelling.name == llvm::StringRef(flag.short_name)) {
        return &flag;
      }
    }
    for (const Flag& flag : all_flags()) {
      const llvm::StringRef name = flag.short_name;
      llvm::StringRef rest = word.drop_front();
      if (!rest.consume_front(name) || rest.empty()) continue;
      const bool takes_number = name == "m" || name == "t";
      if (takes_number ? std::isdigit(static_cast<unsigned char>(rest[0])) != 0
                       : llvm::is_contained({"D", "U", "I", "L", "l", "O", "isystem"}, name)) {
        spelling.name = name;
        spelling.value = rest;
        return &flag;
      }
    }
    return nullptr;
  }

  void apply(const Flag& flag, const Spelling& spelling, const std::string& value) {
    try {
      if (flag.takes == Takes::Nothing && spelling.value) throw UsageError("takes no value");
      for (const std::string& item : flag.takes == Takes::List ? split_list(value) : Words{value}) {
        flag.apply(state_, item);
      }
    } catch (const UsageError& error) {
      const char* dashes = spelling.name == llvm::StringRef(flag.long_name) ? "--" : "-";
      throw UsageError(fmt::format("{}{} {}", dashes, spelling.name.str(), error.what()));
    }
  }

  [[noreturn]] static void reject_unknown(const std::string& word) {
    const llvm::StringRef name = Spelling(word).name;
    for (const Flag& flag : all_flags()) {
      for (const std::string_view known : {flag.long_name, flag.short_name}) {
        if (name.size() > 5 && name.edit_distance(known) <= 2) {
          throw UsageError(fmt::format("unknown flag '{}'; did you mean '{}{}'?", word,
                                       known == flag.long_name ? "--" : "-", known));
        }
      }
    }
    throw UsageError(fmt::format("unknown flag '{0}'; if it is for the host compiler, write '-Xcompiler {0}'", word));
  }

  Language language_of(const fs::path& path) const {
    if (llvm::Regex("\\.(o|obj|a|so(\\.[0-9]+)*)$").match(path.native())) return Language::LinkerInput;
    if (state_.language) return *state_.language;
    const std::string extension = path.extension();
    if (llvm::StringRef(extension).equals_insensitive(".cu")) return Language::Cuda;
    if (extension == ".c") return Language::C;
    if (llvm::is_contained({".cpp", ".cc", ".cxx", ".C"}, extension)) return Language::Cxx;
    throw UsageError(
        fmt::format("cannot tell the language of '{}'; name it with -x cu, -x c++ or -x c", path.string()));
  }

  void add_input(const fs::path& path) {
    const std::string name = path.filename();
    const Language language = language_of(path);
    if (language == Language::LinkerInput && name.starts_with("lib") &&
        drop_nvidia_library(state_, name.substr(3, name.find('.') - 3))) {
      return;
    }
    if (!fs::exists(path)) throw UsageError(fmt::format("no such file: '{}'", path.string()));
    if (std::error_code absent; fs::equivalent(path, state_.output, absent)) {
      throw UsageError(fmt::format("'{}' is both an input and the output", path.string()));
    }
    state_.inputs.push_back({path, language});
  }

  void check_inputs() const {
    const std::vector<Input>& inputs = state_.inputs;
    const auto count = [&](Language language) { return std::ranges::count(inputs, language, &Input::language); };
    const auto sources = std::ssize(inputs) - count(Language::LinkerInput);
    const bool links = state_.goal > Goal::Objects;
    if (inputs.empty() || (!links && sources == 0)) throw UsageError("no input files; see --help");
    if (!links && sources > 1 && !state_.output.empty()) {
      throw UsageError("-o names one file, but each of several sources makes its own");
    }
    if (sources > 1 && !state_.dependencies.file.empty()) throw UsageError("-MF takes a single source file");
    if (state_.goal == Goal::DeviceImage && (inputs.size() != 1 || count(Language::Cuda) != 1)) {
      throw UsageError("--device-image takes a single CUDA source file");
    }
    if (state_.cpu.checks != abi::Checks::None && (state_.goal == Goal::DeviceImage || state_.gpu_file)) {
      throw UsageError("--check applies to whole programs, not to device code alone");
    }
    if (state_.gpu_file && count(Language::Cuda) != sources) {
      throw UsageError("-ptx, -cubin and -fatbin take only CUDA source files");
    }
    if (state_.run && state_.goal != Goal::Program) throw UsageError("--run needs a program, and none is being linked");
    if (state_.cache_entry && (state_.goal < Goal::Program || state_.run || !state_.output.empty())) {
      throw UsageError("flags that choose the output, such as -c and -o, are for heddlecc itself");
    }
  }

  ParseState state_;
  std::vector<fs::path> paths_;
  Words unknown_;
};

}  // namespace

Options parse_command_line(const Words& arguments) {
  Parser parser;
  parser.read(arguments);
  return std::move(parser).finish();
}

}  // namespace heddle::frontend
