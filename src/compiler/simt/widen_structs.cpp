#include "compiler/simt/widen_structs.hpp"

#include "compiler/simt/lane_loop.hpp"
#include "compiler/simt/streaming_stores.hpp"
#include "compiler/simt/vectors.hpp"

namespace heddle::compiler {

using namespace llvm;

namespace {

using Values = SmallVector<Value*>;

/// Each lane's struct moves in chunks of this size, the widest within which every processor shuffles quickly.
constexpr unsigned kChunkBytes = 16;

class StructEmitter {
 public:
  StructEmitter(GangValues& values, Instruction& access)
      : values_(values),
        builder_(values.builder),
        address_(getLoadStorePointerOperand(&access)),
        shape_(values.divergence[address_]),
        element_(getLoadStoreType(&access)->getArrayElementType()),
        fields_(getLoadStoreType(&access)->getArrayNumElements()),
        bytes_(element_->getScalarSizeInBits() / 8),
        per_chunk_(kChunkBytes / bytes_),
        lanes_(values.gang.lanes),
        row_lanes_(values.gang.row_lanes) {}

  /// Small structs that lie end to end are one run of memory for each row.
  bool moves_by_rows() const { return shape_.has_bases() && shape_.stride == fields_ * bytes_ && fields_ < per_chunk_; }
  bool moves_by_chunks() const { return bytes_ >= 4 && !moves_by_rows(); }

  Values regular_addresses() {
    return map_to_vector(seq(lanes_), [&](unsigned lane) {
      return values_.advance(values_.base(address_, lane / row_lanes_), shape_.stride * (lane % row_lanes_));
    });
  }
  Values any_addresses(Mask mask) {
    return Lane::map_all(values_, mask, [&](Lane& lane) { return lane(address_); });
  }

  Values load_rows() {
    const Values rows = map_to_vector(seq(values_.gang.rows()), [&](unsigned row) -> Value* {
      return builder_.CreateAlignedLoad(widen(element_, fields_ * row_lanes_), values_.base(address_, row), Align(1));
    });
    Value* all = concatenate(builder_, rows);
    return map_to_vector(seq(fields_), [&](unsigned field) {
      return permute(builder_, all, lanes_, [&](unsigned lane) { return lane * fields_ + field; });
    });
  }

  void store_rows(ArrayRef<Value*> fields) {
    for (unsigned row = 0; row < values_.gang.rows(); ++row) {
      const Values own =
          map_to_vector(fields, [&](Value* field) { return slice(builder_, field, row * row_lanes_, row_lanes_); });
      const auto source = [&](unsigned place) { return place % fields_ * row_lanes_ + place / fields_; };
      builder_.CreateAlignedStore(permute(builder_, concatenate(builder_, own), fields_ * row_lanes_, source),
                                  values_.base(address_, row), Align(1));
    }
  }

  /// If the addresses are regular, a short struct is loaded with what follows it, as far as a later lane's struct ends.
  Values load_chunks(ArrayRef<Value*> addresses, bool are_regular) {
    const auto may_load_whole_chunk = [&](unsigned lane) {
      const int64_t to_last = shape_.stride * (row_lanes_ - 1 - lane % row_lanes_);
      return are_regular && shape_.stride <= kPageBytes && to_last + int64_t{fields_} * bytes_ >= kChunkBytes;
    };
    SmallVector<Values> parts(fields_);
    for_each_square([&](unsigned first_lane, unsigned first_field) {
      const Values vectors = transpose(map_to_vector(seq(per_chunk_), [&](unsigned row) {
        return concatenate(
            builder_, map_to_vector(seq(chunks_per_register()), [&](unsigned chunk) {
              const unsigned lane = first_lane + chunk * per_chunk_ + row;
              Value* at = values_.advance(addresses[lane], first_field * bytes_);
              if (fields_ < per_chunk_ && may_load_whole_chunk(lane))
                return static_cast<Value*>(
                    builder_.CreateAlignedLoad(widen(element_, per_chunk_), at, Align(1), /*isVolatile=*/true));
              Value* own = builder_.CreateAlignedLoad(widen(element_, chunk_fields()), at, Align(1));
              return permute(builder_, own, per_chunk_, [&](unsigned field) { return std::min(field, fields_); });
            }));
      }));
      for (unsigned field = 0; field < chunk_fields(); ++field) {
        Values& own = parts[first_field + field];
        if (own.size() * register_lanes() == first_lane) own.push_back(vectors[field]);
      }
    });
    return map_to_vector(parts, [&](const Values& own) { return concatenate(builder_, own); });
  }

  void store_chunks(ArrayRef<Value*> fields, ArrayRef<Value*> addresses) {
    for_each_square([&](unsigned first_lane, unsigned first_field) {
      const Values rows = transpose(map_to_vector(seq(per_chunk_), [&](unsigned field) {
        return slice(builder_, fields[std::min(first_field + field, fields_ - 1)], first_lane, register_lanes());
      }));
      for (unsigned lane = 0; lane < register_lanes(); ++lane) {
        builder_.CreateAlignedStore(
            slice(builder_, rows[lane % per_chunk_], lane / per_chunk_ * per_chunk_, chunk_fields()),
            values_.advance(addresses[first_lane + lane], first_field * bytes_), Align(1));
      }
    });
  }

 private:
  unsigned register_lanes() const { return std::min(values_.target.vector_bytes / bytes_, lanes_); }
  unsigned chunks_per_register() const { return register_lanes() / per_chunk_; }
  unsigned chunk_fields() const { return std::min(fields_, per_chunk_); }

  /// Visits a register's worth of lanes by a chunk's worth of fields. The last chunk overlaps the one before, so that
  /// it does not pass the struct's end.
  void for_each_square(function_ref<void(unsigned first_lane, unsigned first_field)> visit) const {
    for (unsigned lane = 0; lane < lanes_; lane += register_lanes()) {
      for (unsigned field = 0; field < fields_; field += per_chunk_)
        visit(lane, std::min(field, fields_ - chunk_fields()));
    }
  }

  /// Transposes the square that the registers' first chunks make, and likewise their others.
  Values transpose(Values registers) {
    const unsigned half = per_chunk_ / 2;
    for (unsigned step = 1; step < per_chunk_; step *= 2) {
      registers = map_to_vector(seq(per_chunk_), [&](unsigned index) {
        const auto pattern = map_to_vector(seq(register_lanes()), [&](unsigned place) {
          const unsigned within = place % per_chunk_;
          return static_cast<int>(place - within + index % 2 * half + within / 2 + within % 2 * register_lanes());
        });
        return builder_.CreateShuffleVector(registers[index / 2], registers[index / 2 + half], pattern);
      });
    }
    return registers;
  }

  GangValues& values_;
  Builder& builder_;
  Value* address_;
  Shape shape_;
  Type* element_;
  unsigned fields_, bytes_, per_chunk_, lanes_, row_lanes_;
};

}  // namespace

Value* load_struct(GangValues& values, LoadInst& load, Mask mask) {
  Builder& builder = values.builder;
  StructEmitter emitter(values, load);
  Type* type = widen(load.getType(), mask.size());
  const auto as_array = [&](const Values& fields) {
    return assemble(builder, type, [&](MemberPath field) { return fields[field.front()]; });
  };
  if (!emitter.moves_by_rows() && !emitter.moves_by_chunks()) return Lane::repeat(values, mask, load);
  if (!values.divergence[load.getPointerOperand()].has_bases())
    return as_array(emitter.load_chunks(emitter.any_addresses(mask), false));

  AllocaInst* result = new_variable(builder, type);
  const auto regular = [&] {
    builder.CreateStore(as_array(emitter.moves_by_rows() ? emitter.load_rows()
                                                         : emitter.load_chunks(emitter.regular_addresses(), true)),
                        result);
  };
  const auto by_lanes = [&] { builder.CreateStore(Lane::repeat(values, mask, load), result); };
  emit_if(builder, builder.CreateAnd(mask.all(builder), values.holds(load.getPointerOperand())), regular, by_lanes,
          Odds::Likely);
  return load_variable(builder, result);
}

void store_struct(GangValues& values, StoreInst& store, Mask mask) {
  Builder& builder = values.builder;
  StructEmitter emitter(values, store);
  const auto by_lanes = [&] { Lane::repeat(values, mask, store); };
  const bool has_bases = values.divergence[store.getPointerOperand()].has_bases();
  if ((!emitter.moves_by_rows() && !emitter.moves_by_chunks()) || (!has_bases && !mask.is_full())) return by_lanes();

  const auto whole_gang = [&] {
    Value* array = values.vector(store.getValueOperand());
    const Values fields = map_to_vector(seq<unsigned>(array->getType()->getArrayNumElements()),
                                        [&](unsigned field) { return builder.CreateExtractValue(array, field); });
    write_or_stream(values, store, [&] {
      if (emitter.moves_by_rows()) return emitter.store_rows(fields);
      emitter.store_chunks(fields, has_bases ? emitter.regular_addresses() : emitter.any_addresses(mask));
    });
  };
  emit_if(builder, builder.CreateAnd(mask.all(builder), values.holds(store.getPointerOperand())), whole_gang, by_lanes,
          Odds::Likely);
}

}  // namespace heddle::compiler
