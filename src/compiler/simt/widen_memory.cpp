#include "compiler/simt/widen_memory.hpp"

#include "compiler/simt/broken_rows.hpp"
#include "compiler/simt/exclusive_memory.hpp"
#include "compiler/simt/gather_address.hpp"
#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/streaming_stores.hpp"
#include "compiler/simt/vectors.hpp"
#include "compiler/simt/widen_patterns.hpp"
#include "compiler/simt/widen_structs.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// One access of the scalar code, and how its lanes lie in memory.
struct Access {
  Access(Instruction& instruction, const Divergence& divergence, const Target& target)
      : address(getLoadStorePointerOperand(&instruction)),
        type(getLoadStoreType(&instruction)),
        bytes(static_cast<int64_t>(instruction.getDataLayout().getTypeStoreSize(type))),
        shape(divergence[address]),
        is_vector_element(!instruction.isAtomic() && !type->isArrayTy() && isPowerOf2_64(bytes) && bytes <= 8 &&
                          instruction.getDataLayout().typeSizeEqualsStoreSize(type)) {
    if (is_vector_element && !is_contiguous() && !is_broadcast())
      patterned = PatternedAccess::find(instruction, divergence);
    if (patterned && !patterned->takes_full_mask(target)) patterned.reset();
  }

  bool is_contiguous() const { return shape.has_bases() && std::abs(shape.stride) == bytes; }
  bool is_broadcast() const { return shape.has_bases() && shape.stride == 0; }

  Value* address;
  Type* type;
  int64_t bytes;
  Shape shape;
  bool is_vector_element;
  std::optional<PatternedAccess> patterned;
};

class MemoryEmitter {
 public:
  MemoryEmitter(GangValues& values, Instruction& instruction)
      : values_(values),
        builder_(values.builder),
        target_(values.target),
        row_lanes_(values.gang.row_lanes),
        instruction_(instruction),
        access_(instruction, values.divergence, target_) {}

  Value* load(Mask mask) {
    if (!access_.is_vector_element) return Lane::repeat(values_, mask, instruction_);
    if (!access_.is_broadcast() && !goes_by_rows(mask))
      return mask.is_full() && target_.has_slow_gathers && access_.bytes >= 4 ? load_each_lane() : gather(mask);

    const bool masks = access_.is_broadcast() || takes_mask();
    AllocaInst* result = new_variable(builder_, widen(access_.type, mask.size()));
    const auto by_rows = [&] {
      const Mask known = masks || loads_within_page() ? mask : Mask::full(builder_, mask.size());
      const auto rows =
          map_to_vector(seq(values_.gang.rows()), [&](unsigned row) { return load_row(row, row_of(known, row)); });
      builder_.CreateStore(concatenate(builder_, rows), result);
    };
    const auto by_lanes = [&] { builder_.CreateStore(irregular(mask, masks), result); };
    emit_if(builder_, is_regular(mask, masks), by_rows, by_lanes, Odds::Likely);
    return load_variable(builder_, result);
  }

  void store(Mask mask) {
    auto& store = cast<StoreInst>(instruction_);
    if (access_.shape.is_uniform()) return store_last_lane(store, mask);
    if (!access_.is_vector_element || !goes_by_rows(mask)) return scatter(store, mask);

    const auto by_rows = [&] {
      const Mask known = takes_mask() ? mask : Mask::full(builder_, mask.size());
      Value* stored = values_.vector(store.getValueOperand());
      const auto write = [&] {
        for (unsigned row = 0; row < values_.gang.rows(); ++row)
          store_row(row, slice(builder_, stored, row * row_lanes_, row_lanes_), row_of(known, row));
      };
      known.is_full() ? write_or_stream(values_, store, write) : write();
    };
    emit_if(builder_, is_regular(mask, takes_mask()), by_rows, [&] { irregular(mask, takes_mask()); }, Odds::Likely);
  }

 private:
  bool goes_by_rows(Mask mask) const {
    // Without mask registers, constant offsets from a base are better done one by one than by a gather or scatter.
    const bool unrolls = access_.shape.has_bases() && !target_.has_mask_registers && mask.is_full();
    return access_.is_contiguous() || access_.patterned || unrolls;
  }

  /// For the gangs that fail is_regular().
  Value* irregular(Mask mask, bool takes_mask) {
    const bool index_is_to_blame = takes_mask || mask.is_full();
    if (index_is_to_blame && access_.shape.is_nearly_certain()) {
      return Lane::for_each(values_, mask, instruction_.getType(),
                            [&](Lane& lane) { return values_.apply(instruction_, lane); });
    }
    if (access_.shape.has_bases() && !access_.shape.is_nearly_certain() && access_.shape.stride == access_.bytes &&
        !instruction_.isVolatile())
      return access_broken_row(values_, instruction_, mask);
    return isa<LoadInst>(instruction_) ? gather(mask) : Lane::repeat(values_, mask, instruction_);
  }

  /// Whether idle lanes' elements are loaded too, if they lie in the pages of running lanes.
  bool loads_within_page() const {
    return isa<LoadInst>(instruction_) && access_.is_contiguous() && !instruction_.isVolatile() && !takes_mask();
  }

  Value* rows_are_within_pages(Mask mask) {
    Value* all = builder_.getTrue();
    for (unsigned row = 0; row < values_.gang.rows(); ++row) {
      Value* offset =
          builder_.CreateAnd(builder_.CreatePtrToInt(lowest_address(row), builder_.getInt64Ty()), kPageBytes - 1);
      all = builder_.CreateAnd(
          builder_.CreateICmpULE(offset, builder_.getInt64(kPageBytes - row_lanes_ * access_.bytes)), all);
    }
    return builder_.CreateOr(builder_.CreateFreeze(all), mask.all(builder_));
  }

  bool takes_mask() const {
    if (access_.patterned) return access_.patterned->takes_mask(target_);
    const bool has_masked_access = target_.smallest_masked_bytes != 0 && access_.bytes >= target_.smallest_masked_bytes;
    return access_.is_contiguous() && (has_masked_access || is_exclusive(access_.address));
  }

  Value* is_regular(Mask mask, bool takes_mask) {
    Value* holds = access_.patterned ? access_.patterned->holds(values_) : values_.holds(access_.address);
    if (takes_mask || mask.is_full()) return holds;
    return builder_.CreateAnd(loads_within_page() ? rows_are_within_pages(mask) : mask.all(builder_), holds);
  }

  /// The row's lanes in the order of their addresses.
  Value* in_memory_order(Value* row) { return access_.shape.stride < 0 ? builder_.CreateVectorReverse(row) : row; }
  Mask row_of(Mask mask, unsigned row) { return Mask(slice(builder_, mask.lanes(), row * row_lanes_, row_lanes_)); }

  Value* lane_address(unsigned row, unsigned lane) {
    return values_.advance(values_.base(access_.address, row), lane * access_.shape.stride);
  }
  Value* lowest_address(unsigned row) { return lane_address(row, access_.shape.stride < 0 ? row_lanes_ - 1 : 0); }

  Value* plain_load(Type* type, Value* address) {
    return builder_.CreateAlignedLoad(type, address, Align(1), instruction_.isVolatile());
  }

  Value* load_row(unsigned row, Mask mask) {
    if (access_.patterned) return access_.patterned->load_row(values_, row, mask);
    Type* row_type = widen(access_.type, row_lanes_);
    if (access_.is_broadcast()) {
      return builder_.CreateVectorSplat(row_lanes_,
                                        plain_load(access_.type, safe_address(values_, lowest_address(row), mask)));
    }
    if (access_.is_contiguous()) {
      if (mask.is_full() || loads_within_page() || (is_exclusive(access_.address) && !target_.has_mask_registers)) {
        return in_memory_order(plain_load(row_type, safe_address(values_, lowest_address(row), mask)));
      }
      return in_memory_order(builder_.CreateMaskedLoad(
          row_type, lowest_address(row), Align(1), in_memory_order(mask.lanes()), Constant::getNullValue(row_type)));
    }
    Value* elements = PoisonValue::get(row_type);
    for (unsigned lane = 0; lane < row_lanes_; ++lane) {
      elements = builder_.CreateInsertElement(elements, plain_load(access_.type, lane_address(row, lane)), lane);
    }
    return elements;
  }

  void store_row(unsigned row, Value* stored, Mask mask) {
    if (access_.patterned) return access_.patterned->store_row(values_, row, stored, mask);
    if (access_.is_contiguous()) {
      return store_run(values_, cast<StoreInst>(instruction_), in_memory_order(stored), lowest_address(row),
                       Mask(in_memory_order(mask.lanes())), mask);
    }
    for (unsigned lane = 0; lane < row_lanes_; ++lane) {
      builder_.CreateAlignedStore(builder_.CreateExtractElement(stored, lane), lane_address(row, lane), Align(1),
                                  instruction_.isVolatile());
    }
  }

  Value* load_each_lane() {
    const GatherAddress address = GatherAddress::of(values_, access_.address);
    Value* elements = PoisonValue::get(widen(access_.type, values_.gang.lanes));
    for (unsigned lane = 0; lane < values_.gang.lanes; ++lane) {
      Value* own = address.at(builder_, builder_.CreateExtractElement(address.indices, lane));
      elements = builder_.CreateInsertElement(elements, plain_load(access_.type, own), lane);
    }
    return elements;
  }

  Value* gather(Mask mask) {
    if (!target_.has_gathers || access_.bytes < 4) return Lane::repeat(values_, mask, instruction_);
    Type* type = widen(access_.type, mask.size());
    return builder_.CreateMaskedGather(type, GatherAddress::of(values_, access_.address).pointers(builder_), Align(1),
                                       mask.lanes(), Constant::getNullValue(type));
  }

  void scatter(StoreInst& store, Mask mask) {
    if (!target_.has_mask_registers || !access_.is_vector_element || access_.bytes < 4) {
      Lane::repeat(values_, mask, store);
      return;
    }
    Value* stored = values_.vector(store.getValueOperand());
    builder_.CreateMaskedScatter(stored, GatherAddress::of(values_, access_.address).pointers(builder_), Align(1),
                                 mask.lanes());
  }

  /// When threads store to one address, any one of them may win.
  void store_last_lane(StoreInst& store, Mask mask) {
    values_.apply(store, [&](Value* operand) -> Value* {
      if (values_.divergence[operand].is_uniform()) return values_.scalar(operand);
      Value* bits = mask.bits(builder_);
      Value* above = builder_.CreateBinaryIntrinsic(Intrinsic::ctlz, bits, builder_.getTrue());
      return builder_.CreateExtractElement(values_.vector(operand), builder_.CreateXor(above, mask.size() - 1));
    });
  }

  GangValues& values_;
  Builder& builder_;
  const Target& target_;
  unsigned row_lanes_;
  Instruction& instruction_;
  Access access_;
};

}  // namespace

bool depends_on_memory(const Value* value, const Divergence& divergence) {
  SmallSetVector<const Value*, 16> parts;
  parts.insert(value);
  for (size_t next = 0; next < parts.size(); ++next) {
    const auto* part = dyn_cast<Instruction>(parts[next]);
    if (!part || divergence[part].has_bases()) continue;
    if (part->mayReadFromMemory()) return true;
    parts.insert(part->value_op_begin(), part->value_op_end());
  }
  return false;
}

std::optional<std::string> why_scattered(Instruction& instruction, const Divergence& divergence, const Target& target) {
  const Access access(instruction, divergence, target);
  // A private array has yet to be laid out by lane.
  if (isa<AllocaInst>(getUnderlyingObject(access.address))) return std::nullopt;
  if (access.shape.is_uniform() || (access.type->isArrayTy() && access.shape.has_bases())) return std::nullopt;
  if (!access.is_vector_element && !access.type->isArrayTy())
    return instruction.isAtomic() ? "the access is atomic" : "the element has an odd size";
  if (access.is_contiguous() || access.patterned || (isa<LoadInst>(instruction) && access.is_broadcast()))
    return std::nullopt;
  if (access.shape.has_bases())
    return "neighbouring threads are " + std::to_string(std::abs(access.shape.stride)) + " bytes apart";
  return depends_on_memory(access.address, divergence)
             ? "the address depends on data that each thread loaded"
             : "the distance between neighbouring threads is not a known constant";
}

void widen_prefetch(GangValues& values, IntrinsicInst& prefetch) {
  Value* address = prefetch.getArgOperand(0);
  const Shape shape = values.divergence[address];
  for (unsigned row = 0; shape.has_bases() && row < (shape.per_row ? values.gang.rows() : 1); ++row) {
    for (int64_t offset = 0; offset < std::min(shape.stride, kCacheLineBytes) * values.gang.row_lanes;
         offset += kCacheLineBytes) {
      values.apply(prefetch, [&](Value* operand) {
        return operand == address ? values.advance(values.base(address, row), offset) : operand;
      });
    }
  }
}

void widen_load(GangValues& values, LoadInst& load, Mask mask) {
  values.set_vector(
      &load, load.getType()->isArrayTy() ? load_struct(values, load, mask) : MemoryEmitter(values, load).load(mask));
}

void widen_store(GangValues& values, StoreInst& store, Mask mask) {
  getLoadStoreType(&store)->isArrayTy() ? store_struct(values, store, mask) : MemoryEmitter(values, store).store(mask);
}

}  // namespace heddle::compiler
