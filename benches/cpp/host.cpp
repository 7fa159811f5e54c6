// For each kernel, prints its name, the sum of `y` after one run, and the least seconds that a run takes.
#include "kernels.h"
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <vector>

void measure(const char *name, void (*volatile kernel)(const float *, float *, unsigned)) {
  using Clock = std::chrono::steady_clock;
  std::vector<float> x(ELEMENTS), y(ELEMENTS);
  for (unsigned i = 0; i != ELEMENTS; ++i) x[i] = i % 13;
  kernel(x.data(), y.data(), ELEMENTS);
  double sum = std::accumulate(y.begin(), y.end(), 0.0), best = 1;
  for (int run = 0; run != 5000; ++run) {
    auto start = Clock::now();
    kernel(x.data(), y.data(), ELEMENTS);
    best = std::min(best, std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::printf("%s %f %g\n", name, sum, best);
}

#define MEASURE(kernel) measure(#kernel, kernel);
int main() { KERNELS(MEASURE) }
