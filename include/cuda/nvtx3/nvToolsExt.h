/* NVTX's marks and ranges. They appear in Heddle's profiles, and do nothing when none is being taken. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define NVTX_VERSION 3
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))
#define NVTX_NO_PUSH_POP_TRACKING (-2)

typedef uint64_t nvtxRangeId_t;
typedef struct nvtxDomainRegistration_st* nvtxDomainHandle_t;
typedef struct nvtxStringRegistration_st* nvtxStringHandle_t;

enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII, NVTX_MESSAGE_TYPE_UNICODE, NVTX_MESSAGE_TYPE_REGISTERED };
enum {
  NVTX_PAYLOAD_UNKNOWN,
  NVTX_PAYLOAD_TYPE_UNSIGNED_INT64,
  NVTX_PAYLOAD_TYPE_INT64,
  NVTX_PAYLOAD_TYPE_DOUBLE,
  NVTX_PAYLOAD_TYPE_UNSIGNED_INT32,
  NVTX_PAYLOAD_TYPE_INT32,
  NVTX_PAYLOAD_TYPE_FLOAT
};

typedef struct {
  uint16_t version, size;
  uint32_t category;
  int32_t colorType;
  uint32_t color;
  int32_t payloadType, reserved0;
  union {
    uint64_t ullValue;
    int64_t llValue;
    double dValue;
    uint32_t uiValue;
    int32_t iValue;
    float fValue;
  } payload;
  int32_t messageType;
  union {
    const char* ascii;
    const wchar_t* unicode;
    nvtxStringHandle_t registered;
  } message;
} nvtxEventAttributes_t;

#ifdef __cplusplus
extern "C" {
#endif

/* The symbols are Heddle's own, so that a process may also have NVIDIA's NVTX. */
#define HEDDLE_NVTX_API(Result, name, ...) Result name(__VA_ARGS__) __asm__("heddle_" #name)

HEDDLE_NVTX_API(void, nvtxMarkA, const char* message);
HEDDLE_NVTX_API(void, nvtxMarkEx, const nvtxEventAttributes_t* event);
HEDDLE_NVTX_API(int, nvtxRangePushA, const char* message);
HEDDLE_NVTX_API(int, nvtxRangePushEx, const nvtxEventAttributes_t* event);
HEDDLE_NVTX_API(int, nvtxRangePop, void);
HEDDLE_NVTX_API(nvtxRangeId_t, nvtxRangeStartA, const char* message);
HEDDLE_NVTX_API(nvtxRangeId_t, nvtxRangeStartEx, const nvtxEventAttributes_t* event);
HEDDLE_NVTX_API(void, nvtxRangeEnd, nvtxRangeId_t range);
HEDDLE_NVTX_API(void, nvtxNameCategoryA, uint32_t category, const char* name);
HEDDLE_NVTX_API(void, nvtxNameOsThreadA, uint32_t thread, const char* name);

HEDDLE_NVTX_API(nvtxDomainHandle_t, nvtxDomainCreateA, const char* name);
HEDDLE_NVTX_API(void, nvtxDomainDestroy, nvtxDomainHandle_t domain);
HEDDLE_NVTX_API(nvtxStringHandle_t, nvtxDomainRegisterStringA, nvtxDomainHandle_t domain, const char* text);
HEDDLE_NVTX_API(void, nvtxDomainMarkEx, nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event);
HEDDLE_NVTX_API(int, nvtxDomainRangePushEx, nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event);
HEDDLE_NVTX_API(int, nvtxDomainRangePop, nvtxDomainHandle_t domain);
HEDDLE_NVTX_API(nvtxRangeId_t, nvtxDomainRangeStartEx, nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event);
HEDDLE_NVTX_API(void, nvtxDomainRangeEnd, nvtxDomainHandle_t domain, nvtxRangeId_t range);

#ifdef __cplusplus
}
#endif

#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxNameCategory nvtxNameCategoryA
#define nvtxNameOsThread nvtxNameOsThreadA
#define nvtxDomainCreate nvtxDomainCreateA
