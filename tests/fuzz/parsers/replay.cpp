// Gives a target each of its kept inputs.
#include "targets.hpp"

int main(int argc, char** argv) {
  using namespace heddle::fuzz;
  const std::string_view name = argc == 2 ? argv[1] : "";
  const Target target = target_named(name);
  for (const std::string& input : kept_inputs(name)) target(input);
}
