#include "compiler/ptx/syntax.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <bit>

namespace heddle::compiler::ptx {

using namespace llvm;

namespace {

using Kind = Operand::Kind;

constexpr uint64_t kMostNumberedRegisters = 4096;
constexpr unsigned kDeepestNesting = 64;

struct Operator {
  StringLiteral symbol;
  unsigned precedence;
  uint64_t (*apply)(uint64_t, uint64_t);
};

constexpr Operator kOperators[] = {
    {"|", 1, [](uint64_t a, uint64_t b) { return a | b; }},
    {"^", 2, [](uint64_t a, uint64_t b) { return a ^ b; }},
    {"&", 3, [](uint64_t a, uint64_t b) { return a & b; }},
    {"<<", 4, [](uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; }},
    {">>", 4, [](uint64_t a, uint64_t b) -> uint64_t { return static_cast<int64_t>(a) >> (b < 64 ? b : 63); }},
    {"+", 5, [](uint64_t a, uint64_t b) { return a + b; }},
    {"-", 5, [](uint64_t a, uint64_t b) { return a - b; }},
    {"*", 6, [](uint64_t a, uint64_t b) { return a * b; }},
    {"/", 6,
     [](uint64_t a, uint64_t b) -> uint64_t {
       if (b == 0) throw Refusal("a constant is divided by zero");
       return b == ~uint64_t{0} ? -a : static_cast<int64_t>(a) / static_cast<int64_t>(b);
     }},
};

class Parser {
 public:
  explicit Parser(StringRef text) : rest_(text) {}

  Statement parse() && {
    while (!at_end()) {
      if (accept("{")) {
        statement_.scopes.push_back({scope_, false});
        scope_ = statement_.scopes.size() - 1;
      } else if (accept("}")) {
        statement_.scopes[scope_].is_closed = scope_ != 0;
        scope_ = statement_.scopes[scope_].parent;
      } else if (accept(".reg")) {
        declaration();
      } else if (accept(".pragma")) {
        rest_ = rest_.split(';').second;
      } else if (rest_.starts_with(".")) {
        throw Refusal("the directive '" + word().str() + "' is not supported");
      } else if (!accept(";")) {
        line();
      }
    }
    return std::move(statement_);
  }

 private:
  /// Moves past blanks and comments.
  bool at_end() {
    for (rest_ = rest_.ltrim(); rest_.starts_with("//") || rest_.starts_with("/*"); rest_ = rest_.ltrim()) {
      rest_ = rest_.drop_front(2).split(rest_[1] == '/' ? "\n" : "*/").second;
    }
    return rest_.empty();
  }

  bool accept(StringRef token) { return !at_end() && rest_.consume_front(token); }

  [[noreturn]] void fail(const Twine& wanted) {
    const std::string place = at_end() ? "at the end" : "before '" + rest_.split('\n').first.take_front(24).str() + "'";
    throw Refusal("expected " + wanted.str() + " " + place);
  }

  void expect(StringRef token) {
    if (!accept(token)) fail("'" + token + "'");
  }

  bool at_name() { return !at_end() && (isAlpha(rest_.front()) || StringRef("_$%").contains(rest_.front())); }

  /// A name, a number, or an opcode with all its modifiers.
  StringRef word() {
    size_t length = 0;
    while (!at_end() && length < rest_.size()) {
      const bool is_qualifier = rest_.substr(length).starts_with("::");
      if (!is_qualifier && !isAlnum(rest_[length]) && !StringRef("_$%.").contains(rest_[length])) break;
      length += is_qualifier ? 2 : 1;
    }
    if (length == 0) fail("a name");
    const StringRef taken = rest_.take_front(length);
    rest_ = rest_.drop_front(length);
    return taken;
  }

  void declaration() {
    expect(".");
    const std::string type = word().str();
    if (accept(".")) throw Refusal("vector registers are not supported");
    do {
      const std::string name = word().str();
      if (!accept("<")) {
        statement_.registers.push_back({scope_, type, name});
        continue;
      }
      const uint64_t count = integer();
      if (count > kMostNumberedRegisters) throw Refusal("'" + name + "' declares too many registers");
      for (uint64_t i = 0; i < count; ++i) statement_.registers.push_back({scope_, type, name + std::to_string(i)});
      expect(">");
    } while (accept(","));
    expect(";");
  }

  void line() {
    Line& line = statement_.lines.emplace_back(Line{scope_});
    if (accept("@")) line.guard = name();
    line.opcode = word().str();
    if (line.guard.name.empty() && accept(":")) return line.label.swap(line.opcode);
    while (accept(".")) line.opcode += "." + word().str();
    if (accept(";")) return;
    if (line.opcode.starts_with("call")) throw Refusal("the instruction 'call' is not supported");
    do line.operands.push_back(operand());
    while (accept(","));
    expect(";");
  }

  Operand operand() {
    if (accept("[")) {
      Operand address = {.kind = Kind::Address, .parts = {at_name() ? name() : Operand{Kind::Integer}}};
      if (!accept("]")) {
        if (accept(",")) throw Refusal("textures, surfaces and tensor maps are not supported");
        address.bits = expression();
        expect("]");
      }
      return address;
    }
    if (accept("{")) {
      Operand vector = {Kind::Vector};
      do vector.parts.push_back(scalar());
      while (accept(","));
      expect("}");
      return vector;
    }
    Operand first = scalar();
    return accept("|") ? Operand{.kind = Kind::Pair, .parts = {std::move(first), name()}} : first;
  }

  Operand name() {
    const bool is_inverted = accept("!");
    return {Kind::Name, word().str(), is_inverted};
  }

  Operand scalar() {
    if (at_name() || rest_.starts_with("!")) return name();
    const bool is_negative = rest_.starts_with("-");
    StringRef text = rest_.drop_front(is_negative);
    Operand real = {text.starts_with_insensitive("0f") ? Kind::Float : Kind::Double};
    if (text.consume_front_insensitive("0f") || text.consume_front_insensitive("0d")) {
      if (text.consumeInteger(16, real.bits)) fail("hexadecimal digits");
    } else if (text.drop_while(isDigit).find_first_of(".eE") == 0) {
      size_t length = text.find_first_not_of("0123456789.");
      if (text.substr(length).starts_with_insensitive("e")) length = text.find_if_not(isDigit, length + 2);
      double value = 0;
      if (text.substr(0, length).getAsDouble(value)) fail("a number");
      real.bits = std::bit_cast<uint64_t>(value);
      text = text.substr(length);
    } else {
      return {.kind = Kind::Integer, .bits = expression()};
    }
    real.bits ^= uint64_t{is_negative} << (real.kind == Kind::Float ? 31 : 63);
    rest_ = text;
    return real;
  }

  uint64_t integer() {
    uint64_t value = 0;
    if (at_end() || rest_.consumeInteger(0, value)) fail("a number");
    rest_.consume_front("U");
    return value;
  }

  uint64_t primary(unsigned depth) {
    if (depth > kDeepestNesting) throw Refusal("a constant is nested too deeply");
    if (accept("+")) return primary(depth + 1);
    if (accept("-")) return -primary(depth + 1);
    if (accept("~")) return ~primary(depth + 1);
    if (!accept("(")) return integer();
    const uint64_t value = expression(depth + 1);
    expect(")");
    return value;
  }

  uint64_t expression(unsigned depth = 0, unsigned above = 0) {
    uint64_t value = primary(depth);
    while (true) {
      const auto* next =
          find_if(kOperators, [&](const Operator& it) { return it.precedence > above && accept(it.symbol); });
      if (next == std::end(kOperators)) return value;
      value = next->apply(value, expression(depth, next->precedence));
    }
  }

  StringRef rest_;
  Statement statement_;
  Scope scope_ = 0;
};

}  // namespace

Statement parse(std::string_view text) { return Parser(text).parse(); }

}  // namespace heddle::compiler::ptx
