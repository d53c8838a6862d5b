// cuBLAS, cuSOLVER, cuSPARSE and cuRAND beside plain loops, on the device that HEDDLE_DEVICE names. The stand-ins for
// NVIDIA's libraries have what the suite `Streams` needs.
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <curand_kernel.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <gmock/gmock.h>

#include <atomic>
#include <numeric>
#include <thread>

#include "reference.hpp"

#define OK(...) ASSERT_EQ(static_cast<int>(__VA_ARGS__), 0) << heddleGetLastErrorMessage()
#define EXPECT_CLOSE(got, wanted) EXPECT_TRUE(is_close<double>(got, wanted, 1e4))

namespace heddle::test {
namespace {

using testing::ElementsAre;

template <class T>
class Array {
 public:
  Array(const std::vector<T>& values) : size_(values.size()) {
    cudaMalloc(&data_, (size_ + 1) * sizeof(T));
    cudaMemcpy(static_cast<void*>(data_), static_cast<const void*>(values.data()), size_ * sizeof(T),
               cudaMemcpyHostToDevice);
  }
  Array(std::initializer_list<T> values) : Array(std::vector<T>(values)) {}
  Array(const Array&) = delete;
  ~Array() { cudaFree(static_cast<void*>(data_)); }

  operator T*() const { return data_; }
  std::vector<T> read() const {
    std::vector<T> values(size_);
    EXPECT_EQ(cudaMemcpy(values.data(), data_, size_ * sizeof(T), cudaMemcpyDeviceToHost), cudaSuccess);
    return values;
  }

 private:
  T* data_ = nullptr;
  std::size_t size_;
};

/// Column-major on the device, with `padding` NaNs after each column.
template <class T = double>
class Matrix : public Array<T> {
 public:
  Matrix(const Exact& values, int padding = 2)
      : Array<T>(laid_out(values, padding)), ld(values.rows + padding), shape_(values) {}
  Exact get() const {
    const std::vector<T> all = this->read();
    return {shape_.rows, shape_.cols, [&](Index i, Index j) { return static_cast<double>(all[i + j * ld]); }};
  }
  const int ld;

 private:
  static std::vector<T> laid_out(const Exact& values, int padding) {
    std::vector<T> all;
    for (Index j = 0; j < values.cols; ++j)
      for (Index i = 0; i < values.rows + padding; ++i)
        all.push_back(T(i < values.rows ? static_cast<double>(values(i, j)) : NAN));
    return all;
  }
  Exact shape_;
};

/// A column, with the increment -2.
class Vector : public Matrix<> {
 public:
  Vector(const Exact& values) : Matrix(reversed(values).t(), 1) {}
  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the checks take either type.
  Exact get() const { return reversed(Matrix::get().t()); }
  static constexpr int kInc = -2;

 private:
  static Exact reversed(const Exact& v) {
    return {v.rows, 1, [&](Index i, Index) { return v(v.rows - 1 - i); }};
  }
};

Exact op(const Exact& a, int transposes) { return transposes ? a.t() : a; }
Exact all_nan(Index rows, Index cols) {
  return {rows, cols, [](Index, Index) { return NAN; }};
}
Exact band(const Exact& a, int below, int above) {
  return {a.rows, a.cols, [&](Index i, Index j) { return i - j <= below && j - i <= above ? a(i, j) : 0; }};
}
Exact band_storage(const Exact& a, int below, int above) {
  return {below + above + 1, a.cols,
          [&](Index d, Index j) { return j + d >= above && j + d - above < a.rows ? a(j + d - above, j) : 0; }};
}
/// Of the lower triangle.
Exact packed(const Exact& a) {
  std::vector<long double> all;
  for (Index j = 0; j < a.cols; ++j)
    for (Index i = j; i < a.rows; ++i) all.push_back(a(i, j));
  return {std::ssize(all), 1, [&](Index i, Index) { return all[i]; }};
}

constexpr auto kN = CUBLAS_OP_N, kT = CUBLAS_OP_T;
constexpr auto kLower = CUBLAS_FILL_MODE_LOWER;
constexpr auto kNonUnit = CUBLAS_DIAG_NON_UNIT;
constexpr double kAlpha = 1.5, kBeta = -0.5, kOne = 1, kZero = 0;
constexpr int kInc = Vector::kInc;

class Libraries : public testing::Test, public Random {
 protected:
  void SetUp() override {
    OK(cublasCreate(&blas));
    OK(cusolverDnCreate(&solver));
    OK(cusparseCreate(&sparse));
  }
  void TearDown() override {
    OK(cublasDestroy(blas));
    OK(cusolverDnDestroy(solver));
    OK(cusparseDestroy(sparse));
    EXPECT_EQ(cudaGetLastError(), cudaSuccess);
  }

  cublasHandle_t blas = nullptr;
  cusolverDnHandle_t solver = nullptr;
  cusparseHandle_t sparse = nullptr;
};
using Streams = Libraries;

TEST_F(Streams, ScalarsAreReadAtTheCallOrInOrderOnTheDevice) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cublasSetStream(blas, stream));
  const Array<double> a{3}, c{1}, scalars{0, 1};
  const auto slowly = [](void*) { std::this_thread::sleep_for(std::chrono::milliseconds(20)); };
  OK(cudaLaunchHostFunc(stream, slowly, nullptr));
  double alpha = 2;
  OK(cublasDgemm(blas, kN, kN, 1, 1, 1, &alpha, a, 1, a, 1, &kZero, scalars, 1));
  alpha = NAN;
  OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  OK(cublasDgemm(blas, kN, kN, 1, 1, 1, scalars, a, 1, a, 1, scalars + 1, c, 1));
  EXPECT_THAT(c.read(), ElementsAre(18 * 9 + 1));
  OK(cudaStreamDestroy(stream));
}

TEST_F(Streams, CapturedCallsReplayWithTheirArgumentsAsTheyWere) {
  cudaStream_t stream = nullptr;
  OK(cudaStreamCreate(&stream));
  OK(cublasSetStream(blas, stream));
  OK(cusparseSetStream(sparse, stream));
  const Array<double> x{1}, y{0}, three{3}, buffer(std::vector<double>(1000));
  const Array<int> starts{0, 1};
  cusparseSpMatDescr_t a = nullptr;
  cusparseDnVecDescr_t from = nullptr, to = nullptr;
  OK(cusparseCreateCsr(&a, 1, 1, 1, starts, starts, three, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                       CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
  OK(cusparseCreateDnVec(&from, 1, y, CUDA_R_64F));
  OK(cusparseCreateDnVec(&to, 1, x, CUDA_R_64F));

  double alpha = 2;
  OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  OK(cublasDgemm(blas, kN, kN, 1, 1, 1, &alpha, three, 1, x, 1, &kZero, y, 1));
  OK(cusparseSpMV(sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &alpha, a, from, &kZero, to, CUDA_R_64F,
                  CUSPARSE_SPMV_ALG_DEFAULT, buffer));
  EXPECT_NE(cublasDdot(blas, 1, x, 1, x, 1, &alpha), CUBLAS_STATUS_SUCCESS);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  OK(cudaStreamEndCapture(stream, &graph));
  OK(cudaGraphInstantiate(&executable, graph, 0));
  alpha = NAN;
  OK(cusparseDestroySpMat(a));
  OK(cusparseDestroyDnVec(from));
  OK(cusparseDestroyDnVec(to));
  OK(cublasSetPointerMode(blas, CUBLAS_POINTER_MODE_DEVICE));
  EXPECT_THAT(x.read(), ElementsAre(1));
  for (int i = 0; i < 2; ++i) OK(cudaGraphLaunch(executable, stream));
  EXPECT_THAT(x.read(), ElementsAre(36 * 36));
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(graph));
  OK(cudaStreamDestroy(stream));
}

TEST_F(Streams, CholeskyTellsOfABadPivot) {
  for (const double last : {13.0, 1.0, double(NAN)}) {
    const Array<double> a{4, 4, -7, last};
    const Array<int> info{-1};
    int size = 0;
    OK(cusolverDnDpotrf_bufferSize(solver, kLower, 2, a, 2, &size));
    OK(cusolverDnDpotrf(solver, kLower, 2, a, 2, Array(std::vector<double>(size)), size, info));
    EXPECT_THAT(info.read(), ElementsAre(last == 13 ? 0 : 2));
    if (last == 13) EXPECT_THAT(a.read(), ElementsAre(2, 2, -7, 3));
  }
}

TEST_F(Streams, AGeneratorCarriesOnFromCallToCall) {
  const Array whole(std::vector<unsigned>(8)), halves(std::vector<unsigned>(8));
  curandGenerator_t generator = nullptr;
  OK(curandCreateGenerator(&generator, CURAND_RNG_PSEUDO_DEFAULT));
  OK(curandSetPseudoRandomGeneratorSeed(generator, 5));
  OK(curandGenerate(generator, whole, 8));
  OK(curandSetPseudoRandomGeneratorSeed(generator, 5));
  OK(curandGenerate(generator, halves, 4));
  OK(curandGenerate(generator, halves + 4, 4));
  EXPECT_EQ(whole.read(), halves.read());
  EXPECT_NE(whole.read()[0], whole.read()[4]);
  OK(curandDestroyGenerator(generator));
}

TEST_F(Streams, BadCallsGiveTheLibrarysStatus) {
  const Array<double> a{1, 2, 3, 4};
  EXPECT_EQ(cublasDgemm(nullptr, kN, kN, 1, 1, 1, &kOne, a, 1, a, 1, &kOne, a, 1), CUBLAS_STATUS_NOT_INITIALIZED);
  EXPECT_EQ(cublasDgemm(blas, kN, kN, -1, 1, 1, &kOne, a, 1, a, 1, &kOne, a, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_THAT(heddleGetLastErrorMessage(), testing::HasSubstr("cublasDgemm"));
  EXPECT_EQ(cublasSetVector(2, 8, &kOne, 0, a, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cusolverDnDestroy(nullptr), CUSOLVER_STATUS_NOT_INITIALIZED);
  cusparseDnMatDescr_t matrix = nullptr;
  EXPECT_EQ(cusparseCreateDnMat(&matrix, 2, 2, 1, a, CUDA_R_64F, CUSPARSE_ORDER_COL), CUSPARSE_STATUS_INVALID_VALUE);
  curandGenerator_t generator = nullptr;
  EXPECT_EQ(curandCreateGenerator(&generator, CURAND_RNG_TEST), CURAND_STATUS_TYPE_ERROR);
  EXPECT_STREQ(cublasGetStatusName(CUBLAS_STATUS_NOT_SUPPORTED), "CUBLAS_STATUS_NOT_SUPPORTED");
}

TEST_F(Libraries, StridedCopies) {
  const Array device(std::vector<int>(6));
  std::vector<int> host{1, 2, 3, 4, 5, 6};
  OK(cublasSetVector(3, sizeof(int), host.data(), 1, device, 2));
  EXPECT_THAT(device.read(), ElementsAre(1, 0, 2, 0, 3, 0));
  OK(cublasGetMatrix(2, 2, sizeof(int), device, 3, host.data(), 4));
  EXPECT_THAT(host, ElementsAre(1, 0, 3, 4, 0, 3));
}

TEST_F(Libraries, Level1) {
  const Array<float> v{1, -5, 5, 0.5, -0.5};
  int place = -1;
  float norm = -1;
  for (const auto [n, inc, most, least, sum] :
       {std::array{5, 1, 2, 4, 12}, {2, 2, 2, 1, 6}, {0, 1, 0, 0, 0}, {5, -1, 0, 0, 0}}) {
    OK(cublasIsamax(blas, n, v, inc, &place));
    EXPECT_EQ(place, most);
    OK(cublasIsamin(blas, n, v, inc, &place));
    EXPECT_EQ(place, least);
    OK(cublasSasum(blas, n, v, inc, &norm));
    EXPECT_EQ(norm, sum);
  }
  OK(cublasSnrm2(blas, 2, Array<float>{3e30, 4e30}, 1, &norm));
  EXPECT_FLOAT_EQ(norm, 5e30);

  const Exact p = matrix(9, 1), q = matrix(9, 1);
  const Vector x(p);
  const Matrix y(q);
  double product = 0;
  OK(cublasDdot(blas, 9, x, kInc, y, 1, &product));
  EXPECT_NEAR(product, (p.t() * q)(0), 1e-14);
  OK(cublasDswap(blas, 9, x, kInc, y, 1));
  OK(cublasDaxpy(blas, 9, &kAlpha, x, kInc, y, 1));
  OK(cublasDscal(blas, 9, &kBeta, y, 1));
  EXPECT_CLOSE(y.get(), kBeta * (kAlpha * q + p));
  OK(cublasDcopy(blas, 9, y, 1, x, kInc));
  EXPECT_CLOSE(x.get(), y.get());

  double a = 3, b = 4, c = 0, s = 0, d1 = 1, d2 = 1, x1 = 3, y1 = 4, parameters[5] = {};
  const Array<double> pair{3, 4}, other{3, 4};
  OK(cublasDrotg(blas, &a, &b, &c, &s));
  OK(cublasDrot(blas, 1, pair, 1, pair + 1, 1, &c, &s));
  EXPECT_THAT(pair.read(), ElementsAre(testing::DoubleEq(5), testing::DoubleNear(0, 1e-15)));
  OK(cublasDrotmg(blas, &d1, &d2, &x1, &y1, parameters));
  OK(cublasDrotm(blas, 1, other, 1, other + 1, 1, parameters));
  EXPECT_THAT(other.read(), ElementsAre(testing::DoubleEq(x1), testing::DoubleNear(0, 1e-15)));
}

TEST_F(Libraries, Level2) {
  constexpr int n = 7;
  const Exact general = matrix(n, n), spd = positive_definite(n), t = (0.1 * general + identity(n)).triangle(true);
  const Exact u = matrix(n, 1), v = matrix(n, 1);
  const Vector x(u), z(v);
  const auto check_product = [&](const Exact& a, const Exact& stored, auto call) {
    const Matrix<> m(stored);
    const Vector y(v);
    OK(call(m, y));
    EXPECT_CLOSE(y.get(), kAlpha * a * u + kBeta * v);
  };
#define PRODUCT(a, stored, name, ...) \
  check_product(a, stored, [&](auto& m, auto& y) { return name(blas, __VA_ARGS__, x, kInc, &kBeta, y, kInc); })
  PRODUCT(general.t(), general, cublasDgemv, kT, n, n, &kAlpha, m, m.ld);
  PRODUCT(band(general, 2, 1), band_storage(general, 2, 1), cublasDgbmv, kN, n, n, 2, 1, &kAlpha, m, m.ld);
  PRODUCT(spd, spd.triangle(true), cublasDsymv, kLower, n, &kAlpha, m, m.ld);
  PRODUCT(band(spd, 2, 2), band_storage(spd, 2, 0), cublasDsbmv, kLower, n, 2, &kAlpha, m, m.ld);
  PRODUCT(spd, packed(spd), cublasDspmv, kLower, n, &kAlpha, m);

#define TRIANGLE(a, stored, multiply, solve, ...)                      \
  {                                                                    \
    const Matrix<> m(stored);                                          \
    const Vector y(v);                                                 \
    OK(multiply(blas, kLower, kT, kNonUnit, n, __VA_ARGS__, y, kInc)); \
    EXPECT_CLOSE(y.get(), (a).t() * v);                                \
    OK(solve(blas, kLower, kT, kNonUnit, n, __VA_ARGS__, y, kInc));    \
    EXPECT_CLOSE(y.get(), v);                                          \
  }
  TRIANGLE(t, t, cublasDtrmv, cublasDtrsv, m, m.ld)
  TRIANGLE(band(t, 2, 0), band_storage(t, 2, 0), cublasDtbmv, cublasDtbsv, 2, m, m.ld)
  TRIANGLE(t, packed(t), cublasDtpmv, cublasDtpsv, m)

  const Matrix a(general), b(t), ap(packed(t)), unpacked(0 * t), repacked(0 * packed(t));
  OK(cublasDger(blas, n, n, &kAlpha, x, kInc, z, kInc, a, a.ld));
  EXPECT_CLOSE(a.get(), general + kAlpha * u * v.t());
  const Exact updated = (t + kAlpha * u * u.t() + kBeta * (u * v.t() + v * u.t())).triangle(true);
  OK(cublasDsyr(blas, kLower, n, &kAlpha, x, kInc, b, b.ld));
  OK(cublasDsyr2(blas, kLower, n, &kBeta, x, kInc, z, kInc, b, b.ld));
  OK(cublasDspr(blas, kLower, n, &kAlpha, x, kInc, ap));
  OK(cublasDspr2(blas, kLower, n, &kBeta, x, kInc, z, kInc, ap));
  OK(cublasDtpttr(blas, kLower, n, ap, unpacked, unpacked.ld));
  OK(cublasDtrttp(blas, kLower, n, b, b.ld, repacked));
  EXPECT_CLOSE(unpacked.get(), updated);
  EXPECT_CLOSE(repacked.get(), packed(updated));
  EXPECT_EQ(cublasDgemv(blas, kN, n, n, &kOne, a, a.ld, x, 0, &kOne, z, 1), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasDgbmv(blas, kN, n, n, 2, 1, &kOne, a, 3, x, 1, &kOne, z, 1), CUBLAS_STATUS_INVALID_VALUE);
}

TEST_F(Libraries, Level3) {
  for (int round = 0; round < 32; ++round) {
    const int m = 1 + below(9), n = 1 + below(9), k = below(9);
    const auto ta = cublasOperation_t(round & 1), tb = cublasOperation_t(round >> 1 & 1);
    const auto side = cublasSideMode_t(round >> 2 & 1);
    const auto fill = cublasFillMode_t(round >> 3 & 1);
    const auto from_side = [&](const Exact& a, const Exact& b) { return side ? b * a : a * b; };
    const Exact p = matrix(m, k), q = matrix(k, n), r = matrix(m, n), p2 = matrix(m, k),
                square = matrix(m, m).triangle(!fill);
    const Exact spd = positive_definite(side ? n : m), t = (spd + identity(spd.rows)).triangle(!fill);
    const Matrix a(op(p, ta)), a2(op(p2, ta)), b(op(q, tb)), c(r), fresh(all_nan(m, n)), s(square),
        sym(spd.triangle(!fill)), tri(t);

    OK(cublasDgemm(blas, ta, tb, m, n, k, &kAlpha, a, a.ld, b, b.ld, &kZero, fresh, fresh.ld));
    EXPECT_CLOSE(fresh.get(), kAlpha * p * q);
    OK(cublasDsymm(blas, side, fill, m, n, &kAlpha, sym, sym.ld, c, c.ld, &kOne, fresh, fresh.ld));
    EXPECT_CLOSE(fresh.get(), kAlpha * (p * q + from_side(spd, r)));
    OK(cublasDtrmm(blas, side, fill, ta, kNonUnit, m, n, &kAlpha, tri, tri.ld, c, c.ld, fresh, fresh.ld));
    EXPECT_CLOSE(fresh.get(), kAlpha * from_side(op(t, ta), r));
    OK(cublasDtrsm(blas, side, fill, ta, kNonUnit, m, n, &kBeta, tri, tri.ld, fresh, fresh.ld));
    EXPECT_CLOSE(fresh.get(), kAlpha * kBeta * r);

    OK(cublasDsyrk(blas, fill, ta, m, k, &kAlpha, a, a.ld, &kBeta, s, s.ld));
    OK(cublasDsyr2k(blas, fill, ta, m, k, &kOne, a, a.ld, a2, a2.ld, &kOne, s, s.ld));
    OK(cublasDsyrkx(blas, fill, ta, m, k, &kBeta, a2, a2.ld, a2, a2.ld, &kOne, s, s.ld));
    EXPECT_CLOSE(s.get(),
                 (kAlpha * p * p.t() + kBeta * square + p * p2.t() + p2 * p.t() + kBeta * p2 * p2.t()).triangle(!fill));

    const Exact other = matrix(m, n), d = matrix(side ? n : m, 1);
    const Matrix addend(op(other, tb));
    OK(cublasDgeam(blas, kN, tb, m, n, &kAlpha, c, c.ld, &kBeta, addend, addend.ld, c, c.ld));
    OK(cublasDdgmm(blas, side, m, n, c, c.ld, Vector(d), kInc, c, c.ld));
    EXPECT_CLOSE(c.get(), from_side(identity(d.rows).weighted(d), kAlpha * r + kBeta * other));
  }
  const Matrix a(all_nan(3, 3)), c(identity(3));
  OK(cublasDgemm(blas, kN, kN, 3, 3, 3, &kZero, a, a.ld, a, a.ld, &kAlpha, c, c.ld));
  EXPECT_CLOSE(c.get(), kAlpha * identity(3));
  EXPECT_EQ(cublasDgemm(blas, kN, kN, 3, 3, 3, &kOne, a, 2, a, a.ld, &kOne, c, c.ld), CUBLAS_STATUS_INVALID_VALUE);
  EXPECT_EQ(cublasDgeam(blas, kT, kN, 3, 3, &kOne, c, c.ld, &kOne, a, a.ld, c, c.ld), CUBLAS_STATUS_INVALID_VALUE);
}

/// Members of `cols` columns each, side by side in one matrix.
TEST_F(Libraries, Batches) {
  constexpr int n = 6, count = 3;
  const auto member = [](const Exact& all, int i) {
    return Exact(n, n, [&](Index r, Index c) { return all(r, i * n + c); });
  };
  const auto pointers = [](const Matrix<>& m) { return Array<double*>{m, m + n * m.ld, m + 2 * n * m.ld}; };
  const Exact p(n, n * count, [&](Index i, Index j) { return number() + (i == j % n ? 4 : 0); }),
      q = matrix(n, n * count);
  const Matrix a(p), b(q), c(all_nan(n, n * count)), lu(p), unpivoted(p), inverse(q), direct(q),
      y(all_nan(n, n * count));
  const int ld = a.ld, stride = n * ld;
  OK(cublasDgemmStridedBatched(blas, kN, kN, n, n, n, &kAlpha, a, ld, stride, b, ld, stride, &kZero, c, ld, stride,
                               count));
  OK(cublasDgemmBatched(blas, kN, kN, n, n, n, &kBeta, pointers(a), ld, pointers(b), ld, &kOne, pointers(c), ld,
                        count));
  OK(cublasDgemvStridedBatched(blas, kN, n, n, &kAlpha, a, ld, stride, b, 1, stride, &kZero, y, 1, stride, count));
  OK(cublasDgemvBatched(blas, kN, n, n, &kBeta, pointers(a), ld, pointers(b), 1, &kOne, pointers(y), 1, count));
  for (int i = 0; i < count; ++i) {
    EXPECT_CLOSE(member(c.get(), i), member(p, i) * member(q, i));
    EXPECT_NEAR(y.get()(2, i * n), c.get()(2, i * n), 1e-13);
  }

  const Array pivots(std::vector<int>(n * count)), infos(std::vector<int>(count, -1));
  int info = -1;
  OK(cublasDgetrfBatched(blas, n, pointers(lu), ld, pivots, infos, count));
  OK(cublasDgetrfBatched(blas, n, pointers(unpivoted), ld, nullptr, infos, count));
  OK(cublasDgetrsBatched(blas, kN, n, n, pointers(lu), ld, pivots, pointers(c), ld, &info, count));
  OK(cublasDgetriBatched(blas, n, pointers(lu), ld, pivots, pointers(inverse), ld, infos, count));
  OK(cublasDmatinvBatched(blas, n, pointers(a), ld, pointers(direct), ld, infos, count));
  OK(cublasDtrsmBatched(blas, CUBLAS_SIDE_LEFT, kLower, kN, CUBLAS_DIAG_UNIT, n, n, &kOne, pointers(unpivoted), ld,
                        pointers(a), ld, count));
  EXPECT_EQ(info, 0);
  EXPECT_THAT(infos.read(), ElementsAre(0, 0, 0));
  EXPECT_CLOSE(c.get(), q);
  EXPECT_CLOSE(direct.get(), inverse.get());
  for (int i = 0; i < count; ++i) {
    EXPECT_CLOSE(member(inverse.get(), i) * member(p, i), identity(n));
    EXPECT_CLOSE(member(a.get(), i), member(unpivoted.get(), i).triangle(false));
  }

  const Matrix spd(Exact(n, n * count, [](Index i, Index j) { return i == j % n ? (j == 8 ? -1 : 4) : 0; }));
  OK(cusolverDnDpotrfBatched(solver, kLower, n, pointers(spd), ld, infos, count));
  EXPECT_THAT(infos.read(), ElementsAre(0, 3, 0));
  OK(cusolverDnDpotrsBatched(solver, kLower, n, 1, pointers(spd), ld, pointers(b), ld, infos, 1));
  EXPECT_NEAR(b.get()(1, 0), q(1, 0) / 4, 1e-15);
}

TEST_F(Libraries, NarrowTypes) {
  const Exact p(8, 4, [&](Index, Index) { return below(9) - 4; }), q(4, 4, [&](Index, Index) { return below(9) - 4; });
  const auto check = [&]<class In, class Out, class Scalar>(In, cudaDataType in, Out, cudaDataType out, Scalar two,
                                                            auto compute) {
    const Matrix<In> a(p.t(), 0), b(q, 0);
    const Matrix<Out> c(p, 0);
    OK(cublasGemmEx(blas, kT, kN, 8, 4, 4, &two, a, in, a.ld, b, in, b.ld, &two, c, out, c.ld, compute,
                    CUBLAS_GEMM_DEFAULT));
    EXPECT_CLOSE(c.get(), 2 * (p * q + p));
  };
  check(__half(), CUDA_R_16F, __half(), CUDA_R_16F, __half(2), CUBLAS_COMPUTE_16F);
  check(__half(), CUDA_R_16F, float(), CUDA_R_32F, 2.0F, CUBLAS_COMPUTE_32F);
  check(__nv_bfloat16(), CUDA_R_16BF, __nv_bfloat16(), CUDA_R_16BF, 2.0F, CUBLAS_COMPUTE_32F);
  check(std::int8_t(), CUDA_R_8I, int(), CUDA_R_32I, 2, CUBLAS_COMPUTE_32I);
  check(float(), CUDA_R_32F, float(), CUDA_R_32F, 2.0F, CUBLAS_COMPUTE_32F_FAST_TF32);
  check(double(), CUDA_R_64F, double(), CUDA_R_64F, 2.0, CUDA_R_64F);

  const Array<__half> x{3, 4}, y{1, 1};
  const float two = 2;
  __half result = 0;
  EXPECT_EQ(cublasGemmEx(blas, kN, kN, 1, 1, 1, &kOne, x, CUDA_R_16F, 1, x, CUDA_R_16F, 1, &kOne, y, CUDA_R_16F, 1,
                         CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT),
            CUBLAS_STATUS_NOT_SUPPORTED);
  OK(cublasNrm2Ex(blas, 2, x, CUDA_R_16F, 1, &result, CUDA_R_16F, CUDA_R_32F));
  EXPECT_EQ(float(result), 5);
  OK(cublasAxpyEx(blas, 2, &two, CUDA_R_32F, x, CUDA_R_16F, 1, y, CUDA_R_16F, 1, CUDA_R_32F));
  OK(cublasScalEx(blas, 2, &two, CUDA_R_32F, x, CUDA_R_16F, 1, CUDA_R_32F));
  OK(cublasDotEx(blas, 2, x, CUDA_R_16F, 1, y, CUDA_R_16F, 1, &result, CUDA_R_16F, CUDA_R_32F));
  EXPECT_EQ(float(result), 6 * 7 + 8 * 9);
}

TEST_F(Libraries, DenseSolvers) {
  constexpr int m = 12, n = 9, kWork = 1 << 20;
  const Array work = std::vector<double>(kWork);
  const Array<int> info{-1}, pivots{std::vector<int>(n)};
  const Exact spd = positive_definite(n), general = matrix(n, n) + 3 * identity(n), tall = matrix(m, n),
              x = matrix(n, 2);
  {
    const Matrix a(spd), b(spd * x);
    OK(cusolverDnDpotrf(solver, kLower, n, a, a.ld, work, kWork, info));
    OK(cusolverDnDpotrs(solver, kLower, n, 2, a, a.ld, b, b.ld, info));
    EXPECT_CLOSE(b.get(), x);
    OK(cusolverDnDpotri(solver, kLower, n, a, a.ld, work, kWork, info));
    const Exact half = a.get().triangle(true);
    EXPECT_CLOSE((half + half.t() + -1 * band(half, 0, 0)) * spd, identity(n));
  }
  for (int* const order : {static_cast<int*>(pivots), static_cast<int*>(nullptr)}) {
    const Matrix a(general), b(general.t() * x);
    OK(cusolverDnDgetrf(solver, n, n, a, a.ld, work, order, info));
    OK(cusolverDnDgetrs(solver, kT, n, 2, a, a.ld, order, b, b.ld, info));
    EXPECT_CLOSE(b.get(), x);
  }
  {
    const Matrix a(general), b(general * x), s(spd), c(spd * x);
    const Array wide = std::vector<std::int64_t>(n);
    std::vector<char> host(kWork);
    OK(cusolverDnXgetrf(solver, nullptr, n, n, CUDA_R_64F, a, a.ld, wide, CUDA_R_64F, work, kWork, host.data(), kWork,
                        info));
    OK(cusolverDnXgetrs(solver, nullptr, kN, n, 2, CUDA_R_64F, a, a.ld, wide, CUDA_R_64F, b, b.ld, info));
    OK(cusolverDnXpotrf(solver, nullptr, kLower, n, CUDA_R_64F, s, s.ld, CUDA_R_64F, work, kWork, host.data(), kWork,
                        info));
    OK(cusolverDnXpotrs(solver, nullptr, kLower, n, 2, CUDA_R_64F, s, s.ld, CUDA_R_64F, c, c.ld, info));
    EXPECT_CLOSE(b.get(), x);
    EXPECT_CLOSE(c.get(), x);
  }
  {
    const Matrix a(tall), r(tall), tau(matrix(n, 1));
    OK(cusolverDnDgeqrf(solver, m, n, a, a.ld, tau, work, kWork, info));
    OK(cusolverDnDormqr(solver, CUBLAS_SIDE_LEFT, kT, m, n, n, a, a.ld, tau, r, r.ld, work, kWork, info));
    EXPECT_CLOSE(r.get(), a.get().triangle(false));
    OK(cusolverDnDorgqr(solver, m, n, n, a, a.ld, tau, work, kWork, info));
    EXPECT_CLOSE(a.get() * Exact(n, n, [upper = r.get()](Index i, Index j) { return upper(i, j); }), tall);
  }
  const Matrix a(spd), values(matrix(n, 1)), b(tall), u(tall), vt(general);
  OK(cusolverDnDsyevd(solver, CUSOLVER_EIG_MODE_VECTOR, CUBLAS_FILL_MODE_UPPER, n, a, a.ld, values, work, kWork, info));
  EXPECT_CLOSE(a.get() * a.get().t().weighted(values.get()), spd);
  OK(cusolverDnDgesvd(solver, 'S', 'A', m, n, b, b.ld, values, u, u.ld, vt, vt.ld, work, kWork, nullptr, info));
  EXPECT_CLOSE(u.get() * vt.get().weighted(values.get()), tall);
  EXPECT_THAT(info.read(), ElementsAre(0));
  EXPECT_EQ(cusolverDnDpotrf(solver, kLower, n, a, n - 1, work, kWork, info), CUSOLVER_STATUS_INVALID_VALUE);
}

TEST_F(Libraries, SparseProducts) {
  for (int round = 0; round < 48; ++round) {
    const int format = round % 3, op_a = below(2), op_b = below(2), base = below(2), by_rows = below(2),
              width = 1 + below(3);
    const Exact dense(5, 7, [&](Index, Index) { return below(2) ? number() : 0; }), lines = op(dense, format == 1);
    std::vector<int> starts{base}, rows, columns;
    std::vector<double> values;
    for (int i = 0; i < lines.rows; ++i, starts.push_back(base + values.size())) {
      for (int j = 0; j < lines.cols; ++j)
        if (lines(i, j) != 0) rows.push_back(i + base), columns.push_back(j + base), values.push_back(lines(i, j));
    }
    const Array outer(format == 2 ? rows : starts), inner(columns);
    const Array entries(values), buffer(std::vector<double>(1 << 16));
    constexpr auto kIndex = CUSPARSE_INDEX_32I;
    const auto first = cusparseIndexBase_t(base);
    cusparseSpMatDescr_t a = nullptr;
    OK(format == 2 ? cusparseCreateCoo(&a, 5, 7, values.size(), outer, inner, entries, kIndex, first, CUDA_R_64F)
                   : (format ? cusparseCreateCsc : cusparseCreateCsr)(&a, 5, 7, values.size(), outer, inner, entries,
                                                                      kIndex, kIndex, first, CUDA_R_64F));

    const Exact left = op(dense, op_a), p = matrix(left.cols, width), q = matrix(left.rows, width),
                stored = op(p, op_b);
    const Matrix b(op(stored, by_rows)), c(op(q, by_rows)), x(p), y(q);
    const auto order = by_rows ? CUSPARSE_ORDER_ROW : CUSPARSE_ORDER_COL;
    cusparseDnMatDescr_t from = nullptr, to = nullptr;
    cusparseDnVecDescr_t in = nullptr, out = nullptr;
    OK(cusparseCreateDnMat(&from, stored.rows, stored.cols, b.ld, b, CUDA_R_64F, order));
    OK(cusparseCreateDnMat(&to, q.rows, width, c.ld, c, CUDA_R_64F, order));
    OK(cusparseCreateDnVec(&in, p.rows, x, CUDA_R_64F));
    OK(cusparseCreateDnVec(&out, q.rows, y, CUDA_R_64F));
    const auto transposes = cusparseOperation_t(op_a);
    OK(cusparseSpMM(sparse, transposes, cusparseOperation_t(op_b), &kAlpha, a, from, &kBeta, to, CUDA_R_64F,
                    CUSPARSE_SPMM_ALG_DEFAULT, buffer));
    OK(cusparseSpMV(sparse, transposes, &kAlpha, a, in, &kBeta, out, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, buffer));
    EXPECT_CLOSE(op(c.get(), by_rows), kAlpha * left * p + kBeta * q);
    for (Index i = 0; i < q.rows; ++i) EXPECT_NEAR(y.get()(i), op(c.get(), by_rows)(i), 1e-14);
    EXPECT_EQ(cusparseSpMV(sparse, transposes, &kOne, a, out, &kOne, in, CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, buffer),
              CUSPARSE_STATUS_INVALID_VALUE);
    OK(cusparseDestroySpMat(a) | cusparseDestroyDnMat(from) | cusparseDestroyDnMat(to) | cusparseDestroyDnVec(in) |
       cusparseDestroyDnVec(out));
  }
}

template <class T>
std::pair<double, double> mean_and_variance(const std::vector<T>& values) {
  const double mean = std::reduce(values.begin(), values.end(), 0.0) / values.size();
  double variance = 0;
  for (const double value : values) variance += (value - mean) * (value - mean) / values.size();
  return {mean, variance};
}

TEST(Generators, HaveTheirDistributions) {
  constexpr int n = 1 << 15;
  for (const auto type :
       {CURAND_RNG_PSEUDO_XORWOW, CURAND_RNG_PSEUDO_MRG32K3A, CURAND_RNG_PSEUDO_MTGP32, CURAND_RNG_PSEUDO_MT19937,
        CURAND_RNG_PSEUDO_PHILOX4_32_10, CURAND_RNG_QUASI_SOBOL32, CURAND_RNG_QUASI_SCRAMBLED_SOBOL64}) {
    curandGenerator_t generator = nullptr;
    OK(curandCreateGenerator(&generator, type));
    const Array floats = std::vector<float>(n);
    const Array doubles = std::vector<double>(n);
    const Array counts = std::vector<unsigned>(n);
    const auto expect = [&](const auto& array, double mean, double variance) {
      const auto found = mean_and_variance(array.read());
      EXPECT_NEAR(found.first, mean, 5 * std::sqrt(variance / n)) << type;
      EXPECT_NEAR(found.second, variance, 0.05 * variance) << type;
    };
    OK(curandGenerateUniform(generator, floats, n) | curandGenerateUniformDouble(generator, doubles, n));
    expect(floats, 0.5, 1.0 / 12);
    expect(doubles, 0.5, 1.0 / 12);
    OK(curandGenerateNormal(generator, floats, n, 3, 2) |
       curandGenerateLogNormalDouble(generator, doubles, n, 0, 0.25));
    expect(floats, 3, 4);
    expect(doubles, std::exp(1.0 / 32), std::exp(1.0 / 8) - std::exp(1.0 / 16));
    if (type < CURAND_RNG_QUASI_DEFAULT) {
      OK(curandGeneratePoisson(generator, counts, n, 40));
      expect(counts, 40, 40);
    }
    if (type == CURAND_RNG_PSEUDO_XORWOW)
      EXPECT_EQ(curandGenerateNormal(generator, floats, 3, 0, 1), CURAND_STATUS_LENGTH_NOT_MULTIPLE);
    OK(curandDestroyGenerator(generator));
  }
}

/// The words are those of NVIDIA's host generators in CUDA 13.0, with the seed 5 or in 3000 dimensions, and the offset
/// 4099.
TEST(Generators, GiveNvidiasSequences) {
  struct Recorded {
    curandRngType_t type;
    unsigned first, last;
  };
  for (const auto [type, first, last] : {Recorded{CURAND_RNG_PSEUDO_XORWOW, 0xed5e1e65, 0x7f0e6522},
                                         {CURAND_RNG_PSEUDO_PHILOX4_32_10, 0x18c1a6f7, 0xa0027f4a},
                                         {CURAND_RNG_QUASI_SOBOL32, 0x40180000, 0xa1980000}}) {
    curandGenerator_t generator = nullptr;
    std::vector<unsigned> words(300'000);
    OK(curandCreateGeneratorHost(&generator, type));
    OK(type == CURAND_RNG_QUASI_SOBOL32 ? curandSetQuasiRandomGeneratorDimensions(generator, 3000)
                                        : curandSetPseudoRandomGeneratorSeed(generator, 5));
    OK(curandSetGeneratorOffset(generator, 4099));
    OK(curandGenerate(generator, words.data(), words.size()));
    EXPECT_EQ(words.front(), first) << type;
    EXPECT_EQ(words.back(), last) << type;
    OK(curandDestroyGenerator(generator));
    if (type != CURAND_RNG_QUASI_SOBOL32) continue;
    curandDirectionVectors32_t* directions = nullptr;
    curandStateSobol32 state;
    OK(curandGetDirectionVectors32(&directions, CURAND_DIRECTION_VECTORS_32_JOEKUO6));
    curand_init(directions[2999], 4099 + 98, &state);
    curand(&state);
    EXPECT_EQ(curand(&state), last);
  }
}

}  // namespace
}  // namespace heddle::test
