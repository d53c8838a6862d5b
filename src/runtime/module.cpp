#include "core/format.hpp"
#include "core/symbol_name.hpp"
#include "runtime/module_state.hpp"
#include "runtime/server.hpp"

namespace heddle {
namespace runtime {

ModuleState::ModuleState(const abi::Image& image, std::shared_ptr<const void> owner,
                         std::vector<ManagedVariable> managed)
    : image(image), owner(std::move(owner)), managed(std::move(managed)) {
  for (const abi::Kernel& signature : image.kernels) {
    kernels.push_back({this, kernels.size(), &signature});
    kernel_names.add(signature.name);
  }
}

ModuleState::~ModuleState() {
  if (!was_loaded) return;
  for (const auto& server : devices()->servers) server->unload(*this);
}

void SymbolIndex::add(const char* symbol) {
  positions_.emplace(symbol, symbols_.size());
  symbols_.push_back(symbol);
}

LaunchResult<std::size_t> SymbolIndex::find(std::string_view name) const {
  if (const auto exact = positions_.find(name); exact != positions_.end()) return exact->second;

  const auto without_spaces = [](std::string text) {
    std::erase(text, ' ');
    return text;
  };
  const std::string wanted = without_spaces(std::string(name));
  std::vector<std::string> declarations;
  std::vector<std::size_t> matches;
  for (const char* symbol : symbols_) {
    std::string declaration = demangled(symbol);
    if (declaration.starts_with("void ")) declaration.erase(0, declaration.find(' ') + 1);
    if (wanted == without_spaces(declaration) || wanted == without_spaces(short_name(symbol)))
      matches.push_back(declarations.size());
    declarations.push_back(std::move(declaration));
  }
  if (matches.size() == 1) return matches.front();
  return IoError::NameNotFound{std::string(name), std::move(declarations)};
}

}  // namespace runtime

std::string Kernel::name() const { return short_name(state_->signature->name); }

LaunchResult<Module> Module::from_image(const abi::Image* image, std::shared_ptr<const void> owner) {
  if (!image) return IoError::InvalidHandle{"the kernel image is null"};
  if (image->version != abi::kImageVersion) {
    return CompilationError::Generic{{{"", 0,
                                       formatted("the kernel image has version {}, and this Heddle reads version {}; "
                                                 "compile it again",
                                                 image->version, abi::kImageVersion)}}};
  }
  LaunchResult<std::vector<runtime::ManagedVariable>> managed = runtime::make_managed_variables(*image);
  if (!managed) return managed.error();
  return Module(std::make_shared<runtime::ModuleState>(*image, std::move(owner), std::move(*managed)));
}

LaunchResult<Kernel> Module::kernel(std::string_view name) const {
  const LaunchResult<std::size_t> index = state_->kernel_names.find(name);
  if (!index) return index.error();
  return Kernel({state_, &state_->kernels[*index]});
}

std::vector<Kernel> Module::kernels() const {
  std::vector<Kernel> all;
  for (const runtime::KernelState& kernel : state_->kernels)
    all.emplace_back(std::shared_ptr<const runtime::KernelState>(state_, &kernel));
  return all;
}

}  // namespace heddle
