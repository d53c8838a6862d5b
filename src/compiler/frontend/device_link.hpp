// Relocatable device code. An object built with -dc holds its device code as bitcode, and refers to a symbol that
// stands for it. The device link joins the bitcode of many, compiles it as one image, and defines those symbols.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "compiler/frontend/options.hpp"

namespace heddle::frontend {

/// Hexadecimal digits follow it, in the symbol of an image or of a unit.
inline constexpr const char* kImageSymbolPrefix = "__heddle_image_";

/// The device code of one source file.
struct DeviceUnit {
  std::string symbol, bitcode;
  /// Where it was found, for messages.
  std::string origin = {};
  /// As with host code, an archive's definition gives way to an earlier one.
  bool from_archive = false;
};

// These throw UsageError if an input is damaged, or defines something twice.

/// Writes `output`: the object `host` with `unit` in a section that linkers discard.
void embed_device_unit(const std::filesystem::path& host, const DeviceUnit& unit, const std::filesystem::path& output);

/// The units in the bytes of that section.
std::vector<DeviceUnit> unpack_device_units(std::string_view section, const std::string& origin);

/// The units in objects and archives that no device link among those same files has covered.
std::vector<DeviceUnit> find_unlinked_units(const Paths& files);

std::string link_bitcode(const std::vector<DeviceUnit>& units);

/// C source that registers the image `image_symbol`, and defines the symbols of the units in it.
std::string registration_source(const std::string& image_symbol, const std::vector<DeviceUnit>& units);

}  // namespace heddle::frontend
