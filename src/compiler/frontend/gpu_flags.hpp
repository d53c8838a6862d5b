// nvcc's ways of naming GPU architectures.
#pragma once

#include <string>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// Takes the value of -arch.
void add_architecture(Options& options, const std::string& value);

/// Takes the value of -code or -gencode, either of which may name several.
void add_architectures(Options& options, const std::string& value);

/// A build for this machine's CPU alone gets no GPU code, unless it names an architecture.
bool wants_gpu_code(const Options& options);

}  // namespace heddle::frontend
