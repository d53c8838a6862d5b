#include <filesystem>
#include <system_error>

#include "compiler/frontend/command_line.hpp"
#include "compiler/frontend/dependencies.hpp"
#include "compiler/frontend/device_link.hpp"
#include "compiler/frontend/messages.hpp"
#include "compiler/frontend/repairs.hpp"
#include "compiler/frontend/toolchain.hpp"
#include "compiler/frontend/words.hpp"
#include "core/os/files.hpp"
#include "targets.hpp"

namespace heddle::fuzz {
namespace {

namespace fs = std::filesystem;
using namespace frontend;

/// Works in the scratch folder, and leaves it afterwards, since libFuzzer's own paths may be relative.
class InScratch {
 public:
  InScratch() { fs::current_path(scratch_folder()); }
  InScratch(const InScratch&) = delete;
  InScratch& operator=(const InScratch&) = delete;
  ~InScratch() {
    std::error_code gone;
    fs::current_path(before_, gone);
  }

 private:
  fs::path before_ = fs::current_path();
};

/// Such an input could make a parser open any file, even one that never ends.
bool may_name_other_folder(std::string_view input) { return input.find('/') != input.npos; }

}  // namespace

/// The words come in a response file, named `flags`, beside the sources `a.cu` and `b.cpp` and the object `c.o`.
void command_line(std::string_view words) {
  if (may_name_other_folder(words)) return;
  const InScratch scratch;
  for (const char* name : {"a.cu", "b.cpp", "c.o"})
    if (!fs::exists(name)) os::write_file(name, "");
  os::write_file("flags", words);
  try {
    const Options options = parse_command_line({"@flags"});
    const Toolchain toolchain{"clang++", "root"};
    for (const Input& input : options.inputs) toolchain.compile(Pass::Device, options, input, "image");
    toolchain.link(options, {"c.o"}, "a.out");
  } catch (const UsageError& error) {
    require(*error.what() != '\0', "a mistake has no message");
  } catch (const std::system_error& error) {
    require(error.code().category() == std::generic_category(), "not an error of a file");
  }
}

/// What Clang printed; then a zero byte, and the source `a.cu` that it is about.
void clang_output(std::string_view messages_and_source) {
  std::string messages(messages_and_source.substr(0, messages_and_source.find('\0')));
  if (may_name_other_folder(messages)) return;
  const InScratch scratch;
  os::write_file("a.cu", messages_and_source.substr(std::min(messages.size() + 1, messages_and_source.size())));
  Repairs("own headers").mend(messages);
  merge_diagnostics(messages, messages);
  parse_make_rule(messages);
  take_search_path(messages);
}

/// The section in which an object that was built with -dc keeps its device code.
void device_code(std::string_view section) try {
  if (const std::vector<DeviceUnit> units = unpack_device_units(section, "a.o"); !units.empty()) link_bitcode(units);
} catch (const UsageError& error) {
  require(std::string_view(error.what()).find("a.o") != std::string_view::npos, "the error does not name the file");
}

}  // namespace heddle::fuzz
