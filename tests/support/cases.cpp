#include "cases.hpp"

#include <cstring>

namespace heddle::test {
namespace {

struct Case {
  const char* name;
  void (*run)();
};

std::vector<Case>& cases() {
  static std::vector<Case> all;
  return all;
}

}  // namespace

bool add_case(const char* name, void (*run)()) {
  cases().push_back({name, run});
  return true;
}

}  // namespace heddle::test

int main(int argc, char** argv) {
  for (const auto& [name, run] : heddle::test::cases()) {
    if (argc != 2 || std::strcmp(argv[1], name) != 0) continue;
    std::printf("%s:", name);
    run();
    std::puts("");
    return 0;
  }
  std::fprintf(stderr, "usage: %s CASE, where CASE is one of\n", argv[0]);
  for (const auto& known : heddle::test::cases()) std::fprintf(stderr, "  %s\n", known.name);
  return 2;
}
