// A matrix product on the host, in double precision, to check results against.
#pragma once

#include <cstddef>
#include <vector>

namespace bench {

// A * B in row-major order, where A has `depth` columns and B has `depth` rows.
inline std::vector<double> matrix_product(const std::vector<float>& a, const std::vector<float>& b, size_t depth) {
  const size_t rows = a.size() / depth, cols = b.size() / depth;
  std::vector<double> product(rows * cols);
  for (size_t i = 0; i < rows; ++i)
    for (size_t k = 0; k < depth; ++k)
      for (size_t j = 0; j < cols; ++j) product[i * cols + j] += double(a[i * depth + k]) * b[k * cols + j];
  return product;
}

}  // namespace bench
