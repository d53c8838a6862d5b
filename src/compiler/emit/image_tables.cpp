#include "compiler/emit/image_tables.hpp"

#include <llvm/IR/StructuralHash.h>
#include <llvm/Support/xxhash.h>

#include "compiler/ir/call_graph.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Builds constants that LLVM lays out as the C++ compiler does the structures of the same fields.
class Tables {
 public:
  explicit Tables(Module& module) : module_(module), builder_(module.getContext()) {}

  Constant* record(ArrayRef<Constant*> fields) { return ConstantStruct::getAnon(module_.getContext(), fields); }
  Constant* u32(uint64_t value) { return builder_.getInt32(value); }
  Constant* u64(uint64_t value) { return builder_.getInt64(value); }
  Constant* null() { return ConstantPointerNull::get(builder_.getPtrTy()); }
  Constant* text(StringRef value) { return builder_.CreateGlobalString(value, "", 0, &module_); }

  /// An abi::Table.
  template <class Range, class Convert>
  Constant* table(const Range& items, Convert convert) {
    SmallVector<Constant*> rows;
    for (const auto& item : items) rows.push_back(convert(item));
    if (rows.empty()) return record({null(), u64(0)});
    Constant* array = ConstantArray::get(ArrayType::get(rows.front()->getType(), rows.size()), rows);
    return record(
        {new GlobalVariable(module_, array->getType(), true, GlobalValue::PrivateLinkage, array), u64(rows.size())});
  }

  /// Declares `name`, or defines it if there is a `value`.
  GlobalVariable* symbol(const std::string& name, Constant* value = nullptr) {
    GlobalVariable* variable = module_.getNamedGlobal(name);
    if (!variable) {
      variable = new GlobalVariable(module_, value ? value->getType() : builder_.getInt8Ty(), true,
                                    GlobalValue::ExternalLinkage, value, name);
      variable->setVisibility(GlobalValue::HiddenVisibility);
    }
    return variable;
  }

  Constant* variant(const Variant& variant) {
    const abi::Variant& row = variant.table;
    return record({variant.entry, u32(static_cast<uint32_t>(row.mode)), u32(row.gang_x), u32(row.gang_y),
                   u32(row.x_multiple), u32(row.y_multiple), u32(row.max_x), u64(row.scratch_bytes_per_block),
                   u64(row.scratch_bytes_per_gang), u64(row.stack_bytes), u32(row.calls_functions), u32(row.polls),
                   u32(row.needs_one_row), u32(row.only_block.x), u32(row.only_block.y), u32(row.only_block.z),
                   variant.accepts ? variant.accepts : null()});
  }

  Constant* unsupported(const std::optional<Diagnostic>& reason) {
    return reason ? record({text(reason->message), text(reason->file), u64(reason->line)})
                  : record({null(), null(), u64(0)});
  }

 private:
  Module& module_;
  Builder builder_;
};

/// Adds what StructuralHash leaves out: strides, shuffles, flags, and the elements of vectors and tables.
void add_details(const Instruction& instruction, SmallVectorImpl<stable_hash>& parts) {
  parts.push_back(instruction.getRawSubclassOptionalData());
  if (const auto* address = dyn_cast<GetElementPtrInst>(&instruction))
    parts.push_back(instruction.getDataLayout().getTypeAllocSize(address->getSourceElementType()));
  if (const auto* shuffle = dyn_cast<ShuffleVectorInst>(&instruction)) append_range(parts, shuffle->getShuffleMask());
  for (const Value* operand : instruction.operands()) {
    if (const auto* table = dyn_cast<GlobalVariable>(operand); table && table->hasInitializer())
      operand = table->getInitializer();
    if (const auto* data = dyn_cast<ConstantDataSequential>(operand))
      parts.push_back(xxh3_64bits(data->getRawDataValues()));
  }
}

/// It is the same in every build of the same kernel, whatever else its file holds.
uint64_t fingerprint(ArrayRef<Variant> variants) {
  SmallVector<stable_hash> parts;
  for (const Variant& variant : variants) {
    for (Function* function : reachable_functions(*variant.entry)) {
      parts.push_back(StructuralHash(*function, /*DetailedHash=*/true));
      for (const Instruction& instruction : instructions(*function)) add_details(instruction, parts);
    }
  }
  return stable_hash_combine(parts);
}

std::string cpu_code_symbol(const CpuOptions& options, abi::Isa isa) {
  return options.image_symbol + "_cpu" + std::to_string(static_cast<uint32_t>(isa));
}

std::string gpu_code_symbol(const std::string& image_symbol) { return image_symbol + "_gpu"; }

}  // namespace

void define_cpu_code(Module& module, const ProgramInfo& program, ArrayRef<std::vector<Variant>> variants, abi::Isa isa,
                     const CpuOptions& options) {
  for (GlobalObject& object : module.global_objects()) {
    if (!object.isDeclaration() && !object.hasLocalLinkage()) object.setLinkage(GlobalValue::InternalLinkage);
  }
  Tables tables(module);
  Constant* kernels = tables.table(seq(program.kernels.size()), [&](size_t index) {
    const KernelInfo& kernel = program.kernels[index];
    return tables.record(
        {tables.table(variants[index], [&](const Variant& variant) { return tables.variant(variant); }),
         tables.unsupported(kernel.unsupported), tables.u64(kernel.fixed_shared_bytes),
         tables.u64(fingerprint(variants[index]))});
  });
  Constant* variables = tables.table(program.variables, [&](const VariableInfo& variable) {
    return tables.record({tables.text(variable.name), tables.u64(variable.offset), tables.u64(variable.size)});
  });
  tables.symbol(cpu_code_symbol(options, isa),
                tables.record({kernels, variables, tables.u64(program.globals_bytes),
                               module.getFunction(kGlobalsInitializer), tables.u32(static_cast<uint32_t>(isa))}));
}

void define_gpu_code(Module& module, const GpuProgram& program, const std::string& image_symbol) {
  Tables tables(module);
  Constant* binaries = tables.table(program.binaries, [&](const GpuProgram::Binary& binary) {
    auto* data = cast<GlobalVariable>(tables.text(binary.bytes));
    data->setAlignment(Align(16));  // The driver reads a cubin's ELF headers in place.
    return tables.record({data, tables.u32(static_cast<uint32_t>(binary.format)), tables.u32(binary.architecture)});
  });
  Constant* missing = tables.table(program.missing_kernels, [&](const GpuProgram::MissingKernel& kernel) {
    return tables.record({tables.text(kernel.name), tables.text(kernel.reason)});
  });
  const auto text = [&](const std::string& name) { return tables.text(name); };
  Constant* variables = tables.table(program.variables, text);
  Constant* cooperative = tables.table(program.cooperative_kernels, text);
  Constant* failure = program.failure.empty() ? tables.null() : tables.text(program.failure);
  tables.symbol(gpu_code_symbol(image_symbol), tables.record({binaries, missing, variables, failure, cooperative}));
}

void define_image(Module& module, const ProgramInfo& program, const CpuOptions& options) {
  Tables tables(module);
  Constant* kernels = tables.table(program.kernels, [&](const KernelInfo& kernel) {
    Constant* parameters = tables.table(kernel.parameters, [&](abi::Parameter parameter) {
      return tables.record({tables.u32(parameter.offset), tables.u32(parameter.size)});
    });
    return tables.record({tables.text(kernel.name), parameters, tables.u32(kernel.argument_bytes),
                          tables.u32(kernel.static_shared_bytes), tables.u32(kernel.max_threads_per_block),
                          tables.u32(std::min<uint64_t>(kernel.private_bytes, UINT32_MAX))});
  });
  Constant* code =
      tables.table(options.isas, [&](abi::Isa isa) { return tables.symbol(cpu_code_symbol(options, isa)); });
  GlobalVariable* gpu_code = tables.symbol(gpu_code_symbol(options.image_symbol));
  gpu_code->setLinkage(GlobalValue::ExternalWeakLinkage);
  GlobalVariable* image =
      tables.symbol(options.image_symbol, tables.record({tables.u64(abi::kImageVersion), kernels, code, gpu_code}));
  if (options.export_image) image->setVisibility(GlobalValue::DefaultVisibility);
}

}  // namespace heddle::compiler
