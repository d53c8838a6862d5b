// Matrices for tests, and plain arithmetic on them in long double.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "heddle/matrix_view.hpp"

namespace heddle::test {

using linalg::Index;
using linalg::MatrixView;

struct Exact {
  Exact(Index rows, Index cols, const std::function<long double(Index, Index)>& element) : rows(rows), cols(cols) {
    elements.reserve(rows * cols);
    for (Index i = 0; i < rows; ++i)
      for (Index j = 0; j < cols; ++j) elements.push_back(element(i, j));
  }
  template <class T>
  Exact(const MatrixView<T>& view) : Exact(view.rows, view.cols, [&](Index i, Index j) { return view(i, j); }) {}

  long double& operator()(Index i, Index j = 0) { return elements[i * cols + j]; }
  long double operator()(Index i, Index j = 0) const { return elements[i * cols + j]; }
  Exact t() const {
    return {cols, rows, [&](Index i, Index j) { return (*this)(j, i); }};
  }
  /// With its rows times `w`.
  Exact weighted(const Exact& w) const {
    return {rows, cols, [&](Index i, Index j) { return w(i) * (*this)(i, j); }};
  }
  /// With the other triangle set to 0.
  Exact triangle(bool lower) const {
    return {rows, cols, [&](Index i, Index j) { return (lower ? i >= j : i <= j) ? (*this)(i, j) : 0; }};
  }

  Index rows, cols;
  std::vector<long double> elements;
};

inline Exact operator*(const Exact& a, const Exact& b) {
  return {a.rows, b.cols, [&](Index i, Index j) {
            const long double *left = a.elements.data() + i * a.cols, *right = b.elements.data();
            long double sum = 0;
            for (Index l = 0; l < a.cols; ++l) sum += left[l] * right[l * b.cols + j];
            return sum;
          }};
}

inline Exact operator*(long double factor, const Exact& a) {
  return {a.rows, a.cols, [&](Index i, Index j) { return factor * a(i, j); }};
}

inline Exact operator+(const Exact& a, const Exact& b) {
  return {a.rows, a.cols, [&](Index i, Index j) { return a(i, j) + b(i, j); }};
}

inline Exact identity(Index n) {
  return {n, n, [](Index i, Index j) { return i == j; }};
}

/// Each element must be within `roundings` of T's, of the largest that is wanted or else of 1. NaN matches only NaN.
template <class T>
testing::AssertionResult is_close(const Exact& got, const Exact& wanted, double roundings) {
  long double scale = 1;
  for (const long double element : wanted.elements) scale = std::fmax(scale, std::abs(element));
  const long double tolerance = roundings * std::numeric_limits<T>::epsilon() * scale;
  if (got.rows != wanted.rows || got.cols != wanted.cols) return testing::AssertionFailure() << "the shapes differ";
  for (Index i = 0; i < got.rows; ++i) {
    for (Index j = 0; j < got.cols; ++j) {
      if (std::isnan(wanted(i, j)) ? std::isnan(got(i, j)) : std::abs(got(i, j) - wanted(i, j)) <= tolerance) continue;
      return testing::AssertionFailure() << "element (" << i << ", " << j << ") of " << got.rows << " x " << got.cols
                                         << " is " << got(i, j) << ", and not " << wanted(i, j) << " within "
                                         << tolerance;
    }
  }
  return testing::AssertionSuccess();
}

class Random {
 public:
  Index below(Index limit) { return static_cast<Index>(engine_() % limit); }
  /// From -1 to 1. A float holds it exactly.
  long double number() { return static_cast<long double>(below(1 << 21) - (1 << 20)) / (1 << 20); }
  Exact matrix(Index rows, Index cols) {
    return {rows, cols, [&](Index, Index) { return number(); }};
  }
  /// Symmetric, with eigenvalues that fall evenly on a logarithmic scale from 1 to 1 / `condition`.
  Exact positive_definite(Index n, long double condition = 10) {
    Exact a(n, n, [&](Index i, Index j) { return i == j ? eigenvalue(n, condition, i) : 0; });
    for (int reflection = 0; reflection < 2 && n != 0; ++reflection) {
      const Exact v = matrix(n, 1);
      const long double factor = -2 / (v.t() * v)(0);
      for (int side = 0; side < 2; ++side) a = (a + factor * v * (v.t() * a)).t();
    }
    return a;
  }
  static long double eigenvalue(Index n, long double condition, Index i) {
    return std::pow(condition, -static_cast<long double>(i) / std::max<Index>(n - 1, 1));
  }

 private:
  std::mt19937 engine_{7};  // NOLINT(bugprone-random-generator-seed): a failure must repeat.
};

}  // namespace heddle::test
