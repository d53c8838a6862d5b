// Turns a formula that is known only at run time into a vectorised kernel.
//
//     heddle run examples/compile_at_run_time.cu -std=c++20 -- 'sqrt(x) + 1'
#include <heddle/compile.hpp>
#include <heddle/heddle.hpp>
#include <iostream>
#include <vector>

constexpr const char* kKernel = R"(
  template <class T>
  __global__ void apply(T* values, int size) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= size) return;
    const T x = values[i];
    values[i] = FORMULA;
  })";

int main(int argc, char** argv) try {
  const heddle::Source source{
      .text = kKernel, .defines = {{"FORMULA", argc > 1 ? argv[1] : "x * x"}}, .instantiate = {"apply<double>"}};
  const heddle::Kernel apply = heddle::compile(source).value().kernel("apply<double>").value();

  const heddle::Stream stream = heddle::Device::best().value().create_stream().value();
  const heddle::Buffer<double> values = stream.upload(std::vector<double>{1, 2, 3, 4}).value();
  stream.launch(apply, heddle::LaunchConfig::covering(values.size()), values, int(values.size())).value();
  for (const double value : stream.read(values).get().value()) std::cout << value << '\n';
} catch (const heddle::Exception& exception) {
  std::cerr << exception.what() << '\n';
  return 1;
}
