#include "kernels.h"
#include <poplar/Vertex.hpp>

#define VERTEX(kernel)                                                                                                 \
  struct kernel##_vertex : poplar::Vertex {                                                                            \
    poplar::Input<poplar::Vector<float>> x;                                                                            \
    poplar::InOut<poplar::Vector<float>> y;                                                                            \
    void compute() { kernel(x.data(), y.data(), x.size()); }                                                           \
  };
KERNELS(VERTEX)
