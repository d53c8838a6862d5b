// The text of one `asm` statement, parsed. Nothing here knows what an instruction means.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace heddle::compiler::ptx {

/// Why a statement cannot be translated. It never leaves this folder.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Operand {
  enum class Kind {
    Name,     ///< A register, a label, the sink `_`, or `$N` for the statement's Nth C++ operand.
    Integer,  ///< In `bits`, as two's complement.
    Float,    ///< In `bits`.
    Double,   ///< In `bits`.
    Address,  ///< `[parts[0] + bits]`
    Vector,   ///< `{parts...}`
    Pair,     ///< `parts[0] | parts[1]`
  };
  Kind kind = Kind::Name;
  std::string name = {};
  bool is_inverted = false;  ///< `!name`
  uint64_t bits = 0;
  std::vector<Operand> parts = {};
};

/// Each pair of braces is a scope. Scope 0 is the statement itself.
using Scope = size_t;

struct Declaration {
  Scope scope;
  std::string type, name;
};

/// An instruction, or with an empty opcode a label.
struct Line {
  Scope scope;
  std::string label = {};
  Operand guard = {};  ///< Without a name if the instruction always runs.
  std::string opcode = {};
  std::vector<Operand> operands = {};
};

struct Statement {
  struct Braces {
    Scope parent;
    bool is_closed;
  };
  /// Braces need not match within a statement, since its neighbours may hold the other halves.
  std::vector<Braces> scopes = {{0, false}};
  std::vector<Declaration> registers;
  std::vector<Line> lines;
};

/// Throws a Refusal if `text` is not PTX.
Statement parse(std::string_view text);

}  // namespace heddle::compiler::ptx
