#include <cubesim/cubesim.h>

#include <iostream>

int main() {
  const cubesim::Result result = cubesim::matmul({{{"a", "256x512"}, {"b", "512x128"}, {"dtype", "bf16"}}});
  std::cout << result.text;
  return result.ok ? 0 : 1;
}
