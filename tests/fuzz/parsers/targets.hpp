// One function for each kind of text that Heddle parses. Whatever the bytes, it must return.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace heddle::fuzz {

void inline_ptx(std::string_view statement);
void kernel_image(std::string_view ptx);
void device_code(std::string_view section);
void cache_entry(std::string_view entry);
void error_json(std::string_view json);
void tuning_results(std::string_view json);
void command_line(std::string_view words);
void clang_output(std::string_view messages_and_source);

using Target = void (*)(std::string_view);

/// Ends the program with a list of the names if `name` is none of them.
Target target_named(std::string_view name);

/// The lines of inputs/NAME.txt, where a backslash and two hexadecimal digits stand for a byte, and `#` starts a
/// comment.
std::vector<std::string> kept_inputs(std::string_view name);

/// It lasts as long as the program.
std::string scratch_folder();

/// Ends the program unless `condition` holds.
void require(bool condition, std::string_view what);

}  // namespace heddle::fuzz
