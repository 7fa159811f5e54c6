// The bits of a vertex's fields. The emulator reads a field's type from the base class that it has here.
#pragma once

#include <poplar/QuarterFloat.hpp>
#include <type_traits>

namespace ipujit {
enum Direction { INPUT, OUTPUT, IN_OUT };
enum Encoding { SINGLE, SPAN, SHORT_SPAN, ONE_PTR, SCALED_PTR32, SCALED_PTR64, SCALED_PTR128, DELTAN, DELTANELEMENTS };

constexpr unsigned MEMORY_BASE = 0x4c000;
constexpr unsigned ADDRESS_MASK = 0xfffff;

template <Encoding> struct Pointer {
  unsigned __address;
  IPUJIT_INLINE unsigned __start() const { return __address; }
};
template <> struct Pointer<SPAN> {
  unsigned __address, __count;
  IPUJIT_INLINE unsigned __start() const { return __address; }
  IPUJIT_INLINE unsigned __size() const { return __count; }
};
template <> struct Pointer<SHORT_SPAN> {
  unsigned __packed;
  IPUJIT_INLINE unsigned __start() const { return __packed & ADDRESS_MASK; }
  IPUJIT_INLINE unsigned __size() const { return __packed >> 20; }
};
template <unsigned base, unsigned scale> struct ScaledPointer {
  unsigned short __scaled;
  IPUJIT_INLINE unsigned __start() const { return base + __scaled * scale; }
};
template <> struct Pointer<SCALED_PTR32> : ScaledPointer<MEMORY_BASE, 4> {};
template <> struct Pointer<SCALED_PTR64> : ScaledPointer<0, 8> {};
template <> struct Pointer<SCALED_PTR128> : ScaledPointer<0, 16> {};

// Consecutive elements. Those encodings that hold no count have no `size` and no `end`.
template <class T, Encoding encoding> struct Sequence : Pointer<encoding> {
  using value_type = std::remove_const_t<T>;
  using size_type = unsigned;
  using reference = T &;
  using const_reference = const T &;
  using iterator = T *;
  using const_iterator = const T *;

  IPUJIT_INLINE T *data() const { return reinterpret_cast<T *>(this->__start()); }
  IPUJIT_INLINE T *begin() const { return data(); }
  IPUJIT_INLINE T *end() const { return data() + size(); }
  IPUJIT_INLINE T &operator[](unsigned index) const { return data()[index]; }
  IPUJIT_INLINE T &front() const { return *data(); }
  IPUJIT_INLINE T &back() const { return end()[-1]; }
  IPUJIT_INLINE unsigned size() const { return this->__size(); }
  IPUJIT_INLINE bool empty() const { return size() == 0; }
};

// Some older sources cast the address of an input's element to a pointer that is not const.
#ifdef IPUJIT_MUTABLE_INPUTS
template <class T, Direction> using Element = T;
#else
template <class T, Direction direction> using Element = std::conditional_t<direction == INPUT, const T, T>;
#endif

template <class T, Direction direction, Encoding encoding, unsigned align, bool interleaved>
struct Edge : Sequence<Element<T, direction>, encoding> {
  IPUJIT_INLINE const Edge *operator->() const { return this; }
};

template <class T, Direction direction, unsigned align, bool interleaved>
struct Edge<T, direction, SINGLE, align, interleaved> : Pointer<SINGLE> {
  using Referent = Element<T, direction>;
  // `a = b` would move the pointer and change no tensor. `*a = *b` copies the value.
  Edge &operator=(const Edge &) = delete;
  IPUJIT_INLINE Referent *operator->() const { return reinterpret_cast<Referent *>(__start()); }
  IPUJIT_INLINE Referent &operator*() const { return *operator->(); }
  IPUJIT_INLINE operator Referent &() const { return **this; }
};

// Numbers, or edges, that belong to the vertex.
template <class Item, Encoding encoding, unsigned align, bool interleaved> struct Table : Sequence<Item, encoding> {};

template <Encoding> struct ListPointer;
template <> struct ListPointer<DELTANELEMENTS> {
  unsigned __base, __table;
  IPUJIT_INLINE unsigned size() const { return (__base >> 24) << 8 | __table >> 24; }
  IPUJIT_INLINE Pointer<SPAN> __row(unsigned index, unsigned align) const {
    unsigned entry = reinterpret_cast<const unsigned *>(__table & 0xffffff)[index], bits = 21 - __builtin_ctz(align);
    return {(__base & 0xffffff) + (entry & ((1u << bits) - 1)) * align, entry >> bits};
  }
};
template <> struct ListPointer<DELTAN> {
  unsigned __base;
  Pointer<SCALED_PTR32> __table;
  IPUJIT_INLINE unsigned size() const { return __base >> 20; }
  IPUJIT_INLINE Pointer<SPAN> __row(unsigned index, unsigned) const {
    unsigned entry = reinterpret_cast<const unsigned *>(__table.__start())[index];
    return {(__base & ADDRESS_MASK) + (entry & 0x3ffff), entry >> 18};
  }
};

template <class T, Direction direction, Encoding encoding, unsigned align, bool interleaved>
struct List : ListPointer<encoding> {
  using value_type = Sequence<Element<T, direction>, SPAN>;
  struct iterator {
    const List *list;
    unsigned index;
    IPUJIT_INLINE value_type operator*() const { return (*list)[index]; }
    IPUJIT_INLINE iterator operator+(int step) const { return {list, index + step}; }
    IPUJIT_INLINE iterator &operator+=(int step) { return *this = *this + step; }
    IPUJIT_INLINE iterator &operator++() { return *this += 1; }
    IPUJIT_INLINE iterator operator++(int) { return {list, index++}; }
    IPUJIT_INLINE bool operator==(iterator other) const { return index == other.index; }
    IPUJIT_INLINE bool operator!=(iterator other) const { return index != other.index; }
  };

  IPUJIT_INLINE value_type operator[](unsigned index) const { return {this->__row(index, align)}; }
  IPUJIT_INLINE iterator begin() const { return {this, 0}; }
  IPUJIT_INLINE iterator end() const { return {this, this->size()}; }
};

// A field of quarters is followed by a pointer to their format and scale.
template <class Field> struct WithMetadata : Field {
  Pointer<SINGLE> __metadata;
  IPUJIT_INLINE poplar::MetadataType *getMetadata() const {
    return reinterpret_cast<poplar::MetadataType *>(__metadata.__start());
  }
};
template <class T, class Field>
using Described = std::conditional_t<std::is_same<T, quarter>::value, WithMetadata<Field>, Field>;
} // namespace ipujit
