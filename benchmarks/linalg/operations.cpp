// Heddle's operations on NumPy's arrays, for beside_peers.py.
#include <chrono>
#include <cstdio>
#include <functional>
#include <heddle/linalg.hpp>
#include <map>

namespace {

using namespace heddle::linalg;

/// An array of three dimensions, with its strides in elements.
struct Array {
  void* data;
  Index shape[3], strides[3];
};

template <class T>
std::function<void()> call_of(std::string_view name, const Array* arrays, Policy policy) {
  const auto all = [=](int i) {
    const auto& [data, shape, strides] = arrays[i];
    return BatchView<T>{{static_cast<T*>(data), shape[1], shape[2], strides[1], strides[2]}, shape[0], strides[0]};
  };
  const auto m = [=](int i) { return all(i).first; };
  const auto sparse = [=](Index cols) {
    const auto indices = [&](int i) { return std::span(static_cast<const int*>(arrays[i].data), m(i).rows); };
    return CsrView<T>{m(0).rows - 1, cols, indices(0), indices(1), {m(2).data, static_cast<std::size_t>(m(2).rows)}};
  };
  std::map<std::string_view, std::function<void()>> calls = {
      {"product", [=] { multiply(m(0), m(1), m(2), policy).value(); }},
      {"batched_product", [=] { multiply(all(0), all(1), all(2), policy).value(); }},
      {"gram", [=] { weighted_gram(m(0), m(1), m(2), policy).value(); }},
      {"cross", [=] { weighted_cross(m(0), m(1), m(2), m(3), policy).value(); }},
      {"hessian", [=] { block_hessian(m(0), m(1), m(2), m(3), m(4), m(5), policy).value(); }},
      {"leverage", [=] { leverage(m(0), m(1), m(2), m(3), policy).value(); }},
      {"cholesky", [=] { cholesky(m(0), m(1), policy).value(); }},
      {"batched_cholesky", [=] { cholesky(all(0), all(1), policy).value(); }},
      {"triangular", [=] { solve_triangular(m(0), Triangle::Lower, m(1), m(2), policy).value(); }},
      {"solve", [=] { solve_positive_definite(m(0), m(1), m(2), policy).value(); }},
      {"eigen", [=] { symmetric_eigen(m(0), m(2), m(1), policy).value(); }},
      {"sparse", [=] { multiply(sparse(m(3).rows), m(3), m(4), policy).value(); }},
      {"sparse_transposed", [=] { multiply(sparse(m(4).rows).transposed(), m(3), m(4), policy).value(); }},
  };
  if constexpr (std::same_as<T, double>)
    calls["refined_solve"] = [=] { solve_positive_definite_refined(m(0), m(1), m(2), policy).value(); };
  return calls.at(name);
}

}  // namespace

/// The seconds for each of `repeats` calls, or -1 after printing an error. `policy` is a Policy::Kind.
extern "C" [[gnu::visibility("default")]] double heddle_time(const char* name, const Array* arrays, int element_bytes,
                                                             int policy, int repeats) try {
  const Policy where{static_cast<Policy::Kind>(policy)};
  if (where.kind != Policy::Kind::Cpu) warm_up().value();
  const std::function<void()> call =
      (element_bytes == sizeof(double) ? call_of<double> : call_of<float>)(name, arrays, where);
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) call();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / repeats;
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return -1;
}
