// cuRAND's generators for the host to call. The CPU's draw from the same code as kernels do.
#include <curand_kernel.h>

#include <bit>
#include <boost/math/special_functions/erf.hpp>
#include <boost/random/detail/sobol_table.hpp>
#include <random>

#include "core/made_once.hpp"
#include "cuda/context.hpp"
#include "cuda/libraries/library_call.hpp"

namespace heddle::cuda {
namespace {

using nvidia::MathHandle;
using SobolTable = boost::random::detail::qrng_tables::sobol;

/// One dimension's direction numbers, from Joe and Kuo's table.
template <class Word>
void find_directions(unsigned dimension, Word* directions) {
  constexpr int kBits = 8 * sizeof(Word);
  const unsigned polynomial = dimension == 0 ? 0 : SobolTable::polynomial(dimension - 1);
  const int degree = dimension == 0 ? kBits : static_cast<int>(std::bit_width(polynomial)) - 1;
  for (int j = 0; j < kBits; ++j) {
    if (j < degree) {
      directions[j] = static_cast<Word>(dimension == 0 ? 1 : SobolTable::minit(dimension - 1, j)) << (kBits - 1 - j);
      continue;
    }
    directions[j] = directions[j - degree] >> degree;
    for (int back = 1; back <= degree; ++back)
      if (polynomial >> (degree - back) & 1) directions[j] ^= directions[j - back];
  }
}

template <class Word>
auto* all_directions() {
  return made_once([] {
    auto* const table = new Word[SobolTable::max_dimension][8 * sizeof(Word)];
    for (unsigned dimension = 0; dimension < SobolTable::max_dimension; ++dimension)
      find_directions(dimension, table[dimension]);
    return table;
  });
}

struct Setup {
  bool is_quasi() const { return type >= CURAND_RNG_QUASI_DEFAULT; }
  bool is_wide() const { return type >= CURAND_RNG_QUASI_SOBOL64; }

  curandRngType_t type;
  unsigned long long seed = 0, offset = 0;
  unsigned dimensions = 1;
};

/// A generator's progress on the CPU. Its output is a series of draws, each of one number or a pair.
class Source {
 public:
  explicit Source(const Setup& setup) : setup_(setup), position_(setup.offset) {
    if (setup.type <= CURAND_RNG_PSEUDO_XORWOW) {
      curandStateXORWOW state;
      curand_init(setup.seed, 0, setup.offset / kXorwowLanes, &state);
      for (unsigned lane = 0; lane < kXorwowLanes; ++lane, skipahead_sequence(1, &state)) {
        lanes_.push_back(state);
        if (lane < setup.offset % kXorwowLanes) curand(&lanes_.back());
      }
    } else if (setup.type < CURAND_RNG_PSEUDO_PHILOX4_32_10) {
      std::seed_seq seeds{static_cast<unsigned>(setup.seed), static_cast<unsigned>(setup.seed >> 32),
                          static_cast<unsigned>(setup.type)};
      twister_.emplace(seeds).discard(setup.offset);
    }
  }

  /// `draw(state)` is called for each of `count` draws. As in NVIDIA's default order, XORWOW's go round 4096 sequences,
  /// and Philox's take four words from each of 65536 in turn.
  template <class Draw>
  void draw(std::size_t count, Draw draw) {
    const std::lock_guard lock(mutex_);
    for (std::size_t i = 0; i < count; ++i)
      lanes_.empty() ? draw(i, this) : draw(i, &lanes_[position_++ % kXorwowLanes]);
  }

  /// Gives `put` each place in the output, and its point as a fraction of 2^64. Each dimension's are together.
  template <class Put>
  void draw_quasi(std::size_t count, Put put) {
    const std::lock_guard lock(mutex_);
    const std::size_t points = count / setup_.dimensions;
    const bool is_scrambled =
        setup_.type == CURAND_RNG_QUASI_SCRAMBLED_SOBOL32 || setup_.type == CURAND_RNG_QUASI_SCRAMBLED_SOBOL64;
    for (unsigned dimension = 0; dimension < setup_.dimensions; ++dimension) {
      curandDirectionVectors64_t directions;
      find_directions(dimension, directions);
      const uint4 noise = __heddle::philox(dimension, 0, 0);
      const unsigned long long shift = is_scrambled ? 1ULL * noise.x << 32 | noise.y : 0;
      curandStateSobol64 state;
      curand_init(directions, position_, &state);
      for (std::size_t i = 0; i < points; ++i) put(dimension * points + i, curand(&state) ^ shift);
    }
    position_ += points;
  }

  /// The next word of any generator but XORWOW, for the distributions of curand_kernel.h.
  friend unsigned curand(Source* source) { return source->twister_ ? (*source->twister_)() : source->next_of_philox(); }

 private:
  static constexpr unsigned kXorwowLanes = 4096, kPhiloxLanes = 65536;

  unsigned next_of_philox() {
    const unsigned long long block = position_ / 4;
    if (std::exchange(cached_block_, block) != block) {
      const uint4 words = __heddle::philox(block / kPhiloxLanes, block % kPhiloxLanes, setup_.seed);
      words_ = {words.x, words.y, words.z, words.w};
    }
    return words_[position_++ % 4];
  }

  const Setup setup_;
  std::mutex mutex_;
  unsigned long long position_, cached_block_ = ULLONG_MAX;
  std::array<unsigned, 4> words_{};
  std::vector<curandStateXORWOW> lanes_;
  std::optional<std::mt19937> twister_;
};

}  // namespace
}  // namespace heddle::cuda

struct curandGenerator_st : heddle::cuda::LibraryHandle {
  static constexpr const char* kNoun = "cuRAND generator";

  heddle::cuda::Setup setup;
  bool is_for_host;
  std::shared_ptr<heddle::cuda::Source> source = nullptr;  ///< Null until the first draw after a change to the setup.
};

namespace heddle::cuda {
namespace {

/// For the statuses that the other libraries have no match for.
void require_status(bool condition, curandStatus_t status, const char* rule) {
  if (!condition) throw nvidia::MathFailure(GpuError::DriverCallFailed{rule, CudaRtError::InvalidValue}, status);
}

curandStatus_t random_call(const char* function, FunctionRef<void()> body) {
  constexpr Statuses kStatuses{CURAND_STATUS_NOT_INITIALIZED, CURAND_STATUS_ALLOCATION_FAILED,
                               CURAND_STATUS_OUT_OF_RANGE, CURAND_STATUS_TYPE_ERROR, CURAND_STATUS_LAUNCH_FAILURE};
  return static_cast<curandStatus_t>(library_status(function, kStatuses, body));
}

/// Beside a GPU, even the host's generators are NVIDIA's if it is there, so that the two give the same numbers.
curandStatus_t create(nvidia::Symbol<decltype(curandCreateGenerator)> theirs, curandGenerator_t* generator,
                      curandRngType_t type, bool is_for_host) {
  return random_call(theirs.name, [&] {
    curandGenerator_t& made = pointee(generator);
    const std::set<int> pseudo{CURAND_RNG_PSEUDO_DEFAULT, CURAND_RNG_PSEUDO_XORWOW,  CURAND_RNG_PSEUDO_MRG32K3A,
                               CURAND_RNG_PSEUDO_MTGP32,  CURAND_RNG_PSEUDO_MT19937, CURAND_RNG_PSEUDO_PHILOX4_32_10};
    require(pseudo.contains(type) || (type >= CURAND_RNG_QUASI_DEFAULT && type <= CURAND_RNG_QUASI_SCRAMBLED_SOBOL64),
            cudaErrorNotSupported, "there is no generator of type {}", static_cast<int>(type));
    constexpr auto kKind = nvidia::LibraryKind::Curand;
    std::unique_ptr<MathHandle> native;
    const Device device = current_device();
    if (device.properties().kind == DeviceKind::Gpu && (!is_for_host || nvidia::math_library(kKind))) {
      native = std::make_unique<MathHandle>(kKind, device.native_handle().value());
      native->call(theirs, native->out(), type);
    }
    made = registry<curandGenerator_st>().add({{kKind, std::move(native)}, {type}, is_for_host});
  });
}

/// A call that draws nothing. `ours` changes the setup, and the sequence starts again.
template <class... A>
curandStatus_t configure(nvidia::Symbol<curandStatus_t(curandGenerator_t, A...)> theirs, FunctionRef<void(Setup&)> ours,
                         curandGenerator_t handle, A... arguments) {
  return random_call(theirs.name, [&] {
    curandGenerator_st& generator = live(handle);
    if (generator.is_on_gpu())
      return generator.ask_gpu([&](const MathHandle& native) { native.call(theirs, native.get(), arguments...); });
    ours(generator.setup);
    generator.source = nullptr;
  });
}

/// `check(setup)` refuses what cannot be drawn, and `ours(source, setup)` draws.
template <class T, class Check, class Ours, class... A>
curandStatus_t generate(nvidia::Symbol<curandStatus_t(curandGenerator_t, T*, size_t, A...)> theirs, Check check,
                        Ours ours, curandGenerator_t handle, T* output, size_t count, A... arguments) {
  return random_call(theirs.name, [&] {
    curandGenerator_st& generator = live(handle);
    if (generator.is_on_gpu()) {
      const auto work = [=](const MathHandle& native) {
        native.call(theirs, native.get(), output, count, arguments...);
      };
      return generator.is_for_host ? generator.ask_gpu(work)
                                   : generator.run_on_gpu(work, [&] { return NativeWork(work); });
    }
    const Setup setup = generator.setup;
    check(setup);
    require_status(count % setup.dimensions == 0, CURAND_STATUS_LENGTH_NOT_MULTIPLE,
                   "the count must be a multiple of the dimensions");
    require(output || count == 0, cudaErrorInvalidValue, "the output is null");
    if (!generator.source) generator.source = std::make_shared<Source>(setup);
    const auto work = [=, source = generator.source] { ours(*source, setup); };
    // Outside a capture it waits, so that draws on different streams are made in the order of the calls.
    generator.is_for_host ? work() : generator.run_on_cpu(work, LibraryHandle::Waits::UnlessCaptured);
  });
}

void anything(const Setup& /*setup*/) {}

template <class T>
T quasi_uniform(unsigned long long point, const Setup& setup) {
  const auto high = static_cast<unsigned>(point >> 32);
  if constexpr (std::same_as<T, float>) return __heddle::to_uniform(high);
  return setup.is_wide() ? __heddle::to_uniform(point) : (high + 1.0) * __heddle::kStep32;
}

template <class T>
curandStatus_t uniform(nvidia::Symbol<curandStatus_t(curandGenerator_t, T*, size_t)> theirs,
                       curandGenerator_t generator, T* output, size_t count) {
  const auto ours = [=](Source& source, const Setup& setup) {
    if (setup.is_quasi())
      return source.draw_quasi(count, [&](size_t i, auto point) { output[i] = quasi_uniform<T>(point, setup); });
    source.draw(count, [&](size_t i, auto* state) {
      output[i] = std::same_as<T, float> ? curand_uniform(state) : __heddle::fine_uniform(state);
    });
  };
  return generate(theirs, anything, ours, generator, output, count);
}

template <class T>
curandStatus_t normal(nvidia::Symbol<curandStatus_t(curandGenerator_t, T*, size_t, T, T)> theirs, bool is_log,
                      curandGenerator_t generator, T* output, size_t count, T mean, T deviation) {
  const auto check = [&](const Setup& setup) {
    require_status(count % 2 == 0 || setup.type >= CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_STATUS_LENGTH_NOT_MULTIPLE,
                   "this generator makes normal numbers in pairs, so the count must be even");
  };
  const auto put = [=](size_t i, T standard) {
    if (i < count) output[i] = is_log ? std::exp(mean + deviation * standard) : mean + deviation * standard;
  };
  const auto ours = [=](Source& source, const Setup& setup) {
    if (setup.is_quasi()) {
      return source.draw_quasi(count, [&](size_t i, unsigned long long point) {
        // By the inverse of the distribution, from the nearer tail.
        const bool is_upper = point >> 63;
        const unsigned long long tail = is_upper ? ~point : point;
        const double mass = setup.is_wide() ? __heddle::to_uniform(tail) : ((tail >> 32) + 0.5) * __heddle::kStep32;
        put(i, (is_upper ? 1 : -1) * std::sqrt(2.0) * boost::math::erfc_inv(2 * mass));
      });
    }
    source.draw((count + 1) / 2, [&](size_t i, auto* state) {
      const auto put_both = [&](auto pair) { put(2 * i, pair.x), put(2 * i + 1, pair.y); };
      std::same_as<T, float> ? put_both(curand_normal2(state)) : put_both(curand_normal2_double(state));
    });
  };
  return generate(theirs, check, ours, generator, output, count, mean, deviation);
}

template <class Word>
curandStatus_t give_directions(const char* function, Word (**vectors)[8 * sizeof(Word)], bool is_right_set) {
  return random_call(function, [&] {
    require(is_right_set, cudaErrorInvalidValue, "Heddle has only the unscrambled set of this width");
    pointee(vectors) = all_directions<Word>();
  });
}

}  // namespace
}  // namespace heddle::cuda

using namespace heddle::cuda;

curandStatus_t curandGetVersion(int* version) {
  return random_call(__func__, [&] { pointee(version) = CURAND_VERSION; });
}

curandStatus_t curandGetProperty(libraryPropertyType type, int* value) {
  return random_call(__func__, [&] { pointee(value) = version_part(type, CURAND_VER_MAJOR, CURAND_VER_MINOR); });
}

curandStatus_t curandCreateGenerator(curandGenerator_t* generator, curandRngType_t type) {
  return create(HEDDLE_NVIDIA(curandCreateGenerator), generator, type, false);
}

curandStatus_t curandCreateGeneratorHost(curandGenerator_t* generator, curandRngType_t type) {
  return create(HEDDLE_NVIDIA(curandCreateGeneratorHost), generator, type, true);
}

curandStatus_t curandDestroyGenerator(curandGenerator_t generator) {
  return random_call(__func__, [&] { registry<curandGenerator_st>().remove(generator); });
}

curandStatus_t curandSetStream(curandGenerator_t generator, cudaStream_t stream) {
  return random_call(__func__, [&] { live(generator).set_stream(stream); });
}

curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t generator, unsigned long long seed) {
  const auto ours = [&](Setup& setup) {
    require(!setup.is_quasi(), cudaErrorNotSupported, "a quasirandom generator has no seed");
    setup.seed = seed;
  };
  return configure(HEDDLE_NVIDIA(curandSetPseudoRandomGeneratorSeed), ours, generator, seed);
}

curandStatus_t curandSetGeneratorOffset(curandGenerator_t generator, unsigned long long offset) {
  return configure(
      HEDDLE_NVIDIA(curandSetGeneratorOffset), [&](Setup& setup) { setup.offset = offset; }, generator, offset);
}

curandStatus_t curandSetGeneratorOrdering(curandGenerator_t generator, curandOrdering_t order) {
  const auto ours = [&](const Setup& setup) {
    require(setup.is_quasi() ? order == CURAND_ORDERING_QUASI_DEFAULT
                             : order >= CURAND_ORDERING_PSEUDO_BEST && order <= CURAND_ORDERING_PSEUDO_DYNAMIC,
            cudaErrorInvalidValue, "this generator has no ordering {}", static_cast<int>(order));
  };
  return configure(HEDDLE_NVIDIA(curandSetGeneratorOrdering), ours, generator, order);
}

curandStatus_t curandSetQuasiRandomGeneratorDimensions(curandGenerator_t generator, unsigned dimensions) {
  const auto ours = [&](Setup& setup) {
    constexpr unsigned kMost = SobolTable::max_dimension;
    require(setup.is_quasi(), cudaErrorNotSupported, "only a quasirandom generator has dimensions");
    require(dimensions >= 1 && dimensions <= kMost, cudaErrorInvalidValue,
            "the CPU has from 1 to {} dimensions, and not {}", kMost, dimensions);
    setup.dimensions = dimensions;
  };
  return configure(HEDDLE_NVIDIA(curandSetQuasiRandomGeneratorDimensions), ours, generator, dimensions);
}

/// The first draw does this, on both devices.
curandStatus_t curandGenerateSeeds(curandGenerator_t generator) {
  return random_call(__func__, [&] { live(generator); });
}

curandStatus_t curandGenerate(curandGenerator_t generator, unsigned* output, size_t count) {
  const auto check = [](const Setup& setup) {
    require(!setup.is_wide(), cudaErrorNotSupported, "this generator gives 64 bits at a time");
  };
  const auto ours = [=](Source& source, const Setup& setup) {
    if (setup.is_quasi()) return source.draw_quasi(count, [&](size_t i, auto point) { output[i] = point >> 32; });
    source.draw(count, [&](size_t i, auto* state) { output[i] = curand(state); });
  };
  return generate(HEDDLE_NVIDIA(curandGenerate), check, ours, generator, output, count);
}

curandStatus_t curandGenerateLongLong(curandGenerator_t generator, unsigned long long* output, size_t count) {
  const auto check = [](const Setup& setup) {
    require(setup.is_wide(), cudaErrorNotSupported, "this generator gives 32 bits at a time");
  };
  const auto ours = [=](Source& source, const Setup&) {
    source.draw_quasi(count, [&](size_t i, auto point) { output[i] = point; });
  };
  return generate(HEDDLE_NVIDIA(curandGenerateLongLong), check, ours, generator, output, count);
}

curandStatus_t curandGenerateUniform(curandGenerator_t generator, float* output, size_t count) {
  return uniform(HEDDLE_NVIDIA(curandGenerateUniform), generator, output, count);
}

curandStatus_t curandGenerateUniformDouble(curandGenerator_t generator, double* output, size_t count) {
  return uniform(HEDDLE_NVIDIA(curandGenerateUniformDouble), generator, output, count);
}

curandStatus_t curandGenerateNormal(curandGenerator_t generator, float* output, size_t count, float mean,
                                    float deviation) {
  return normal(HEDDLE_NVIDIA(curandGenerateNormal), false, generator, output, count, mean, deviation);
}

curandStatus_t curandGenerateNormalDouble(curandGenerator_t generator, double* output, size_t count, double mean,
                                          double deviation) {
  return normal(HEDDLE_NVIDIA(curandGenerateNormalDouble), false, generator, output, count, mean, deviation);
}

curandStatus_t curandGenerateLogNormal(curandGenerator_t generator, float* output, size_t count, float mean,
                                       float deviation) {
  return normal(HEDDLE_NVIDIA(curandGenerateLogNormal), true, generator, output, count, mean, deviation);
}

curandStatus_t curandGenerateLogNormalDouble(curandGenerator_t generator, double* output, size_t count, double mean,
                                             double deviation) {
  return normal(HEDDLE_NVIDIA(curandGenerateLogNormalDouble), true, generator, output, count, mean, deviation);
}

curandStatus_t curandGeneratePoisson(curandGenerator_t generator, unsigned* output, size_t count, double mean) {
  const auto check = [&](const Setup& setup) {
    require(!setup.is_quasi(), cudaErrorNotSupported, "on the CPU, Poisson numbers need a pseudorandom generator");
    require(mean > 0 && mean <= 4e5, cudaErrorInvalidValue, "the mean is {}, but must be above 0 and at most 400000",
            mean);
  };
  const auto ours = [=](Source& source, const Setup&) {
    source.draw(count, [&](size_t i, auto* state) {
      // A draw takes a fixed number of words, and rejection does not, so they seed a generator for it.
      const unsigned long long high = curand(state);
      curandStatePhilox4_32_10_t own;
      curand_init(high << 32 | curand(state), 0, 0, &own);
      output[i] = curand_poisson(&own, mean);
    });
  };
  return generate(HEDDLE_NVIDIA(curandGeneratePoisson), check, ours, generator, output, count, mean);
}

curandStatus_t curandGetDirectionVectors32(curandDirectionVectors32_t* vectors[], curandDirectionVectorSet_t set) {
  return give_directions<unsigned>(__func__, vectors, set == CURAND_DIRECTION_VECTORS_32_JOEKUO6);
}

curandStatus_t curandGetDirectionVectors64(curandDirectionVectors64_t* vectors[], curandDirectionVectorSet_t set) {
  return give_directions<unsigned long long>(__func__, vectors, set == CURAND_DIRECTION_VECTORS_64_JOEKUO6);
}
