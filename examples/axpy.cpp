// y += a * x, for floats and halves.
#include <poplar/Vertex.hpp>
using namespace poplar;

template <class T> class Axpy : public Vertex {
public:
  Input<Vector<T>> x;
  InOut<Vector<T, VectorLayout::ONE_PTR>> y;
  T a;

  void compute() {
    for (unsigned i = 0; i != x.size(); ++i) y[i] += a * x[i];
  }
};

template class Axpy<float>;
template class Axpy<half>;
