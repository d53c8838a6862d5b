// NVTX, for Heddle's own profiles. A handle of a domain or a string points to its lasting text.
#include <nvtx3/nvToolsExtCudaRt.h>

#include <filesystem>

#include "core/format.hpp"
#include "core/settings.hpp"
#include "cuda/context.hpp"
#include "runtime/profiling/sessions.hpp"

using namespace heddle;

namespace {

const char* or_empty(const char* text) { return text ? text : ""; }

template <class Handle>
Handle handle_of(const char* text) {
  return reinterpret_cast<Handle>(const_cast<std::string*>(runtime::lasting(or_empty(text))));
}

std::string text_of(const void* handle) { return handle ? *static_cast<const std::string*>(handle) : ""; }

std::string narrowed(const wchar_t* text) try {
  return text ? std::filesystem::path(std::u32string(text, text + std::wcslen(text))).string() : "";
} catch (const std::filesystem::filesystem_error&) {
  return "(not Unicode)";
}

std::string name_of(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  std::string name = domain ? text_of(domain) + ": " : "";
  if (!event) return name;
  if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) name += or_empty(event->message.ascii);
  if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) name += narrowed(event->message.unicode);
  if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED) name += text_of(event->message.registered);
  return name;
}

nvtxEventAttributes_t event_of(const char* message) {
  nvtxEventAttributes_t event{};
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = message;
  return event;
}

}  // namespace

nvtxDomainHandle_t nvtxDomainCreateA(const char* name) { return handle_of<nvtxDomainHandle_t>(name); }
nvtxStringHandle_t nvtxDomainRegisterStringA(nvtxDomainHandle_t, const char* text) {
  return handle_of<nvtxStringHandle_t>(text);
}

void nvtxDomainMarkEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  if (runtime::keeps_ranges()) runtime::add_mark(name_of(domain, event));
}
int nvtxDomainRangePushEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  return runtime::keeps_ranges() ? runtime::push_range(domain, name_of(domain, event)) : NVTX_NO_PUSH_POP_TRACKING;
}
int nvtxDomainRangePop(nvtxDomainHandle_t domain) {
  return runtime::keeps_ranges() ? runtime::pop_range(domain) : NVTX_NO_PUSH_POP_TRACKING;
}
nvtxRangeId_t nvtxDomainRangeStartEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
  return runtime::keeps_ranges() ? runtime::start_range(name_of(domain, event)) : 0;
}
void nvtxDomainRangeEnd(nvtxDomainHandle_t, nvtxRangeId_t range) { nvtxRangeEnd(range); }

void nvtxMarkEx(const nvtxEventAttributes_t* event) { nvtxDomainMarkEx(nullptr, event); }
int nvtxRangePushEx(const nvtxEventAttributes_t* event) { return nvtxDomainRangePushEx(nullptr, event); }
int nvtxRangePop() { return nvtxDomainRangePop(nullptr); }
nvtxRangeId_t nvtxRangeStartEx(const nvtxEventAttributes_t* event) { return nvtxDomainRangeStartEx(nullptr, event); }
void nvtxRangeEnd(nvtxRangeId_t range) {
  if (range != 0) runtime::end_range(range);
}

void nvtxMarkA(const char* message) {
  const nvtxEventAttributes_t event = event_of(message);
  nvtxMarkEx(&event);
}
int nvtxRangePushA(const char* message) {
  const nvtxEventAttributes_t event = event_of(message);
  return nvtxRangePushEx(&event);
}
nvtxRangeId_t nvtxRangeStartA(const char* message) {
  const nvtxEventAttributes_t event = event_of(message);
  return nvtxRangeStartEx(&event);
}

void nvtxNameOsThreadA(uint32_t thread, const char* name) { runtime::name_thread(thread, or_empty(name)); }

void nvtxNameCudaStreamA(cudaStream_t stream, const char* name) try {
  const Device device = cuda::current_device();
  cuda::LockedContext()->streams.find(stream, device).stream.set_name(or_empty(name));
} catch (const std::exception& error) {  // NVTX has no errors, and leaves CUDA's last one alone.
  log(LogLevel::Error, formatted("nvtxNameCudaStreamA: {}", error.what()));
}

// Profiles show none of these.
void nvtxDomainDestroy(nvtxDomainHandle_t) {}
void nvtxNameCategoryA(uint32_t, const char*) {}
void nvtxNameCudaDeviceA(int, const char*) {}
void nvtxNameCudaEventA(cudaEvent_t, const char*) {}
