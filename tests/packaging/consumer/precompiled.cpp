#include <iostream>
#include <lanewise/lanewise.hpp>

#include "square_kernels.hpp"

int main() {
  const auto device = lanewise::Device::best();
  const auto x = device.upload({-3, 1, 2});
  device.run(device.load(square_kernels()), lanewise::threads(3), x);
  for (const int item : x.download()) std::cout << item << ' ';
}
