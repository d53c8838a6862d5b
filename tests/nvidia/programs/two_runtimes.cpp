// `two_runtimes LIBRARY LIBRARY` loads NVIDIA's runtime and guest_library.cu in the order given, each with its symbols
// made global, and uses each as soon as it is there and again afterwards.
#include <dlfcn.h>

#include <cstdio>

int main(int count, char** words) {
  int first_status = -1, result = 0;
  bool steady = true;
  for (int i = 1; i < count; ++i) {
    if (!dlopen(words[i], RTLD_NOW | RTLD_GLOBAL)) {
      std::puts(dlerror());
      return 1;
    }
    if (auto* ours = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, "through_a_kernel"))) result = ours(7);
    if (auto* theirs = reinterpret_cast<int (*)(void*)>(dlsym(RTLD_DEFAULT, "cudaFree"))) {
      Dl_info owner;
      dladdr(reinterpret_cast<void*>(theirs), &owner);
      const int status = theirs(nullptr);
      if (first_status < 0) first_status = status;
      steady &= status == first_status && !dlsym(dlopen(owner.dli_fname, RTLD_NOW), "through_a_kernel");
    }
  }
  const bool right = result == 7 && first_status >= 0 && steady;
  std::puts(right ? "both runtimes work" : "the runtimes disturb each other");
  return right ? 0 : 1;
}
