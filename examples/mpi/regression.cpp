// Fits a logistic regression whose rows are spread over the ranks. Each rank makes its part of the gradient and of
// XᵀWX, and only those are sent, so the traffic does not grow with the rows.
//
//   heddlecc -ccbin mpicxx -O2 -std=c++20 examples/mpi/regression.cpp -o regression
//   mpirun -n 2 ./regression [ROWS]
#include <mpi.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <heddle/linalg.hpp>
#include <numeric>
#include <random>
#include <vector>

namespace la = heddle::linalg;

namespace {

constexpr la::Index kColumns = 32;
constexpr double kPenalty = 1;

double logistic(double eta) { return 1 / (1 + std::exp(-eta)); }
double true_coefficient(la::Index j) { return std::cos(j); }

struct Rows {
  std::vector<double> design, y;
};

/// A row depends only on its number, so the data are the same however many ranks share them.
Rows make_rows(la::Index first, la::Index count) {
  constexpr la::Index kRowsPerSeed = 1024;
  Rows rows;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): it is seeded below.
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> row(kColumns), truth(kColumns);
  for (la::Index j = 0; j < kColumns; ++j) truth[j] = true_coefficient(j);
  for (la::Index i = first - first % kRowsPerSeed; i < first + count; ++i) {
    if (i % kRowsPerSeed == 0) random.seed(i);
    for (double& element : row) element = uniform(random);
    const double chance = logistic(std::inner_product(row.begin(), row.end(), truth.begin(), 0.0));
    const bool outcome = (uniform(random) + 1) / 2 < chance;
    if (i < first) continue;
    rows.design.insert(rows.design.end(), row.begin(), row.end());
    rows.y.push_back(outcome);
  }
  return rows;
}

void sum_over_ranks(std::vector<double>& values) {
  MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/// Newton's method. Every rank gets the coefficients.
std::vector<double> fit(const Rows& rows) {
  const la::Index n = std::ssize(rows.y);
  const la::Resident x(la::row_major(rows.design.data(), n, kColumns));
  std::vector<double> beta(kColumns), step(kColumns), hessian(kColumns * kColumns), eta(n), w(n), residual(n);
  const la::MatrixView<double> h = la::row_major(hessian.data(), kColumns, kColumns);
  for (int iteration = 0; iteration < 25; ++iteration) {
    la::multiply(x, la::column(beta), la::column(eta)).value();
    for (la::Index i = 0; i < n; ++i) {
      const double mean = logistic(eta[i]);
      w[i] = mean * (1 - mean);
      residual[i] = rows.y[i] - mean;
    }
    la::multiply(x.transposed(), la::column(residual), la::column(step)).value();
    la::weighted_gram(x, la::column(w), h).value();
    sum_over_ranks(step);
    sum_over_ranks(hessian);
    for (la::Index j = 0; j < kColumns; ++j) {
      h(j, j) += kPenalty;
      step[j] -= kPenalty * beta[j];
    }
    la::solve_positive_definite(h, la::column(step), la::column(step)).value();
    // Unlike machines may round differently, and all must agree on when to stop.
    MPI_Bcast(step.data(), kColumns, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    std::ranges::transform(beta, step, beta.begin(), std::plus());
    if (std::ranges::all_of(step, [](double change) { return std::abs(change) < 1e-8; })) return beta;
  }
  throw std::runtime_error("the fit does not converge");
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0, ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const la::Index n = argc > 1 ? std::max(std::strtol(argv[1], nullptr, 10), 1L) : 1'000'000;
  const la::Index first = n * rank / ranks;

  double error = 0;
  try {
    const std::vector<double> beta = fit(make_rows(first, n * (rank + 1) / ranks - first));
    for (la::Index j = 0; j < kColumns; ++j) error = std::max(error, std::abs(beta[j] - true_coefficient(j)));
  } catch (const std::exception& exception) {
    // The others are waiting for this rank, so it must end them too.
    std::fprintf(stderr, "rank %d: %s\n", rank, exception.what());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  }
  if (rank == 0) std::printf("%td rows: every coefficient is within %.6f of the truth\n", n, error);
  MPI_Finalize();
  // That is about five standard errors.
  return error < 25 / std::sqrt(n) ? EXIT_SUCCESS : EXIT_FAILURE;
}
