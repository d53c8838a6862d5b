// Fits a logistic regression with a ridge penalty by iteratively reweighted least squares, and says where each step
// ran.
//
//   heddle run examples/cpp/logistic_regression.cpp -std=c++20 [-- ROWS]
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <heddle/linalg.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace la = heddle::linalg;

/// Runs one step, which returns a Result, and prints where it ran.
template <class Step>
auto report(const char* name, Step step) {
  const auto start = std::chrono::steady_clock::now();
  auto outcome = step().value();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::printf("  %-9s %7.2f ms  %s\n", name, time.count(), outcome.explain().c_str());
  return outcome;
}

double logistic(double eta) { return 1 / (1 + std::exp(-eta)); }

int main(int argc, char** argv) try {
  const la::Index n = argc > 1 ? std::max(std::strtol(argv[1], nullptr, 10), 1L) : 1'000'000, p = 32;
  const double penalty = 1;

  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed): each run has the same data.
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> design(n * p), truth(p), y(n);
  for (double& element : design) element = uniform(random);
  for (double& element : truth) element = uniform(random);
  for (la::Index i = 0; i < n; ++i)
    y[i] = std::bernoulli_distribution(logistic(std::inner_product(truth.begin(), truth.end(), &design[i * p], 0.0)))(
        random);

  // X is the same in every iteration, so a GPU need copy it only once.
  const la::Resident x(la::row_major(design.data(), n, p));
  std::vector<double> beta(p), eta(n), w(n), residual(n), step(p), hessian(p * p);
  const la::MatrixView<double> h = la::row_major(hessian.data(), p, p);

  double change = 1, log_determinant = 0;
  for (int iteration = 1; change > 1e-8; ++iteration) {
    if (iteration > 25) throw std::runtime_error("the fit does not converge");
    std::printf("iteration %d\n", iteration);
    report("X beta", [&] { return la::multiply(x, la::column(beta), la::column(eta)); });
    for (la::Index i = 0; i < n; ++i) {
      const double mean = logistic(eta[i]);
      w[i] = mean * (1 - mean);
      residual[i] = y[i] - mean;
    }
    report("gradient", [&] { return la::multiply(x.transposed(), la::column(residual), la::column(step)); });
    report("XtWX", [&] { return la::weighted_gram(x, la::column(w), h); });
    for (la::Index j = 0; j < p; ++j) {
      h(j, j) += penalty;
      step[j] -= penalty * beta[j];
    }
    log_determinant = report("solve", [&] {
                        return la::solve_positive_definite(h, la::column(step), la::column(step));
                      }).log_determinant;
    change = 0;
    for (la::Index j = 0; j < p; ++j) {
      beta[j] += step[j];
      change = std::max(change, std::abs(step[j]));
    }
  }

  std::printf("diagnostics\n");
  std::vector<double> leverages(n);
  report("Cholesky", [&] { return la::cholesky(h, h); });
  report("leverage", [&] { return la::leverage(x, la::column(w), h, la::column(leverages)); });
  double error = 0;
  for (la::Index j = 0; j < p; ++j) error = std::max(error, std::abs(beta[j] - truth[j]));
  std::printf(
      "%td rows: every coefficient is within %.4f of the truth, with %.3f degrees of freedom; log det H is %.2f\n", n,
      error, std::reduce(leverages.begin(), leverages.end()), log_determinant);
  // That is about five standard errors.
  return error < 25 / std::sqrt(n) ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception& exception) {
  std::fprintf(stderr, "%s\n", exception.what());
  return EXIT_FAILURE;
}
