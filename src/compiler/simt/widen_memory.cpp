#include "compiler/simt/widen_memory.hpp"

#include <map>

#include "compiler/ir/primitive.hpp"
#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// Up to this many elements between lanes, loading the whole range and shuffling beats a load per lane.
constexpr int64_t kMostInterleaved = 8;

/// One access of the scalar code, and how its lanes lie in memory.
struct Access {
  Access(const Instruction& instruction, const Divergence& divergence)
      : address(const_cast<Value*>(getLoadStorePointerOperand(&instruction))),
        type(getLoadStoreType(&instruction)),
        bytes(static_cast<int64_t>(instruction.getDataLayout().getTypeStoreSize(type))),
        shape(divergence[address]),
        is_volatile(instruction.isVolatile()),
        is_vector_element(!instruction.isAtomic() && isPowerOf2_64(bytes) && bytes <= 8 &&
                          instruction.getDataLayout().typeSizeEqualsStoreSize(type)) {}

  bool is_contiguous() const { return shape.has_bases() && std::abs(shape.stride) == bytes; }
  bool is_broadcast() const { return shape.has_bases() && shape.stride == 0; }
  /// How many elements apart the lanes are, if that is few, and otherwise 0.
  unsigned interleave() const {
    const bool is_close = shape.has_bases() && shape.stride > bytes && shape.stride <= kMostInterleaved * bytes;
    return is_close && shape.stride % bytes == 0 ? shape.stride / bytes : 0;
  }
  /// Only this worker touches it, and it is padded, so an idle lane's element may be read and written back.
  bool is_exclusive() const {
    return points_into(address, Primitive::Shared) || points_into(address, Primitive::GangPrivate);
  }

  Value* address;
  Type* type;
  int64_t bytes;
  Shape shape;
  bool is_volatile, is_vector_element;
};

class MemoryEmitter {
 public:
  MemoryEmitter(GangValues& values, Instruction& instruction)
      : values_(values),
        builder_(values.builder),
        target_(values.target),
        row_lanes_(values.gang.row_lanes),
        instruction_(instruction),
        access_(instruction, values.divergence) {}

  Value* load(Mask mask) {
    if (!access_.is_vector_element) return Lane::repeat(values_, mask, instruction_);
    const bool takes_mask =
        access_.is_broadcast() || (access_.is_contiguous() && (access_.is_exclusive() || has_masked_access()));
    const bool is_near = access_.is_broadcast() || access_.is_contiguous() || access_.interleave() != 0;
    if (!is_near && !(unrolls() && mask.is_full())) return gather(mask);

    AllocaInst* result = new_variable(builder_, widen(access_.type, mask.size()));
    const auto by_rows = [&] {
      const Mask known = takes_mask ? mask : Mask::full(builder_, mask.size());
      const auto rows =
          map_to_vector(seq(values_.gang.rows()), [&](unsigned row) { return load_row(row, row_of(known, row)); });
      builder_.CreateStore(concatenate(builder_, rows), result);
    };
    const auto by_lanes = [&] { builder_.CreateStore(gather(mask), result); };
    emit_if(builder_, is_regular(mask, takes_mask), by_rows, by_lanes, Odds::Likely);
    return load_variable(builder_, result);
  }

  /// `instruction_` is the first of `stores`.
  void store(const StoreGroup& stores, Mask mask) {
    Value* stored = stores.front()->getValueOperand();
    if (access_.shape.is_uniform() && !stored->getType()->isAggregateType())
      return store_last_lane(*stores.front(), mask);
    const bool is_dense = access_.is_contiguous() || stores.size() > 1;
    if (!access_.is_vector_element || (!is_dense && !(unrolls() && mask.is_full())))
      return scatter(*stores.front(), mask);

    const bool takes_mask = stores.size() == 1 && (access_.is_exclusive() || has_masked_access());
    const auto by_rows = [&](Mask known) {
      const auto fields = map_to_vector(stores, [&](StoreInst* store) {
        return builder_.CreateBitOrPointerCast(values_.vector(store->getValueOperand()),
                                               widen(access_.type, mask.size()));
      });
      for (unsigned row = 0; row < values_.gang.rows(); ++row) store_row(row, fields, row_of(known, row));
    };
    const auto unmasked = [&] { by_rows(Mask::full(builder_, mask.size())); };
    const auto regular = [&] {
      if (!takes_mask) return unmasked();
      if (access_.is_exclusive() || target_.has_mask_registers) return by_rows(mask);
      emit_if(builder_, mask.all(builder_), unmasked, [&] { by_rows(mask); });
    };
    const auto by_lanes = [&] {
      Lane::for_each(values_, mask, builder_.getVoidTy(), [&](Lane& lane) {
        for (StoreInst* store : stores) values_.apply(*store, lane);
        return nullptr;
      });
    };
    emit_if(builder_, is_regular(mask, takes_mask), regular, by_lanes, Odds::Likely);
  }

 private:
  bool has_masked_access() const {
    return target_.smallest_masked_bytes != 0 && access_.bytes >= target_.smallest_masked_bytes;
  }
  /// Whether constant offsets from a base are better done one by one than by a gather or scatter.
  bool unrolls() const { return access_.shape.has_bases() && !target_.has_mask_registers; }

  Value* is_regular(Mask mask, bool takes_mask) {
    Value* holds = values_.holds(access_.address);
    if (!isa<Constant>(holds)) holds = builder_.CreateFreeze(holds);
    return takes_mask ? holds : builder_.CreateAnd(mask.all(builder_), holds);
  }

  /// The row's lanes in the order of their addresses.
  Value* in_memory_order(Value* row) { return access_.shape.stride < 0 ? builder_.CreateVectorReverse(row) : row; }
  Mask row_of(Mask mask, unsigned row) { return Mask(slice(builder_, mask.lanes(), row * row_lanes_, row_lanes_)); }

  Value* lowest_address(unsigned row) {
    return values_.advance(values_.base(access_.address, row),
                           std::min<int64_t>(access_.shape.stride, 0) * (row_lanes_ - 1));
  }

  /// The address of a row with no lane on may be anything, so an unmasked access is sent somewhere harmless.
  Value* safe_address(unsigned row, Mask mask) {
    Value* address = lowest_address(row);
    if (mask.is_full() || values_.gang.rows() == 1) return address;
    Value* harmless = values_.temporary(ArrayType::get(builder_.getInt64Ty(), row_lanes_), 0);
    return builder_.CreateSelect(mask.any(builder_), address,
                                 builder_.CreateAddrSpaceCast(harmless, address->getType()));
  }

  Value* plain_load(Type* type, Value* address) {
    return builder_.CreateAlignedLoad(type, address, Align(1), access_.is_volatile);
  }
  void plain_store(Value* value, Value* address) {
    builder_.CreateAlignedStore(value, address, Align(1), access_.is_volatile);
  }

  Value* load_row(unsigned row, Mask mask) {
    Type* row_type = widen(access_.type, row_lanes_);
    Value* base = values_.base(access_.address, row);
    if (access_.is_broadcast())
      return builder_.CreateVectorSplat(row_lanes_, plain_load(access_.type, safe_address(row, mask)));
    if (access_.is_contiguous()) {
      if (mask.is_full() || (access_.is_exclusive() && !target_.has_mask_registers)) {
        return in_memory_order(plain_load(row_type, safe_address(row, mask)));
      }
      return in_memory_order(builder_.CreateMaskedLoad(
          row_type, lowest_address(row), Align(1), in_memory_order(mask.lanes()), Constant::getNullValue(row_type)));
    }
    if (const unsigned apart = access_.interleave()) {
      // The second half ends with the last lane's element, so that nothing beyond it is read.
      const unsigned half = row_lanes_ / 2, length = half * apart;
      Type* range = widen(access_.type, length);
      Value* low = plain_load(range, base);
      Value* high = plain_load(range, values_.advance(base, (length - apart + 1) * access_.bytes));
      return concatenate(builder_,
                         {permute(builder_, low, half, [&](unsigned lane) { return lane * apart; }),
                          permute(builder_, high, half, [&](unsigned lane) { return lane * apart + apart - 1; })});
    }
    Value* elements = PoisonValue::get(row_type);
    for (unsigned lane = 0; lane < row_lanes_; ++lane) {
      elements = builder_.CreateInsertElement(
          elements, plain_load(access_.type, values_.advance(base, lane * access_.shape.stride)), lane);
    }
    return elements;
  }

  void store_row(unsigned row, ArrayRef<Value*> fields, Mask mask) {
    const auto own =
        map_to_vector(fields, [&](Value* field) { return slice(builder_, field, row * row_lanes_, row_lanes_); });
    Value* base = values_.base(access_.address, row);
    if (const unsigned count = own.size(); count > 1) {
      const auto source = [&](unsigned place) { return place % count * row_lanes_ + place / count; };
      plain_store(permute(builder_, concatenate(builder_, own), count * row_lanes_, source), base);
    } else if (!access_.is_contiguous()) {
      for (unsigned lane = 0; lane < row_lanes_; ++lane) {
        plain_store(builder_.CreateExtractElement(own.front(), lane),
                    values_.advance(base, lane * access_.shape.stride));
      }
    } else if (mask.is_full()) {
      plain_store(in_memory_order(own.front()), lowest_address(row));
    } else if (access_.is_exclusive() && !target_.has_mask_registers) {
      Value* address = safe_address(row, mask);
      Value* old = in_memory_order(plain_load(own.front()->getType(), address));
      plain_store(in_memory_order(mask.blend(builder_, own.front(), old)), address);
    } else {
      builder_.CreateMaskedStore(in_memory_order(own.front()), lowest_address(row), Align(1),
                                 in_memory_order(mask.lanes()));
    }
  }

  Value* gather(Mask mask) {
    if (!target_.has_gathers || access_.bytes < 4) return Lane::repeat(values_, mask, instruction_);
    Type* type = widen(access_.type, mask.size());
    return builder_.CreateMaskedGather(type, values_.vector(access_.address), Align(1), mask.lanes(),
                                       Constant::getNullValue(type));
  }

  void scatter(StoreInst& store, Mask mask) {
    if (!target_.has_mask_registers || !access_.is_vector_element || access_.bytes < 4) {
      Lane::repeat(values_, mask, store);
      return;
    }
    Value* stored = values_.vector(store.getValueOperand());
    builder_.CreateMaskedScatter(stored, values_.vector(access_.address), Align(1), mask.lanes());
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

/// An address as a constant offset from something that the fields of one struct share.
std::pair<const Value*, int64_t> split_address(const Instruction& access) {
  APInt offset(64, 0);
  const Value* base =
      getLoadStorePointerOperand(&access)->stripAndAccumulateConstantOffsets(access.getDataLayout(), offset, true);
  return {base, offset.getSExtValue()};
}

/// The stores from `first` on that together fill its struct, by rising address, or `first` alone.
StoreGroup gather_fields(StoreInst& first, const Divergence& divergence) {
  const Access access(first, divergence);
  const unsigned count = access.interleave();
  if (count == 0 || !access.is_vector_element || !first.isSimple()) return {&first};
  const Value* base = split_address(first).first;
  std::map<int64_t, StoreInst*> fields;
  for (Instruction& next : make_range(first.getIterator(), first.getParent()->end())) {
    if (!next.mayReadOrWriteMemory()) continue;
    if (!isa<LoadInst, StoreInst>(next) || next.isVolatile() || next.isAtomic()) break;
    // Waiting stores may pass another access only if it is to a different field of the same struct.
    const auto [its_base, offset] = split_address(next);
    const Access other(next, divergence);
    if (its_base != base || other.bytes != access.bytes || !other.is_vector_element || fields.contains(offset) ||
        (!fields.empty() && (offset - fields.begin()->first) % access.bytes != 0)) {
      break;
    }
    if (auto* store = dyn_cast<StoreInst>(&next)) {
      if (other.type->isPointerTy() != access.type->isPointerTy()) break;
      fields[offset] = store;
    }
    if (fields.size() < count) continue;
    if (fields.rbegin()->first - fields.begin()->first != (count - 1) * access.bytes) break;
    return StoreGroup(make_second_range(fields));
  }
  return {&first};
}

/// Whether a load gives `value`, or part of it, differently in each lane.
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

}  // namespace

std::optional<std::string> why_scattered(const Instruction& instruction, const Divergence& divergence) {
  const Access access(instruction, divergence);
  const bool is_load = isa<LoadInst>(instruction);
  if (access.shape.is_uniform()) return std::nullopt;
  if (!access.is_vector_element) return instruction.isAtomic() ? "the access is atomic" : "the element has an odd size";
  if (access.is_contiguous() || (is_load && (access.is_broadcast() || access.interleave() != 0))) return std::nullopt;
  if (access.shape.has_bases())
    return "neighbouring threads are " + std::to_string(std::abs(access.shape.stride)) + " bytes apart";
  return depends_on_memory(access.address, divergence)
             ? "the address depends on data that each thread loaded"
             : "the distance between neighbouring threads is not a known constant";
}

void widen_load(GangValues& values, LoadInst& load, Mask mask) {
  values.set_vector(&load, MemoryEmitter(values, load).load(mask));
}

DenseMap<StoreInst*, StoreGroup> group_stores(BasicBlock& block, const Divergence& divergence) {
  DenseMap<StoreInst*, StoreGroup> groups;
  SmallPtrSet<StoreInst*, 8> grouped;
  for (Instruction& instruction : block) {
    auto* store = dyn_cast<StoreInst>(&instruction);
    if (!store || grouped.contains(store)) continue;
    StoreGroup group = gather_fields(*store, divergence);
    grouped.insert_range(group);
    StoreInst* last = *max_element(group, [](StoreInst* a, StoreInst* b) { return a->comesBefore(b); });
    groups[last] = std::move(group);
  }
  return groups;
}

void widen_stores(GangValues& values, const StoreGroup& stores, Mask mask) {
  MemoryEmitter(values, *stores.front()).store(stores, mask);
}

}  // namespace heddle::compiler
