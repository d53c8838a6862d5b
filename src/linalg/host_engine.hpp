// The CPU as an engine. It works on the caller's memory where it can, and needs none of the runtime.
#pragma once

#include <vector>

#include "backend/cpu/cpu_blas.hpp"
#include "linalg/engine.hpp"

namespace heddle::linalg {

class HostWorkspace final : public backend::Workspace {
 public:
  void* allocate(std::size_t bytes) override;
  void upload(void* to, std::span<const std::byte> from) override;
  void clear(void* to, std::size_t bytes) override;
  void download(std::span<std::byte> to, const void* from) override;
  /// Frees everything, but keeps the memory for the next panel, which asks for the same again.
  void rewind() { used_ = 0; }

 private:
  struct Block {
    std::unique_ptr<std::byte[]> memory;
    std::size_t bytes = 0;
  };
  std::vector<Block> blocks_;
  std::size_t used_ = 0;
};

/// With any strides.
template <class T>
void copy_on_host(const BatchView<T>& to, const BatchView<const T>& from);

template <class T>
class HostEngine final : public Engine<T> {
 public:
  backend::Blas<T>& blas() override { return blas_; }
  backend::Workspace& workspace() override { return workspace_; }
  bool can_hold(Index /*elements*/) override { return true; }

  BatchView<const T> read(const BatchView<const T>& host) override;
  backend::SparseMatrix read(const backend::SparseMatrix& host, Residency* /*residency*/) override { return host; }
  BatchView<T> stage(const BatchView<T>& host) override;
  void load(const BatchView<T>& to, const BatchView<const T>& host) override { copy_on_host(to, host); }
  void store(const BatchView<T>& host, const BatchView<const T>& from, Engine<T>::Arrival /*arrival*/) override {
    copy_on_host(host, from);
  }

  void for_panels(const Panels& panels, FunctionRef<void(Engine<T>&, Range)> step) override;
  void sum_panels(const Panels& panels, const MatrixView<T>& host,
                  FunctionRef<void(Engine<T>&, Range, const MatrixView<T>&)> step) override;
  void finish() override { workspace_.rewind(); }

 private:
  HostWorkspace workspace_;
  cpu::CpuBlas<T> blas_{workspace_};
};

}  // namespace heddle::linalg
