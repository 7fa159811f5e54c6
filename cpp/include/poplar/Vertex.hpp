// ipujit's stand-in for Poplar's vertex classes and field types.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ipujit/fields.h>
#include <poplar/HalfFloat.hpp>
#include <poplar/VectorLayout.hpp>
#include <utility>

#define WORKER_ALIGN

namespace poplar {
class Vertex {};
class SupervisorVertex {};
class MultiVertex {
public:
  static constexpr unsigned numWorkers() { return 6; }
};
template <bool isSupervisor> using SupervisorVertexIf = std::conditional_t<isSupervisor, SupervisorVertex, Vertex>;

template <class T, VectorLayout layout = VectorLayout::SPAN, unsigned align = 1, bool interleaved = false> class Vector;
template <class T, VectorListLayout layout, unsigned align = 1, bool interleaved = false> class VectorList;
template <class T, unsigned align = 1, bool interleaved = false> class Input;
template <class T, unsigned align = 1, bool interleaved = false> class Output;
template <class T, unsigned align = 1, bool interleaved = false> class InOut;
} // namespace poplar

namespace ipujit {
// PopLibs' assembly reads a `COMPACT_PTR` as a plain pointer on Mk2, even when it is aligned to 16 bytes.
constexpr Encoding encodingOf(poplar::VectorLayout layout) {
  constexpr Encoding all[] = {SPAN, SHORT_SPAN, ONE_PTR, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128, ONE_PTR};
  return all[int(layout)];
}
constexpr Encoding encodingOf(poplar::VectorListLayout layout) {
  return layout == poplar::VectorListLayout::DELTAN ? DELTAN : DELTANELEMENTS;
}
template <class T> constexpr unsigned atLeast(unsigned align) { return align > alignof(T) ? align : alignof(T); }

// What `Input<T>` and its kin are made of.
template <class T, Direction direction, unsigned align, bool interleaved> struct EdgeTo {
  using Leaf = T;
  using Bare = Edge<T, direction, SINGLE, atLeast<T>(align), interleaved>;
};
template <class T, poplar::VectorLayout layout, unsigned align, bool interleaved, Direction direction>
struct EdgeTo<poplar::Vector<T, layout, align, interleaved>, direction, 1, false> {
  using Leaf = T;
  using Bare = Edge<T, direction, encodingOf(layout), atLeast<T>(align), interleaved>;
};
template <class T, poplar::VectorListLayout layout, unsigned align, bool interleaved, Direction direction>
struct EdgeTo<poplar::VectorList<T, layout, align, interleaved>, direction, 1, false> {
  using Leaf = T;
  using Bare = List<T, direction, encodingOf(layout), atLeast<T>(align), interleaved>;
};
template <class To> using FieldOf = Described<typename To::Leaf, typename To::Bare>;

// What a `Vector<T>` holds. Rows of quarters share the one metadata pointer of the whole field.
template <class T, class = void> struct ItemOf {
  using Leaf = void;
  using Type = T;
};
template <class T> struct ItemOf<T, std::void_t<typename T::__To>> {
  using Leaf = typename T::__To::Leaf;
  using Type = std::conditional_t<std::is_same<Leaf, quarter>::value, typename T::__To::Bare, T>;
};
template <class Item, poplar::VectorLayout layout, unsigned align, bool interleaved>
using TableOf = Described<typename Item::Leaf, Table<typename Item::Type, encodingOf(layout),
                                                     atLeast<typename Item::Type>(align), interleaved>>;

// Runs one worker's part of a vertex. `compute` returns a bool or nothing, and is called directly even if it is virtual.
template <class V> bool run(unsigned state, unsigned worker) {
  V &vertex = *reinterpret_cast<V *>(state);
  auto compute = [&] {
    if constexpr (std::is_base_of<poplar::MultiVertex, V>::value) return vertex.V::compute(worker);
    else return vertex.V::compute();
  };
  if constexpr (std::is_void<decltype(compute())>::value) return compute(), true;
  else return compute();
}
} // namespace ipujit

namespace poplar {
template <class T, VectorLayout layout, unsigned align, bool interleaved>
class Vector : public ipujit::TableOf<ipujit::ItemOf<T>, layout, align, interleaved> {};

template <class T, unsigned align, bool interleaved>
class Input : public ipujit::FieldOf<ipujit::EdgeTo<T, ipujit::INPUT, align, interleaved>> {
public:
  using __To = ipujit::EdgeTo<T, ipujit::INPUT, align, interleaved>;
};

template <class T, unsigned align, bool interleaved>
class Output : public ipujit::FieldOf<ipujit::EdgeTo<T, ipujit::OUTPUT, align, interleaved>> {
public:
  using __To = ipujit::EdgeTo<T, ipujit::OUTPUT, align, interleaved>;
  template <class U = T> IPUJIT_INLINE U &operator=(const typename __To::Leaf &value) const { return **this = value; }
};

template <class T, unsigned align, bool interleaved>
class InOut : public ipujit::FieldOf<ipujit::EdgeTo<T, ipujit::IN_OUT, align, interleaved>> {
public:
  using __To = ipujit::EdgeTo<T, ipujit::IN_OUT, align, interleaved>;
  template <class U = T> IPUJIT_INLINE U &operator=(const typename __To::Leaf &value) const { return **this = value; }
};
} // namespace poplar
