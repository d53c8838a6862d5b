// What the driver prints about the user's code.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compiler/cpu_compiler.hpp"

namespace heddle::frontend {

/// Joins what Clang printed in two passes over one file, so that a diagnostic given by both appears once.
std::string merge_diagnostics(std::string_view first, std::string_view second);

/// One line each, in the form that editors understand. Those with no place are put down to `source`.
std::string format_diagnostics(const std::vector<Diagnostic>& diagnostics, std::string_view severity,
                               const std::string& source);

/// The text of --cpu-report.
std::string format_report(const std::vector<compiler::KernelReport>& kernels, const std::string& source);

}  // namespace heddle::frontend
