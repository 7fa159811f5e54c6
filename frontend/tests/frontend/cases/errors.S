//// a misspelt mnemonic
setiz $m0, 1 //! unknown instruction or macro `setiz` | did you mean `setzi`?

//// a misspelt macro
.macro load_pair
.endm
load_pari //! did you mean `load_pair`?

//// a misspelt directive
.glbl f //! unknown directive `.glbl` | did you mean `.globl`?

//// a misspelt local label
.Lloop: bri .Lloops //! `.Lloops` is not defined | did you mean `.Lloop`?

//// a misspelt constant is not taken for an address
#define STRIDE 4
add $m0, $m0, STRIED //! `STRIED` is not defined | did you mean `STRIDE`?

//// a misspelt constant in arithmetic
.set COUNT, 4
setzi $m0, CONUT * 2 //! `CONUT` is not defined | did you mean `COUNT`?

//// a misspelt register alias
#define count m1
setzi $m0, $conut //! `$conut` is not a register | did you mean `count`?

//// a macro from a header that was not included
DEF_STACK_USAGE 0 f //! `#include "poplar/StackSizeDefs.hpp"`

//// a constant from a header that was not included
add $m0, $m0, CTXT_WORKERS //! `#include "arch/gc_tile_defines.h"`

//// a constant of the other architecture
#include "arch/gc_tile_defines.h"
.supervisor
put CSR_S_FP_INFMT__INDEX, $m0 //! on `ipu21` only

//// an error in a macro shows each invocation and the expansion
.macro inner op
  \op $m0, 1 //! `sitzi` | inner \op | outer sitzi | in this macro invocation | expands to `sitzi $m0, 1`
.endm
.macro outer op
  inner \op
.endm
outer sitzi

//// an error from a define shows the definition
#define LOAD sitzi
LOAD $m0, 1 //! #define LOAD sitzi | from this definition

//// lines are counted through comments and continuations
/* one
   two */ nop
#define LONG 1 + \
   2
/* three
 */ nonsense //! `nonsense`

//// a character that only looks like a minus
add $m0, $m0, –1 //! U+2013

//// an unknown parameter
.macro m count
setzi $m0, \cuont //! no parameter
.endm
m 1

//// an operand out of range
shl $m0, $m0, 5000 //! 5000

//// a supervisor instruction in worker code
runall $m0, $m1, 0 //! supervisor

//// a constant that is known too late
ldconst $m0, LATER //! `LATER` has no value here
.set LATER, 1

//// a label defined twice
again: nop
again: nop //! `again` is defined twice | first defined here

//// a label defined twice by a macro
.macro m
again: //! numeric label
.endm
m
m

//// a label cannot become a variable
fixed:
.set fixed, 1 //! `fixed` is defined twice

//// equiv does not redefine
.equiv once, 1
.equiv once, 1 //! `once` is defined twice

//// no earlier numeric label
bri 1b //! `1b` has no label `1:` before it

//// no later numeric label
1: bri 1f //! `1f` is not defined

//// a circular definition
.set a, b
.set b, a
.int a //! is defined through itself

//// arithmetic that cannot be linked
here: .int here * 2 //! cannot be linked

//// a difference across sections
here: .int there - here //! cannot be linked
.data
there:

//// an address as a condition
here: .byte 0
.if here //! `here` is an address
.endif

//// division by zero
.byte 1 / (2 - 2) //! divides by zero

//// an unfinished expression
.byte (1 + //! expected a value

//// two values in a row
.byte 1 2 //! expected an operator, found `2`

//// an octal nine
.byte 09 //! leading zero

//// too many digits
.quad 0x10000000000000000 //! does not fit in 64 bits

//// data out of range
.byte 256 //! 256 does not fit in 8 bits

//// an address out of range
here: .short here //! does not fit in 16 bits

//// an unclosed string
.ascii "open\" //! expected a string

//// an unknown escape
.ascii "\q" //! expected an escape

//// an odd alignment
.align 12 //! not a power of two

//// a negative size
.zero -1 //! must not be negative

//// moving backward
.zero 8
.org 4 //! does not lie ahead

//// an instruction among data
.data
nop //! not a code section

//// an instruction after odd data
.byte 1
nop //! 4-byte boundary

//// an empty section stack
.popsection //! follows no `.pushsection`

//// a bundle of one
{ nop //! two instructions, not 1
}

//// a bundle of three
{ nop; fnop; fnop } //! two instructions, not 3

//// a bundle in the wrong order
{ fnop; nop } //! `.allow_optimizations`

//// a bundle with two main instructions
{ nop; nop } //! second

//// a bundle that writes a register twice
{ ld32 $a0, $m0, $mzero, 0; f32add $a0, $a1, $a2 } //! $a0

//// ldconst in a bundle
{ ldconst $m0, 1; fnop } //! `ldconst` cannot stand within a bundle

//// data in a bundle
{ nop
.int 0 //! data cannot stand within a bundle | the bundle begins here
}

//// a forgotten closing brace
{ nop; fnop
{ nop; fnop } //! another `{`

//// a bundle left open
{ nop; fnop //! never closed

//// a stray closing brace
nop } //! closes no bundle

//// a misaligned rpt body
.align 8
rpt 2, 0 //! not on an 8-byte boundary
{ nop; fnop }

//// a rpt in a section that may be misaligned
{ rpt 2, 0; fnop } //! 8-byte aligned | `.align 8`
{ nop; fnop }

//// a lone instruction in a rpt body
.align 8
{ rpt 2, 1; fnop }
{ nop; fnop }
nop //! holds only bundles | in the body of this `rpt`

//// a branch in a rpt body
.align 8
{ rpt 2, 0; fnop }
1: { bri 1b; fnop } //! `bri` | in the body of this `rpt`

//// a rpt body that is not there
.align 8
{ rpt 2, 1; fnop } //! runs past the end
{ nop; fnop }

//// an unclosed conditional
.if 1 //! has no `.endif`
nop

//// a second else
.if 1
.else
.else //! follows the last arm
.endif

//// a stray endif
.endif //! no open conditional

//// an unclosed macro
.macro m //! this `.macro` has no `.endm`
nop

//// an unclosed repetition
.rept 2 //! has no `.endr`

//// a macro defined twice
.macro m
.endm
.macro m //! `m` is defined twice
.endm

//// too many arguments
.macro m a
.endm
m 1 2 //! `m` takes 1 | the macro is defined here

//// a required argument
.macro m a:req
.endm
m //! needs a value for `a`

//// a misspelt keyword
.macro m count
.endm
m conut=1 //! did you mean `count`?

//// a step suffix in an argument
.macro m a
.endm
m $m1+= //! put the argument in quotes

//// the source's own errors
.error "no such type" //! no such type

//// the source's own errors, in the preprocessor
#error no such type //! no such type

//// a missing header
#include "poplar/TileConstants.h" //! cannot find | did you mean `poplar/TileConstants.hpp`?

//// an unclosed comment
nop
/* open //! never closed
nop

//// an unclosed preprocessor conditional
#ifdef __IPU__ //! has no `#endif`

//// a malformed condition
#if 1 + //! the condition ends where it needs a value
#endif

//// a condition that divides by zero
#if 1 / 0 //! divides by zero
#endif

//// the wrong number of arguments
#define F(a, b) a
F(1) //! `F` takes 2, not 1

//// unclosed arguments
#define F(a) a
F(1 //! no closing `)`
nop

//// a paste at the edge
#define F(a) a ## //! cannot begin or end

//// a repeated parameter
#define F(a, a) //! named twice

//// a register without its sigil
add m0, m1, 1 //! did you mean `$m0`?

//// a register without its sigil, where a constant could stand
add $m0, $m1, m2 //! did you mean `$m2`?

//// one register for a pair
ld64 $a3, $m0, $mzero, 0 //! needs a pair here, such as `$a2:3`

//// a constant moved
mov $m0, 5 //! `setzi` | `ldconst`
