#include "compiler/frontend/device_link.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>
#include <llvm/ObjCopy/ConfigManager.h>
#include <llvm/ObjCopy/ObjCopy.h>
#include <llvm/Object/Archive.h>
#include <llvm/Object/ObjectFile.h>

#include <algorithm>
#include <set>

#include "core/cache/digest.hpp"
#include "core/cache/fields.hpp"
#include "core/os/files.hpp"

namespace heddle::frontend {
namespace {

namespace object = llvm::object;

/// Three fields for each unit: its symbol, its bitcode, and the digest of that, since LLVM's reader may crash on
/// damaged bitcode. `ld -r` may have joined several.
constexpr llvm::StringLiteral kSection = ".heddle.device_code";

void check(llvm::Error error, const std::string& file) {
  if (error) throw UsageError(fmt::format("cannot use '{}': {}", file, toString(std::move(error))));
}

template <class T>
T check(llvm::Expected<T> value, const std::string& file) {
  check(value.takeError(), file);
  return std::forward<T>(*value);
}

bool is_image_symbol(llvm::StringRef name) {
  return name.consume_front(kImageSymbolPrefix) && std::ranges::all_of(name, llvm::isHexDigit);
}

class UnitFinder {
 public:
  /// Anything that is no object or archive is the linker's business.
  void read(llvm::Expected<std::unique_ptr<object::Binary>> binary, const std::string& origin, bool from_archive) {
    if (!binary) return consumeError(binary.takeError());
    if (const auto* archive = llvm::dyn_cast<object::Archive>(binary->get())) {
      llvm::Error error = llvm::Error::success();
      for (const object::Archive::Child& member : archive->children(error)) read(member.getAsBinary(), origin, true);
      check(std::move(error), origin);
    } else if (const auto* file = llvm::dyn_cast<object::ObjectFile>(binary->get());
               file && file->isRelocatableObject()) {
      read_object(*file, origin, from_archive);
    }
  }

  std::vector<DeviceUnit> unlinked() && {
    std::vector<DeviceUnit> result;
    for (const bool from_archive : {false, true}) {
      for (DeviceUnit& unit : units_) {
        if (unit.from_archive == from_archive && covered_.insert(unit.symbol).second) result.push_back(std::move(unit));
      }
    }
    return result;
  }

 private:
  void read_object(const object::ObjectFile& file, const std::string& origin, bool from_archive) {
    for (const object::SectionRef& section : file.sections()) {
      if (check(section.getName(), origin) != kSection) continue;
      for (DeviceUnit& unit : unpack_device_units(check(section.getContents(), origin), origin)) {
        unit.from_archive = from_archive;
        units_.push_back(std::move(unit));
      }
    }
    for (const object::SymbolRef& symbol : file.symbols()) {
      const llvm::StringRef name = check(symbol.getName(), origin);
      if (is_image_symbol(name) && !(check(symbol.getFlags(), origin) & object::SymbolRef::SF_Undefined)) {
        covered_.insert(name.str());
      }
    }
  }

  std::vector<DeviceUnit> units_;
  std::set<std::string> covered_;
};

/// Clang gives a static variable a unique name once host code uses it, but earlier device code keeps the old one.
void join_renamed_statics(llvm::Module& module) {
  for (llvm::GlobalVariable& variable : module.globals()) {
    const auto [old_name, suffix] = variable.getName().rsplit("__static__");
    llvm::GlobalVariable* old = suffix.empty() ? nullptr : module.getNamedGlobal(old_name);
    if (!old) continue;
    old->replaceAllUsesWith(&variable);
    old->eraseFromParent();
  }
}

/// Linking would report these too, but by their mangled names and with no file.
void resolve_duplicates(const llvm::Module& linked, llvm::Module& added, const DeviceUnit& unit) {
  for (llvm::GlobalObject& value : added.global_objects()) {
    const auto is_strong = [](const llvm::GlobalValue* v) {
      return v && v->hasExternalLinkage() && !v->isDeclaration();
    };
    if (!is_strong(&value) || !is_strong(linked.getNamedValue(value.getName()))) continue;
    if (!unit.from_archive) {
      throw UsageError(fmt::format("'{}' defines '{}' in device code, and so does an earlier file", unit.origin,
                                   llvm::demangle(value.getName())));
    }
    value.setLinkage(llvm::GlobalValue::WeakAnyLinkage);
  }
}

}  // namespace

void embed_device_unit(const std::filesystem::path& host, const DeviceUnit& unit, const std::filesystem::path& output) {
  std::string fields, bytes;
  cache::append_field(fields, unit.symbol);
  cache::append_field(fields, unit.bitcode);
  cache::append_field(fields, cache::digest(unit.bitcode));

  namespace objcopy = llvm::objcopy;
  objcopy::ConfigManager config;
  config.Common.AddSection.emplace_back(kSection, llvm::MemoryBuffer::getMemBuffer(fields));
  config.Common.SetSectionFlags.try_emplace(
      kSection,
      objcopy::SectionFlagsUpdate{kSection, objcopy::SectionFlag(objcopy::SecExclude | objcopy::SecReadonly)});
  auto input = check(object::createBinary(host.native()), host);
  llvm::raw_string_ostream stream(bytes);
  check(objcopy::executeObjcopyOnBinary(config, *input.getBinary(), stream), host);
  os::write_file(output, bytes);
}

std::vector<DeviceUnit> unpack_device_units(std::string_view section, const std::string& origin) {
  std::vector<DeviceUnit> units;
  while (!section.empty()) {
    const auto symbol = cache::take_field(section), bitcode = cache::take_field(section),
               digest = cache::take_field(section);
    if (!symbol || !bitcode || digest != cache::digest(*bitcode) || !is_image_symbol(*symbol)) {
      throw UsageError(fmt::format("the device code in '{}' is damaged; build it again", origin));
    }
    units.push_back({std::string(*symbol), std::string(*bitcode), origin});
  }
  return units;
}

std::vector<DeviceUnit> find_unlinked_units(const Paths& files) {
  UnitFinder finder;
  for (const std::filesystem::path& file : files) {
    if (const auto buffer = llvm::MemoryBuffer::getFile(file.native(), false, false)) {
      finder.read(object::createBinary(**buffer), file, false);
    }
  }
  return std::move(finder).unlinked();
}

std::string link_bitcode(const std::vector<DeviceUnit>& units) {
  llvm::LLVMContext context;
  std::string problems;
  context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo* info, void* text) {
        llvm::raw_string_ostream stream(*static_cast<std::string*>(text));
        llvm::DiagnosticPrinterRawOStream printer(stream);
        info->print(printer);
      },
      &problems);

  std::unique_ptr<llvm::Module> linked;
  for (const DeviceUnit& unit : units) {
    auto module = check(llvm::parseBitcodeFile({unit.bitcode, unit.origin}, context), unit.origin);
    join_renamed_statics(*module);
    if (!linked) {
      linked = std::move(module);
      continue;
    }
    // The linker drops what nothing refers to yet, but host code may name any variable, inline ones too.
    for (llvm::GlobalVariable& variable : module->globals()) {
      if (variable.hasLinkOnceODRLinkage()) variable.setLinkage(llvm::GlobalValue::WeakODRLinkage);
    }
    resolve_duplicates(*linked, *module, unit);
    if (llvm::Linker::linkModules(*linked, std::move(module))) {
      throw UsageError(fmt::format("cannot link the device code of '{}': {}", unit.origin, problems));
    }
  }
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  WriteBitcodeToFile(*linked, stream);
  return bitcode;
}

std::string registration_source(const std::string& image_symbol, const std::vector<DeviceUnit>& units) {
  if (units.empty()) return "typedef int nothing_to_register;\n";
  // Clang lists each kernel and variable of relocatable code in one section, whose bounds the linker gives.
  std::string source = fmt::format(R"(
    void heddle_register_linked_image(const void* image, const void* first_entry, const void* end_of_entries);
    #pragma GCC visibility push(hidden)
    extern const char {0}[];
    __attribute__((weak)) extern const char __start_llvm_offload_entries[], __stop_llvm_offload_entries[];
    __attribute__((constructor(101))) static void register_image(void) {{
      heddle_register_linked_image({0}, __start_llvm_offload_entries, __stop_llvm_offload_entries);
    }}
  )",
                                   image_symbol);
  for (const DeviceUnit& unit : units) source += fmt::format("const char {} = 0;\n", unit.symbol);
  return source;
}

}  // namespace heddle::frontend
