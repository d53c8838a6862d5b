#include "compiler/frontend/dependencies.hpp"

#include <llvm/ADT/StringExtras.h>

#include <set>

#include "core/os/files.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;

std::string escape_for_make(const fs::path& path) {
  std::string escaped;
  for (const char c : path.native()) {
    if (c == ' ' || c == '#') escaped += '\\';
    if (c == '$') escaped += '$';
    escaped += c;
  }
  return escaped;
}

/// Adds each header name that follows `keyword` in `text`. One in a comment or a dead branch does no harm.
void find_names(llvm::StringRef text, llvm::StringRef keyword, std::set<std::string>& quoted,
                std::set<std::string>& angled) {
  while (!(text = text.split(keyword).second).empty()) {
    text.consume_front("_next");
    text = text.ltrim(" \t(");
    if (!text.starts_with('"') && !text.starts_with('<')) continue;
    const llvm::StringRef name = text.substr(1, text.find_first_of("\">\n", 1) - 1);
    (text.starts_with('"') ? quoted : angled).insert(name.str());
  }
}

}  // namespace

Paths parse_make_rule(std::string_view text) {
  Paths files;
  std::string name;
  const std::size_t colon = text.find(": ");
  for (std::size_t i = colon == text.npos ? text.size() : colon + 1; i < text.size(); ++i) {
    const std::string_view pair = text.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      name += text[++i];
    } else if (pair == "\\\n") {
      ++i;
    } else if (text[i] == ' ' || text[i] == '\n') {
      if (!name.empty()) files.emplace_back(std::exchange(name, ""));
      if (text[i] == '\n') break;
    } else {
      name += text[i];
    }
  }
  return files;
}

std::string format_make_rule(const DependencyOptions& options, const fs::path& default_target, const Paths& files) {
  std::string rule = (options.target.empty() ? escape_for_make(default_target) : options.target) + ":", phony;
  std::set<fs::path> listed;
  for (const fs::path& file : files) {
    if (!listed.insert(file).second) continue;
    rule += " \\\n  " + escape_for_make(file);
    if (options.phony_targets && listed.size() > 1) phony += "\n" + escape_for_make(file) + ":\n";
  }
  return rule + "\n" + phony;
}

Paths take_search_path(std::string& output) {
  constexpr std::string_view kEnd = "End of search list.\n";
  const std::size_t start = output.find("clang -cc1 version"), end = output.find(kEnd);
  if (start == std::string::npos || end == std::string::npos) return {};
  Paths folders;
  for (llvm::StringRef line : llvm::split(llvm::StringRef(output).slice(start, end), '\n')) {
    if (line.consume_front("ignoring nonexistent directory \"")) {
      folders.emplace_back(line.drop_back().str());
    } else if (line.consume_front(" ") && !line.starts_with(" ")) {
      folders.emplace_back(line.str());
    }
  }
  output.erase(start, end + kEnd.size() - start);
  return folders;
}

cache::BuildInputs header_inputs(const Paths& files, const Paths& search_path) {
  cache::BuildInputs inputs{{files.begin(), files.end()}, {}};
  std::set<std::string> names;
  for (const fs::path& file : inputs.files) {
    // The text gives the names that were looked for, found or not. The path gives those that a macro spelt.
    std::set<std::string> quoted;
    if (fs::is_regular_file(file)) find_names(os::read_file(file), "include", quoted, names);
    for (const std::string& name : quoted) inputs.shadows.insert(file.parent_path() / name);
    names.merge(quoted);
    for (const fs::path& folder : search_path) {
      llvm::StringRef name = file.native();
      if (name.consume_front(folder.native()) && name.consume_front("/")) names.insert(name.str());
    }
  }
  for (const fs::path& folder : std::set(search_path.begin(), search_path.end())) {
    for (const std::string& name : names) inputs.shadows.insert(folder / name);
  }
  return inputs;
}

cache::BuildInputs library_inputs(const Paths& files, const Paths& search_path) {
  cache::BuildInputs inputs{{files.begin(), files.end()}, {}};
  for (const fs::path& file : files) {
    if (!file.filename().native().starts_with("lib")) continue;
    for (const fs::path& folder : search_path) {
      for (const char* extension : {".so", ".a"}) inputs.shadows.insert(folder / file.stem() += extension);
    }
  }
  return inputs;
}

}  // namespace heddle::frontend
