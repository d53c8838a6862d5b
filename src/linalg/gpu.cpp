#include "linalg/gpu.hpp"

#include <deque>

#include "heddle/stream.hpp"
#include "linalg/host_engine.hpp"

namespace heddle::linalg {

/// `lines` runs of `width` bytes, with a pitch on each side.
struct Transfer {
  void* to;
  std::size_t to_pitch;
  const void* from;
  std::size_t from_pitch, width, lines;
};

/// Streams and libraries, until a reset or a failure. The arithmetic, the uploads and the downloads have a stream each.
/// The caller waits for an upload while the GPU computes the panel before, and one of the runtime's threads downloads.
class GpuSession final : public backend::Workspace {
 public:
  explicit GpuSession(Device device)
      : device_(device),
        compute_(device.create_stream().value()),
        uploads_(device.create_stream().value()),
        downloads_(device.create_stream().value()),
        blas_(backend::open_gpu_blas(device.native_handle().value(), compute_.native_handle().value(), *this)) {}
  GpuSession(const GpuSession&) = delete;
  ~GpuSession() {
    if (!is_usable()) blas_->abandon();
  }

  /// False after a fault or a reset.
  bool is_usable() const { return uploads_.touch(View<const std::byte>()).has_value(); }
  backend::GpuBlas& blas() { return *blas_; }
  bool inputs_survive() const { return inputs_survive_; }

  void begin(backend::BlasPart part, const Operands& operands) {
    in_place_ = operands.in_place;
    inputs_survive_ = true;
    free_bytes_.reset();
    blas_->start(part);
    for (Residency* residency : operands.residents()) keep(*residency);
  }

  /// Waits for everything, even after a failure.
  Result<> drain() {
    const Result<> ended[] = {uploads_.synchronize(), compute_.synchronize(), downloads_.synchronize()};
    retired_.clear();
    buffers_.clear();
    for (const Result<>& result : ended) HEDDLE_TRY(result);
    return {};
  }
  Result<> end() {
    const Result<> drained = drain();
    residents_.clear();
    return drained;
  }

  /// Whether `bytes` are at most one of `shares` of the memory that was free. Asking is slow, so small work does not.
  bool is_within(std::size_t bytes, int shares) { return bytes <= (1 << 20) || bytes <= free_bytes() / shares; }
  std::uint64_t free_bytes() {
    if (!free_bytes_) free_bytes_ = device_.free_bytes();
    return *free_bytes_;
  }

  void* allocate(std::size_t bytes) override {
    return buffers_.emplace_back(device_.allocate<std::byte>(bytes).value()).data();
  }
  void upload(void* to, std::span<const std::byte> from) override {
    upload({to, from.size(), from.data(), from.size(), from.size(), 1});
  }
  void download(std::span<std::byte> to, const void* from) override {
    wait_for_arithmetic();
    download({to.data(), to.size(), from, to.size(), to.size(), 1});
  }
  void clear(void* to, std::size_t bytes) override { compute_.fill_bytes(view(to, bytes), 0).value(); }

  void upload(const Transfer& transfer) {
    queue(uploads_, transfer);
    uploads_.synchronize().value();
  }
  void wait_for_arithmetic() { compute_.synchronize().value(); }
  void download(const Transfer& transfer) {
    queue(downloads_, transfer);
    downloads_.synchronize().value();
  }
  void download_later(const Transfer& transfer) {
    downloads_.wait_for(compute_.mark().value()).value();
    queue(downloads_, transfer);
  }
  void note_write(std::span<const std::byte> host) { inputs_survive_ &= !overlap(host, in_place_); }

  /// Runs `step`, and frees what it allocates once the GPU has done with it. At most two panels are on the GPU at once.
  void run_panel(FunctionRef<void()> step) {
    if (retired_.size() == 2) free_oldest_panel();
    const auto first = std::ssize(buffers_);
    step();
    Retired panel{{compute_.mark().value(), downloads_.mark().value()}, {}};
    std::move(buffers_.begin() + first, buffers_.end(), std::back_inserter(panel.buffers));
    buffers_.resize(first);
    retired_.push_back(std::move(panel));
  }
  void end_panels() {
    while (!retired_.empty()) free_oldest_panel();
  }

  /// Where the GPU has the byte at `host`, or null.
  template <class T>
  const T* locate(const Residency* residency, const T* host) const {
    const auto* const byte = reinterpret_cast<const std::byte*>(host);
    for (const auto& [resident, copy] : residents_) {
      for (std::size_t i = 0; resident == residency && i < copy->size(); ++i) {
        const std::span<const std::byte> range = resident->ranges_[i];
        if (overlap({byte, 1}, range)) return reinterpret_cast<const T*>((*copy)[i].data() + (byte - range.data()));
      }
    }
    return nullptr;
  }

 private:
  struct Retired {
    std::array<Event, 2> ends;
    std::vector<Buffer<std::byte>> buffers;
  };

  static View<std::byte> view(const void* data, std::size_t bytes) {
    return View<std::byte>::untracked({static_cast<std::byte*>(const_cast<void*>(data)), bytes});
  }
  static void queue(const Stream& stream, const Transfer& t) {
    const auto reach = [&](std::size_t pitch) { return (t.lines - 1) * pitch + t.width; };
    stream
        .copy(view(t.to, reach(t.to_pitch)), {t.to_pitch}, view(t.from, reach(t.from_pitch)), {t.from_pitch},
              {t.width, t.lines})
        .value();
  }

  void free_oldest_panel() {
    for (const Event& end : retired_.front().ends) end.wait().value();
    retired_.pop_front();
  }

  void keep(Residency& residency) {
    const std::lock_guard lock(residency.mutex_);
    if (residency.session_ != id_) {
      residency.is_too_large_ = !is_within(residency.bytes_, 2);
      if (residency.is_too_large_) return;
      const auto copy = std::make_shared<Residency::Copy>();
      residents_.emplace_back(&residency, copy);  // So that it outlives an upload that fails.
      for (const std::span<const std::byte> range : residency.ranges_)
        upload(copy->emplace_back(device_.allocate<std::byte>(range.size()).value()).data(), range);
      residency.copy_ = copy;
      residency.session_ = id_;
      residency.gpu_index_ = device_.index();
      free_bytes_.reset();
    } else {
      residents_.emplace_back(&residency, residency.copy_);
    }
  }

  static inline std::atomic<std::uint64_t> sessions_ = 0;
  const std::uint64_t id_ = ++sessions_;
  const Device device_;
  const Stream compute_, uploads_, downloads_;
  const std::unique_ptr<backend::GpuBlas> blas_;

  // Of the current call.
  std::vector<Buffer<std::byte>> buffers_;
  std::deque<Retired> retired_;
  std::vector<std::pair<const Residency*, std::shared_ptr<const Residency::Copy>>> residents_;
  std::optional<std::uint64_t> free_bytes_;
  std::span<const std::byte> in_place_;
  bool inputs_survive_ = true;
};

namespace {

/// The one copy that moves a batch, if there is one.
template <class T>
std::optional<Transfer> transfer_of(BatchView<T> to, BatchView<const T> from) {
  const auto by_columns = [&] { return backend::is_column_major(to.first) && backend::is_column_major(from.first); };
  if (!by_columns()) to = to.transposed(), from = from.transposed();
  if (!by_columns()) return std::nullopt;
  const backend::Stored target(to.first);
  const backend::Stored source(from.first);
  const auto continues = [](const auto& batch, Index ld) {
    return batch.count == 1 || batch.stride == ld * batch.first.cols;
  };
  if (!continues(to, target.ld) || !continues(from, source.ld)) return std::nullopt;
  return Transfer{target.data,           target.ld * sizeof(T),   source.data,
                  source.ld * sizeof(T), target.rows * sizeof(T), static_cast<std::size_t>(target.cols * to.count)};
}

/// The driver moves short runs of host memory far more slowly than the host can pack them.
bool is_scattered(const Transfer& transfer, std::size_t host_pitch) {
  return transfer.width < 512 && transfer.lines > 1 && host_pitch != transfer.width;
}

template <class T>
class GpuEngine final : public Engine<T> {
 public:
  explicit GpuEngine(GpuSession& session) : session_(session) {}

  backend::Blas<T>& blas() override { return session_.blas().of(T()); }
  backend::Workspace& workspace() override { return session_; }
  bool can_hold(Index elements) override { return session_.is_within(elements * sizeof(T), 2); }

  BatchView<const T> read(const BatchView<const T>& host) override {
    if (const std::optional resident = resident_copy(host)) return *resident;
    const BatchView<T> copy = this->batch_like(session_, host);
    load(copy, host);
    return copy;
  }

  backend::SparseMatrix read(const backend::SparseMatrix& host, Residency* residency) override {
    // cuSPARSE would take a bad index for an address, and the fault would end the device.
    if (!residency || !residency->indices_are_checked) cpu::check_indices(host);
    if (residency) residency->indices_are_checked = true;
    backend::SparseMatrix copy = host;
    const auto move = [&](const void*& array, std::size_t bytes) {
      const std::span from(static_cast<const std::byte*>(array), bytes);
      array = session_.locate(residency, from.data());
      if (array) return;
      void* const to = session_.allocate(bytes);
      session_.upload(to, from);
      array = to;
    };
    const std::size_t index_bytes = host.wide_indices ? 8 : 4;
    move(copy.row_data, (host.rows + 1) * index_bytes);
    move(copy.columns, host.nonzeros * index_bytes);
    move(copy.values, host.nonzeros * sizeof(T));
    return copy;
  }

  BatchView<T> stage(const BatchView<T>& host) override { return this->batch_like(session_, host); }

  void load(const BatchView<T>& to, const BatchView<const T>& host) override {
    const std::optional resident = resident_copy(host);
    const std::optional direct = transfer_of(to, resident.value_or(host));
    if (direct && (resident || !is_scattered(*direct, direct->from_pitch))) return session_.upload(*direct);
    const BatchView<T> packed = pack_like(to);
    copy_on_host(packed, host);
    session_.upload(transfer_of<T>(to, packed).value());
  }

  void store(const BatchView<T>& host, const BatchView<const T>& from, Engine<T>::Arrival arrival) override {
    const std::optional direct = transfer_of(host, from);
    const bool is_direct = direct && !is_scattered(*direct, direct->to_pitch);
    const bool waits = !is_direct || arrival == Engine<T>::Arrival::Now;
    // A fault in the arithmetic is found before an input is overwritten.
    if (waits) session_.wait_for_arithmetic();
    session_.note_write(extent_of(host));
    if (is_direct) return waits ? session_.download(*direct) : session_.download_later(*direct);
    const BatchView<T> packed = pack_like(from);
    session_.download(transfer_of(packed, from).value());
    copy_on_host<T>(host, packed);
  }

  void for_panels(const Panels& panels, FunctionRef<void(Engine<T>&, Range)> step) override {
    // The runtime's staged copies reach their best rate at about half of this. Two panels and their workspace take at
    // most 4 of the 10 shares, and what is held meanwhile at most half.
    constexpr std::size_t kMostBytes = 256 << 20;
    constexpr int kShares = 10;
    const std::size_t bytes = panels.rows * panels.elements_per_row * sizeof(T);
    const std::size_t most = bytes <= kMostBytes && session_.is_within(bytes, kShares)
                                 ? bytes
                                 : std::clamp<std::size_t>(session_.free_bytes() / kShares, 1, kMostBytes);
    const int count = static_cast<int>(std::min<std::size_t>((bytes + most - 1) / most, panels.rows));
    for (int panel = 0; panel < count; ++panel)
      session_.run_panel([&] { step(*this, cpu::share(panels.rows, count, panel)); });
    session_.end_panels();
  }

  void sum_panels(const Panels& panels, const MatrixView<T>& host,
                  FunctionRef<void(Engine<T>&, Range, const MatrixView<T>&)> step) override {
    const MatrixView<T> sum = session_.matrix<T>(host.rows, host.cols);
    session_.clear(sum.data, sum.size() * sizeof(T));
    for_panels(panels, [&](Engine<T>& engine, Range rows) { step(engine, rows, sum); });
    Engine<T>::store(host, sum);
  }

  void finish() override { session_.drain().value(); }

 private:
  std::optional<BatchView<const T>> resident_copy(BatchView<const T> host) const {
    if (host.count != 1 || !backend::suits_blas(host.first)) return std::nullopt;
    host.first.data = session_.locate(host.first.residency, host.first.data);
    return host.first.data ? std::optional(host) : std::nullopt;
  }

  /// In host memory, until the next call.
  BatchView<T> pack_like(const BatchView<const T>& model) {
    packing_.rewind();
    return this->batch_like(packing_, model);
  }

  GpuSession& session_;
  HostWorkspace packing_;
};

}  // namespace

Residency::Residency(std::vector<std::span<const std::byte>> ranges) : ranges_(std::move(ranges)) {
  for (const auto& range : ranges_) bytes_ += range.size();
}

template <class T>
std::shared_ptr<Residency> make_residency(const MatrixView<const T>& matrix) {
  if (matrix.rows <= 0 || matrix.cols <= 0 || !matrix.data || !backend::suits_blas(matrix)) return nullptr;
  // The copy keeps the strides, so that every block of the matrix is resident too.
  return std::make_shared<Residency>(std::vector{extent_of(BatchView<const T>{matrix})});
}

template <class T>
std::shared_ptr<Residency> make_residency(const CsrView<T>& matrix) {
  const auto bytes = [](const Indices& indices) {
    return std::span(static_cast<const std::byte*>(indices.data), indices.size * (indices.is_wide ? 8 : 4));
  };
  return std::make_shared<Residency>(
      std::vector{bytes(matrix.row_starts), bytes(matrix.columns), std::as_bytes(matrix.values)});
}

Gpu::Gpu(Device device) : device_(device) {}
Gpu::~Gpu() = default;

template <class T>
std::optional<Gpu::Failure> Gpu::run(backend::BlasPart part, const Operands& operands,
                                     FunctionRef<void(Engine<T>&)> job) {
  const std::lock_guard lock(mutex_);
  std::optional<GpuEngine<T>> engine;  // Its memory outlives the transfers.
  try {
    if (session_ && !session_->is_usable()) session_ = nullptr;
    if (!session_) session_ = std::make_unique<GpuSession>(device_);
    session_->begin(part, operands);
    started_[static_cast<std::size_t>(backend::BlasPart::Dense)] = started_[static_cast<std::size_t>(part)] = true;
    job(engine.emplace(*session_));
    session_->end().value();
    return std::nullopt;
  } catch (const Exception& exception) {
    if (session_) std::ignore = session_->end();
    return Failure{exception.error(), !session_ || session_->inputs_survive()};
  } catch (...) {
    if (session_) std::ignore = session_->end();
    throw;
  }
}

#define HEDDLE_INSTANTIATE(T)                                                     \
  template std::shared_ptr<Residency> make_residency(const MatrixView<const T>&); \
  template std::shared_ptr<Residency> make_residency(const CsrView<T>&);          \
  template std::optional<Gpu::Failure> Gpu::run(backend::BlasPart, const Operands&, FunctionRef<void(Engine<T>&)>)
HEDDLE_INSTANTIATE(float);
HEDDLE_INSTANTIATE(double);

}  // namespace heddle::linalg
