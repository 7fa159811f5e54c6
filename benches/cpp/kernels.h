// Streaming loops, compiled both as vertices and for the host. Each reads `x` and changes `y`.
#define KERNELS(each) each(axpy) each(clamp) each(stencil) each(dot)

inline void axpy(const float *x, float *y, unsigned n) {
  for (unsigned i = 0; i != n; ++i) y[i] += 0.5f * x[i];
}

inline void clamp(const float *x, float *y, unsigned n) {
  for (unsigned i = 0; i != n; ++i) y[i] = x[i] < 3 ? 3 : x[i] > 9 ? 9 : x[i];
}

inline void stencil(const float *x, float *y, unsigned n) {
  for (unsigned i = 1; i + 1 < n; ++i) y[i] = 0.25f * (x[i - 1] + x[i + 1]) + 0.5f * x[i];
}

inline void dot(const float *x, float *y, unsigned n) {
  float sum = 0;
  for (unsigned i = 0; i != n; ++i) sum += x[i] * x[i];
  *y = sum;
}
