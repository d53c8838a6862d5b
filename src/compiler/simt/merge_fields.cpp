#include "compiler/simt/merge_fields.hpp"

#include <map>

#include "compiler/ir/flow.hpp"
#include "compiler/ir/primitive.hpp"
#include "compiler/simt/linear_address.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

/// A longer run would hold more vectors at once than there are registers.
constexpr size_t kMostFields = 8;
constexpr int64_t kWidestInteger = 8, kSmallestArrayElement = 4;
/// Fields that are each near the first of them cannot overlap, in arrays that start well apart.
constexpr int64_t kNearby = 32, kWellApart = 4 * kNearby;

/// Accesses of one kind and size to one struct, by offset. They could all be done at one place.
struct Group {
  LinearAddress address;
  bool is_load;
  int64_t bytes;
  std::map<int64_t, Instruction*> fields;
  /// The byte ranges of the struct that were written since the first load.
  SmallVector<std::pair<int64_t, int64_t>> written = {};
  /// The arguments that give this array and another that is accessed among the fields. They must be equal or well
  /// apart.
  SmallVector<std::pair<int64_t, int64_t>> passed = {};
};

int64_t size_of(const Instruction& access) {
  return static_cast<int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
}

bool is_field(const Instruction& access, const Divergence& divergence) {
  const Shape shape = divergence[getLoadStorePointerOperand(&access)];
  const int64_t bytes = size_of(access);
  Type* type = getLoadStoreType(&access);
  const bool is_word = type->isSingleValueType() && isPowerOf2_64(bytes) && bytes <= kWidestInteger &&
                       access.getDataLayout().typeSizeEqualsStoreSize(type);
  return is_word && (!shape.has_bases() || std::abs(shape.stride) > bytes);
}

bool are_in_different_memory(const Value* a, const Value* b) {
  const auto is_apart = [](const Value* own, const Value* other) {
    return points_into(own, Primitive::Arguments) ||
           (points_into(own, Primitive::Shared) && pointer_argument_of(other));
  };
  return is_apart(a, b) || is_apart(b, a);
}

/// As in `out[3 * i] = in[3 * i]`. The distance between the two then follows from a launch's arguments.
std::optional<std::pair<int64_t, int64_t>> find_arrays_indexed_alike(const LinearAddress& a, const LinearAddress& b) {
  const std::optional<int64_t> first = argument_offset(a.base()), second = argument_offset(b.base());
  if (!first || !second || !a.has_same_indices(b) || std::abs(a.offset - b.offset) > kNearby) return std::nullopt;
  return std::pair(*first, *second);
}

class BlockScanner {
 public:
  BlockScanner(const Divergence& divergence, std::vector<Group>& finished, bool may_assume)
      : divergence_(divergence), finished_(finished), may_assume_(may_assume) {}

  void scan(BasicBlock& block) {
    for (Instruction& instruction : block) {
      if (!instruction.mayReadOrWriteMemory() || primitive_of(&instruction) == Primitive::Check) continue;
      if (isa<LoadInst, StoreInst>(instruction) && !instruction.isVolatile() && !instruction.isAtomic()) {
        visit(instruction);
      } else {
        finish_if([](Group&) { return true; });
      }
    }
    finish_if([](Group&) { return true; });
  }

 private:
  void finish_if(function_ref<bool(Group&)> is_over) {
    std::erase_if(open_, [&](Group& group) {
      if (!is_over(group)) return false;
      if (group.fields.size() > 1) finished_.push_back(group);
      return true;
    });
  }

  // Loads move up to the first of them, and stores down to the last.
  void visit(Instruction& access) {
    const Value* pointer = getLoadStorePointerOperand(&access);
    const LinearAddress address(pointer, access.getDataLayout());
    const bool is_load = isa<LoadInst>(access);
    const int64_t begin = address.offset, bytes = size_of(access);
    const auto overlaps = [&](int64_t other, int64_t size) { return other < begin + bytes && begin < other + size; };

    finish_if([&](Group& group) {
      // The assumption below covers only fields that are near the first.
      if (!group.passed.empty() && std::abs(group.address.offset - begin) > kNearby &&
          group.address.differs_by_constant(address))
        return true;
      if (!group.address.differs_by_constant(address)) {
        if ((is_load && group.is_load) ||
            are_in_different_memory(pointer, getLoadStorePointerOperand(group.fields.begin()->second)))
          return false;
        const bool is_compact = group.fields.rbegin()->first - group.fields.begin()->first <= kNearby;
        const auto arguments = find_arrays_indexed_alike(group.address, address);
        if (!may_assume_ || !is_compact || !arguments) return true;
        group.passed.push_back(*arguments);
      }
      if (!group.is_load) return any_of(group.fields, [&](auto field) { return overlaps(field.first, group.bytes); });
      if (!is_load) group.written.emplace_back(begin, bytes);
      return is_load && any_of(group.written, [&](auto range) { return overlaps(range.first, range.second); });
    });
    if (!is_field(access, divergence_)) return;
    const auto group = find_if(open_, [&](const Group& open) {
      return open.is_load == is_load && open.bytes == bytes && open.address.differs_by_constant(address);
    });
    if (group == open_.end()) {
      open_.push_back({address, is_load, bytes, {{begin, &access}}});
    } else {
      group->fields.emplace(begin, &access);
    }
  }

  const Divergence& divergence_;
  std::vector<Group>& finished_;
  std::vector<Group> open_;
  bool may_assume_;
};

ArgumentCondition same_or_apart(Builder& builder, int64_t first, int64_t second) {
  const auto number = [&](int64_t argument) {
    return builder.CreatePtrToInt(load_pointer_argument(builder, argument), builder.getInt64Ty());
  };
  Value* distance = builder.CreateSub(number(first), number(second));
  Value* is_apart = builder.CreateICmpUGT(builder.CreateAdd(distance, builder.getInt64(kWellApart)),
                                          builder.getInt64(2 * kWellApart));
  return {builder.CreateOr(builder.CreateIsNull(distance), is_apart), CmpInst::ICMP_EQ, builder.getTrue()};
}

bool comes_before(const Instruction* a, const Instruction* b) { return a->comesBefore(b); }

/// `fields` are neighbours, by rising address.
void merge(ArrayRef<Instruction*> fields, int64_t bytes, Shape shape) {
  const bool is_load = isa<LoadInst>(fields.front());
  const auto* place = is_load ? min_element(fields, comes_before) : max_element(fields, comes_before);
  Builder builder(*place);
  Value* address = offset_by(builder, getLoadStorePointerOperand(*place), (fields.begin() - place) * bytes);
  const auto total = static_cast<int64_t>(fields.size()) * bytes;
  const bool fits_integer = isPowerOf2_64(total) && total <= kWidestInteger &&
                            !(is_load && bytes >= kSmallestArrayElement && shape.has_bases() && shape.stride > total);
  Type* element = builder.getIntNTy(8 * bytes);
  Type* type = fits_integer ? static_cast<Type*>(builder.getIntNTy(8 * total)) : ArrayType::get(element, fields.size());

  if (is_load) {
    Value* whole = builder.CreateAlignedLoad(type, address, Align(1));
    for (const auto& [index, field] : enumerate(fields)) {
      Value* bits = !fits_integer
                        ? builder.CreateExtractValue(whole, index)
                        : builder.CreateTrunc(index ? builder.CreateLShr(whole, 8 * bytes * index) : whole, element);
      field->replaceAllUsesWith(builder.CreateBitOrPointerCast(bits, field->getType()));
    }
  } else {
    Value* whole = fits_integer ? nullptr : PoisonValue::get(type);
    for (const auto& [index, field] : enumerate(fields)) {
      Value* bits = builder.CreateBitOrPointerCast(cast<StoreInst>(field)->getValueOperand(), element);
      if (!fits_integer) {
        whole = builder.CreateInsertValue(whole, bits, index);
        continue;
      }
      // A field that is undefined must not spoil the others.
      bits = builder.CreateZExt(builder.CreateFreeze(bits), type);
      whole = whole ? builder.CreateOr(builder.CreateShl(bits, 8 * bytes * index), whole) : bits;
    }
    builder.CreateAlignedStore(whole, address, Align(1));
  }
  for (Instruction* field : fields) field->eraseFromParent();
}

/// How many of `available` neighbouring fields to take at once.
size_t run_length(size_t available, int64_t bytes, Shape shape) {
  const bool fills_struct = shape.has_bases() && shape.stride == static_cast<int64_t>(available) * bytes;
  if (available <= kMostFields && (fills_struct || bytes >= kSmallestArrayElement)) return available;
  return bytes >= kSmallestArrayElement ? kMostFields : bit_floor(std::min<size_t>(available, kWidestInteger / bytes));
}

}  // namespace

bool merge_fields(const RegionTree& kernel, const Divergence& divergence,
                  SmallVectorImpl<ArgumentCondition>* conditions) {
  std::vector<Group> groups;
  for (BasicBlock* block : kernel.order()) BlockScanner(divergence, groups, conditions != nullptr).scan(*block);
  // Merging replaces values, so every shape is looked up first.
  const auto shapes = map_to_vector(
      groups, [&](const Group& group) { return divergence[getLoadStorePointerOperand(group.fields.begin()->second)]; });
  for (const auto& [group, shape] : zip(groups, shapes)) {
    Builder builder(group.fields.begin()->second->getParent()->getTerminator());
    for (const auto& [own, other] : group.passed) conditions->push_back(same_or_apart(builder, own, other));
    for (auto next = group.fields.begin(); next != group.fields.end();) {
      SmallVector<Instruction*> run;
      for (int64_t offset = next->first; next != group.fields.end() && next->first == offset; offset += group.bytes) {
        run.push_back((next++)->second);
      }
      for (ArrayRef<Instruction*> rest = run; rest.size() > 1;) {
        const size_t count = run_length(rest.size(), group.bytes, shape);
        merge(rest.take_front(count), group.bytes, shape);
        rest = rest.drop_front(count);
      }
    }
  }
  return !groups.empty();
}

}  // namespace heddle::compiler
