/* cuRAND's generators for the host to call. Valid as C and as C++. curand_kernel.h has those for kernels. */
#ifndef CURAND_H_ /* Programs test for this name. */
#define CURAND_H_

#include "cuda_runtime.h"
#include "library_types.h"

#define CURAND_VER_MAJOR 10
#define CURAND_VER_MINOR 4
#define CURAND_VER_PATCH 0
#define CURAND_VERSION 10400

typedef enum curandStatus {
  CURAND_STATUS_SUCCESS = 0,
  CURAND_STATUS_VERSION_MISMATCH = 100,
  CURAND_STATUS_NOT_INITIALIZED = 101,
  CURAND_STATUS_ALLOCATION_FAILED = 102,
  CURAND_STATUS_TYPE_ERROR = 103,
  CURAND_STATUS_OUT_OF_RANGE = 104,
  CURAND_STATUS_LENGTH_NOT_MULTIPLE = 105,
  CURAND_STATUS_DOUBLE_PRECISION_REQUIRED = 106,
  CURAND_STATUS_LAUNCH_FAILURE = 201,
  CURAND_STATUS_PREEXISTING_FAILURE = 202,
  CURAND_STATUS_INITIALIZATION_FAILED = 203,
  CURAND_STATUS_ARCH_MISMATCH = 204,
  CURAND_STATUS_INTERNAL_ERROR = 999
} curandStatus_t;

/* clang-format off */
typedef enum curandRngType {
  CURAND_RNG_TEST = 0, CURAND_RNG_PSEUDO_DEFAULT = 100, CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A = 121,
  CURAND_RNG_PSEUDO_MTGP32 = 141, CURAND_RNG_PSEUDO_MT19937, CURAND_RNG_PSEUDO_PHILOX4_32_10 = 161,
  CURAND_RNG_QUASI_DEFAULT = 200, CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_QUASI_SCRAMBLED_SOBOL32, CURAND_RNG_QUASI_SOBOL64,
  CURAND_RNG_QUASI_SCRAMBLED_SOBOL64
} curandRngType_t;
typedef enum curandOrdering {
  CURAND_ORDERING_PSEUDO_BEST = 100, CURAND_ORDERING_PSEUDO_DEFAULT, CURAND_ORDERING_PSEUDO_SEEDED,
  CURAND_ORDERING_PSEUDO_LEGACY, CURAND_ORDERING_PSEUDO_DYNAMIC, CURAND_ORDERING_QUASI_DEFAULT = 201
} curandOrdering_t;
typedef enum curandDirectionVectorSet {
  CURAND_DIRECTION_VECTORS_32_JOEKUO6 = 101, CURAND_SCRAMBLED_DIRECTION_VECTORS_32_JOEKUO6,
  CURAND_DIRECTION_VECTORS_64_JOEKUO6, CURAND_SCRAMBLED_DIRECTION_VECTORS_64_JOEKUO6
} curandDirectionVectorSet_t;
/* clang-format on */

typedef struct curandGenerator_st* curandGenerator_t;
typedef unsigned curandDirectionVectors32_t[32];
typedef unsigned long long curandDirectionVectors64_t[64];

#ifdef __cplusplus
extern "C" {
#endif

#define HEDDLE_API(name, ...) HEDDLE_LIBRARY_API(curandStatus_t, curand##name, __VA_ARGS__)
#define HEDDLE_ON(name, ...) HEDDLE_API(name, curandGenerator_t generator, __VA_ARGS__)

HEDDLE_API(GetVersion, int* version);
HEDDLE_API(GetProperty, libraryPropertyType type, int* value);
HEDDLE_API(CreateGenerator, curandGenerator_t* generator, curandRngType_t type);
HEDDLE_API(CreateGeneratorHost, curandGenerator_t* generator, curandRngType_t type);
HEDDLE_API(DestroyGenerator, curandGenerator_t generator);
HEDDLE_ON(SetStream, cudaStream_t stream);
HEDDLE_ON(SetPseudoRandomGeneratorSeed, unsigned long long seed);
HEDDLE_ON(SetGeneratorOffset, unsigned long long offset);
HEDDLE_ON(SetGeneratorOrdering, curandOrdering_t order);
HEDDLE_ON(SetQuasiRandomGeneratorDimensions, unsigned dimensions);
HEDDLE_API(GenerateSeeds, curandGenerator_t generator);
HEDDLE_ON(Generate, unsigned* output, size_t count);
HEDDLE_ON(GenerateLongLong, unsigned long long* output, size_t count);
HEDDLE_ON(GenerateUniform, float* output, size_t count);
HEDDLE_ON(GenerateUniformDouble, double* output, size_t count);
HEDDLE_ON(GenerateNormal, float* output, size_t count, float mean, float deviation);
HEDDLE_ON(GenerateNormalDouble, double* output, size_t count, double mean, double deviation);
HEDDLE_ON(GenerateLogNormal, float* output, size_t count, float mean, float deviation);
HEDDLE_ON(GenerateLogNormalDouble, double* output, size_t count, double mean, double deviation);
HEDDLE_ON(GeneratePoisson, unsigned* output, size_t count, double mean);
HEDDLE_API(GetDirectionVectors32, curandDirectionVectors32_t* vectors[], curandDirectionVectorSet_t set);
HEDDLE_API(GetDirectionVectors64, curandDirectionVectors64_t* vectors[], curandDirectionVectorSet_t set);

#undef HEDDLE_API
#undef HEDDLE_ON

#ifdef __cplusplus
}
#endif

#endif
