//// object-like macros expand again, and use the definition in force
#define A B
#define B 1
.byte A
#undef B
#define B 2
.byte A
//= 1 2

//// a macro does not expand within itself
.set x, 3
.set y, 10
#define x (y + 1)
#define y (x * 2)
.byte x, y
//= 7 22

//// a name spent inside an argument stays spent
.set z, 5
#define ID(a) a
#define z z + 1
.byte ID(ID(z))
//= 6

//// a function-like name without arguments is left alone
#define F(a) (a + 1)
#define G F
.set F, 9
.byte F, G(1), F (2), F(F(3))
//= 9 2 3 5

//// arguments group by parentheses, may be empty, and may span lines
#define FIRST(a, b) a
#define SUM(a, b) a + b
#define NONE() 4
.byte FIRST((1), (2, 3)), SUM(, 2), NONE()
.byte SUM(3,   // a comment
          4)
//= 1 2 4 7

//// pasting uses arguments as written, and the result expands
#define CAT(a, b) a ## b
#define EXPANDED(a, b) CAT(a, b)
#define N 2
#define VN 7
#define V2 8
#define THREE(a, b, c) a ## b ## c
.byte CAT(V, N), EXPANDED(V, N), CAT(, 3), CAT(4, ), THREE(1, , 5), CAT(0x, 1f)
//= 7 8 3 4 15 31

//// a paste that makes no single token just joins
#define NAME(type) size_ ## type##_bytes
.set size_half_bytes, 2
.macro size_of TYPE
.byte NAME(\TYPE\())
.endm
size_of half
//= 2

//// stringifying squeezes blanks and escapes quotes
#define TEXT(a) #a
.ascii TEXT( a   "b" )
//= 97 32 34 98 34

//// variadic macros
#define BYTES(...) .byte __VA_ARGS__
#define AFTER(first, rest...) .byte first, ## rest
BYTES(1, 2)
AFTER(3)
AFTER(4, 5, 6)
//= 1 2 3 4 5 6

//// a macro may hold several statements
#define PAIR(a) .byte a; \
                .byte a + 1
PAIR(1)
//= 1 2

//// names after a dot or backslash expand, and numbers hide their letters
#define DATA byte
#define ONE first
#define f 99
#define b 98
.macro emit ONE
.DATA \ONE
.endm
1: emit 5
.byte 1f - 1b, 0b11
1:
//= 5 3 3

//// strings and comments hide macros, and strings hide comments
#define a 1
.ascii "a//" /* a */ // a
.byte 2 /* over
two lines */ + a
//= 97 47 47 3

//// a hash that names no directive is a comment
# it's a comment
#
# 12 "elsewhere.S"
.byte 1 # and so is this; .byte 2
//= 1

//// conditions follow C
#if 1 + 2 << 3 == 24 && (2 | 1 + 1) == 2 && (3 > 2) == 1 && -7 / 2 == -3 && -8 >> 1 == -4
.byte 1
#endif
#if -1 < 0U || UNDEFINED || 0 && 1 / 0
.byte 2
#elif 0xFFFFFFFFU > 0 ? 'a' == 97 : 1 / 0
.byte 3
#else
.byte 4
#endif
//= 1 3

//// defined does not expand its operand
#define EMPTY
#if defined EMPTY && defined(EMPTY) && !defined OTHER
.byte 1
#endif
//= 1

//// skipped text is not obeyed, and only one arm is taken
#ifdef OTHER
#error not reached
#if (
#else
.byte 1
#endif
#elif 1
.byte 2
#elif 1 / 0
#endif
#ifndef OTHER
.byte 3
#endif
//= 2 3

//// the preprocessor's own values
.byte __LINE__, __COUNTER__, __COUNTER__, __ASSEMBLER__
//= 2 0 1 1

//// __VA_OPT__ follows what the further arguments expand to
#define NOTHING
#define LIST(first, ...) .byte first __VA_OPT__(, (9), __VA_ARGS__)
#define JOIN(a, ...) a ## __VA_OPT__(0)
LIST(1)
LIST(2, NOTHING)
LIST(3, 4, 5)
.byte JOIN(6), JOIN(6, x)
//= 1 2 3 9 4 5 6 60

//// __has_include
#define HEADER <poplar/TileConstants.hpp>
#if defined(__has_include) && __has_include("arch/gc_tile_defines.h") && __has_include(HEADER)
.byte 1
#endif
#if __has_include(<absent.h>)
.byte 2
#endif
//= 1
