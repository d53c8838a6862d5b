#include "compiler/frontend/repairs.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>
#include <optional>

#include "core/os/files.hpp"

namespace heddle::frontend {
namespace {

namespace fs = std::filesystem;
using llvm::StringRef;
using Groups = llvm::SmallVector<StringRef>;

struct ClangError {
  std::string file;
  std::size_t line = 0, column = 0;
  /// The message, then its excerpt and notes. Each note is also listed at its own place, as "NOTE, for: TEXT".
  std::string text;

  auto operator<=>(const ClangError&) const = default;
};

std::string without_colours(StringRef text) {
  std::string plain;
  while (!text.empty()) {
    const auto [before, after] = text.split('\x1b');
    plain += before;
    text = after.split('m').second;
  }
  return plain;
}

std::vector<ClangError> parse_errors(std::string_view diagnostics) {
  const llvm::Regex headline("^([^ ].*):([0-9]+):([0-9]+): (error|note): (.*)$");
  const std::string plain = without_colours(diagnostics);
  std::vector<ClangError> errors, notes;
  for (const StringRef line : llvm::split(plain, '\n')) {
    if (Groups groups; headline.match(line, &groups)) {
      ClangError found = {.file = groups[1].str(), .text = groups[5].str()};
      // Text that an error merely quotes may look like a place.
      if (groups[2].getAsInteger(10, found.line) || groups[3].getAsInteger(10, found.column)) continue;
      if (groups[4] == "error") {
        errors.push_back(std::move(found));
        continue;
      }
      if (!errors.empty()) {
        found.text += ", for: " + errors.back().text;
        notes.push_back(std::move(found));
      }
    }
    if (!errors.empty()) errors.back().text += '\n' + line.str();
  }
  append(errors, notes);
  return errors;
}

/// Clang also ends a line at a carriage return that stands alone.
std::string with_line_feeds(std::string source) {
  for (std::size_t at = 0; (at = source.find('\r', at)) != source.npos; ++at)
    if (source[at + 1] != '\n') source[at] = '\n';
  return source;
}

/// Empty if the file has no such place, as can happen after `#line`.
std::optional<std::size_t> offset_of(const ClangError& error, const std::string& source) {
  std::size_t start = 0;
  for (std::size_t line = 1; line < error.line; ++line) {
    start = source.find('\n', start);
    if (start++ == source.npos) return std::nullopt;
  }
  const std::size_t offset = start + error.column - 1;
  return offset < std::min(source.find('\n', start), source.size()) ? std::optional(offset) : std::nullopt;
}

/// `part` is a view of `source`.
void replace(std::string& source, StringRef part, std::string_view text) {
  source.replace(part.data() - source.data(), part.size(), text);
}

/// The same, but padded with spaces, so that other views and the columns of later errors stay valid.
void overwrite(std::string& source, StringRef part, std::string text) {
  text.resize(part.size(), ' ');
  replace(source, part, text);
}

/// `kernel << <grid, block>> >()`, as some editors format a launch.
void join_chevrons(std::string& source, std::size_t offset) {
  const std::size_t end = source.find(';', offset), start = source.find_last_of(";{}", offset) + 1;
  const llvm::Regex launch("(<<[ \t]*<)[^;]*(>[ \t]*>[ \t]*>)[[:space:]]*\\(");
  if (Groups groups; launch.match(StringRef(source).slice(start, end), &groups)) {
    overwrite(source, groups[1], "<<<");
    overwrite(source, groups[2], ">>>");
  }
}

/// `kernel<<<1, {16, 16}>>>()`. `offset` is that of the brace.
void name_dim3(std::string& source, std::size_t offset) {
  const StringRef statement = StringRef(source).slice(source.rfind(';', offset) + 1, offset);
  if (statement.contains("<<<") && !statement.rsplit("<<<").second.contains(">>>")) source.insert(offset, "dim3");
}

/// `int counts[n] = {0};`, where `n` is not a constant.
void zero_by_hand(std::string& source, std::size_t offset) {
  const llvm::Regex zeroed(R"(^[^[]*[ *]([[:alnum:]_]+) *\[[^={,]*] *(=? *\{ *(0\.?0*f?|false|NULL|nullptr)? *\}) *$)");
  Groups groups;
  const std::size_t start = source.find_last_of("\n;{}", offset) + 1;
  if (!zeroed.match(StringRef(source).slice(start, source.find(';', offset)), &groups)) return;
  replace(source, groups[2],
          fmt::format("; static_assert(__is_trivial(__remove_all_extents(decltype({0}))), \"use std::vector\"); "
                      "__builtin_memset({0}, 0, sizeof {0})",
                      groups[1].str()));
}

/// `__shared__ Point tile[32];`, where Point has a constructor. nvcc does not run it, and neither does a union.
void skip_constructor(std::string& source, std::size_t offset) {
  const llvm::Regex specifiers("(static +)?__shared__ +(static +)?([^;(){}=\n]*)$"),
      declarator("^([[:alnum:]_]+)( *\\[[^];\n]*])* *$");
  const StringRef text = source;
  const std::size_t line = source.rfind('\n', offset) + 1, end = source.find(';', offset);
  Groups before, after;
  if (!specifiers.match(text.slice(line, offset), &before) || !declarator.match(text.slice(offset, end), &after))
    return;
  replace(
      source, text.slice(offset - before[0].size(), end),
      fmt::format("union __heddle_{1} {{ {0}; __device__ __heddle_{1}() {{}} __device__ ~__heddle_{1}() {{}} }}; "
                  "static __shared__ __heddle_{1} __heddle_shared_{1}; constexpr auto& {1} = __heddle_shared_{1}.{1}",
                  before[3].str() + after[0].str(), after[1].str()));
}

/// `#pragma unroll` before something that is not a loop.
void drop_unroll(std::string& source, std::size_t offset) {
  const llvm::Regex pragma("(#[ \t]*pragma[ \t]+unroll[^\r\n]*)[[:space:]]*$");
  const std::size_t hash = source.rfind('#', offset);
  if (Groups groups; pragma.match(StringRef(source).slice(hash, offset), &groups)) overwrite(source, groups[1], "");
}

/// nvcc gives a function the qualifiers of all its declarations together. `offset` is that of its unqualified name.
void add_attributes(std::string& source, std::size_t offset, const char* attributes) {
  const llvm::Regex qualifiers("([[:alnum:]_]+(<[^;(){}]*>)? *:: *)*$");
  const std::size_t line = source.find_last_of("\n;}", offset) + 1;
  Groups groups;
  const StringRef before = StringRef(source).slice(line, offset);
  if (!before.contains(attributes) && qualifiers.match(before, &groups)) {
    source.insert(offset - groups[0].size(), attributes);
  }
}

/// A `__host__ __device__` function that calls host code is an error to nvcc only if a kernel uses it. Clang treats it
/// so if it is inline. This error is the device pass's alone, so the host's function keeps its linkage.
void make_inline(std::string& source, std::size_t offset) {
  const std::size_t attribute = source.rfind("__device__", offset);
  if (attribute == source.npos) return;
  const StringRef head =
      StringRef(source).slice(source.find_last_of("\n;{}", attribute) + 1, source.find('(', attribute));
  if (head.contains("__host__") && !llvm::Regex("inline|[#[]").match(head)) source.insert(attribute, "inline ");
}

/// `%laneid` in an `asm` statement with operands, where Clang wants `%%laneid`. `offset` is within the name.
void escape_register(std::string& source, std::size_t offset) {
  const llvm::Regex unescaped("[^%](%[[:alpha:]_]{2}|%[[:alpha:]_][^[:alnum:][])");
  const std::size_t start = source.rfind('%', offset) - 1;
  if (Groups groups; unescaped.match(StringRef(source).substr(start, 4), &groups)) source.insert(start + 1, "%");
}

/// `"r"(a) "l"(b)` among the operands of an `asm` statement. `offset` is that of the second constraint.
void separate_operands(std::string& source, std::size_t offset) {
  const llvm::Regex after_operand(R"("[=+]?[a-z]" *\(.*\)[[:space:]]*$)"), operand(R"(^"[=+]?[a-z]" *\()");
  const StringRef text = source;
  if (after_operand.match(text.slice(source.rfind(';', offset) + 1, offset)) && operand.match(text.substr(offset, 16)))
    source.insert(offset, ",");
}

/// `__device__ __shared__ int count;` in a function.
void drop_device(std::string& source, std::size_t offset) {
  const llvm::Regex both("(__device__)[[:alnum:]_ ]*__shared__|__shared__[[:alnum:]_ ]*(__device__)");
  const StringRef statement =
      StringRef(source).slice(source.find_last_of(";{}\n", offset) + 1, source.find(';', offset));
  if (Groups groups; both.match(statement, &groups)) overwrite(source, groups[groups[1].empty() ? 2 : 1], "");
}

/// `pointer > 0`. `offset` is that of the operator.
void compare_with_null(std::string& source, std::size_t offset) {
  const llvm::Regex comparison("^(> *|<= *)(0|NULL)");
  if (Groups groups; comparison.match(StringRef(source).substr(offset, 16), &groups)) {
    replace(source, groups[1], source[offset] == '>' ? "!=" : "==");
  }
}

/// GCC lets a `void*` move by bytes, and so do the prelude's operators. `offset` is that of the operator.
void move_by_bytes(std::string& source, std::size_t offset) {
  const llvm::Regex moves("^[-+]([^-+>]|$)");
  const StringRef rest = StringRef(source).substr(offset);
  if (!moves.match(rest.take_front(2)) || rest.drop_front(2).starts_with("__heddle")) return;
  if (rest[1] == '=') {
    source.insert(offset + 2, "__heddle::Bytes() =");
  } else {
    source.insert(offset, "+ __heddle::Bytes() ");
  }
}

void mend_error(std::string& source, std::size_t offset, StringRef message) {
  const auto is = [&](const char* pattern) { return llvm::Regex(pattern).match(message); };
  if (message.starts_with("expected expression")) {
    source[offset] == '{' ? name_dim3(source, offset) : join_chevrons(source, offset);
  } else if (message.starts_with("variable-sized object may not be initialized")) {
    zero_by_hand(source, offset);
  } else if (message.starts_with("initialization is not supported for __shared__ variables")) {
    skip_constructor(source, offset);
  } else if (message.starts_with("expected ')'")) {
    separate_operands(source, offset);
  } else if (message.starts_with("invalid % escape in inline assembly string")) {
    escape_register(source, offset);
  } else if (is("^expected a for, while, or do-while loop to follow '#pragma unroll'")) {
    drop_unroll(source, offset);
  } else if (is("^__(host|device)__ function [^\n]* cannot overload __host__ __device__ function") ||
             is("^previous declaration is here, for: __host__ __device__ function [^\n]* cannot overload "
                "__(host|device)")) {
    add_attributes(source, offset, "__host__ __device__ ");
  } else if (is("^member declaration nearly matches, for: out-of-line definition of [^\n]*\n[^\n]*__device__") ||
             is("^out-of-line definition of [^\n]* does not match.*note: member declaration nearly "
                "matches\n[^\n]*__device__")) {
    add_attributes(source, offset, "__device__ ");
  } else if (message.starts_with("__constant__, __device__, and __managed__ are not allowed on non-static local")) {
    drop_device(source, offset);
  } else if (is("^(expanded from macro '[^']*', for: )?no template named '(texture|surface)'")) {
    if (llvm::Regex("^(texture|surface)[ <]").match(StringRef(source).substr(offset, 8)))
      source.insert(offset, "__heddle::");
  } else if (message.starts_with("ordered comparison between pointer and zero")) {
    compare_with_null(source, offset);
  } else if (message.starts_with("arithmetic on a pointer to void")) {
    move_by_bytes(source, offset);
  } else if (message.starts_with("a type specifier is required for all declarations")) {
    if (StringRef(source).substr(offset).starts_with("main")) source.insert(offset, "int ");
  } else if (is("^reference to __host__ [^\n]* in __host__ __device__ function") &&
             !message.contains("note: called by")) {
    make_inline(source, offset);
  }
}

}  // namespace

bool Repairs::mend(std::string_view diagnostics) {
  // Last first, so that an insertion moves no place that is still to be mended.
  std::vector<ClangError> errors = parse_errors(diagnostics);
  std::ranges::sort(errors, std::greater{});
  errors.erase(std::ranges::unique(errors).begin(), errors.end());

  bool changed = false;
  for (const ClangError& error : errors) {
    // Clang's flag for a copy cannot hold a semicolon.
    if (std::error_code unnamable; !fs::is_regular_file(error.file, unnamable) || StringRef(error.file).contains(';'))
      continue;
    // These may be in the precompiled header, and are not the program's to redeclare.
    if (error.file.starts_with("/usr/include/") || error.file.starts_with("/usr/lib/") ||
        error.file.starts_with(own_headers_.native())) {
      continue;
    }
    const auto copy = copies_.find(error.file);
    const std::string before = copy == copies_.end() ? with_line_feeds(os::read_file(error.file)) : copy->second;
    std::string after = before;
    if (const std::optional<std::size_t> offset = offset_of(error, after)) mend_error(after, *offset, error.text);
    if (after == before) continue;
    copies_[error.file] = std::move(after);
    changed = true;
  }
  return changed;
}

Words Repairs::write(const std::string& stem) const {
  Words flags;
  for (const auto& [original, text] : copies_) {
    const std::string copy = stem + ".mended" + std::to_string(flags.size());
    os::write_file(copy, text);
    append(flags, {"-Xclang", "-remap-file", "-Xclang", original.string() + ';' + copy});
  }
  return flags;
}

}  // namespace heddle::frontend
