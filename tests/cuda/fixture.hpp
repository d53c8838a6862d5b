#pragma once

#include <gtest/gtest.h>

#include "support/cases.hpp"

#define EXPECT_OK(call) EXPECT_EQ(call, cudaSuccess) << heddleGetLastErrorMessage()
#define ASSERT_OK(call) ASSERT_EQ(call, cudaSuccess) << heddleGetLastErrorMessage()

namespace heddle::test {

/// Device 0, just reset, with a blocking stream.
class FreshDevice : public testing::Test {
 protected:
  FreshDevice() {
    cudaSetDevice(0);
    cudaDeviceReset();
    cudaGetLastError();
    cudaStreamCreate(&stream);
  }

  cudaStream_t stream = nullptr;
};

}  // namespace heddle::test
