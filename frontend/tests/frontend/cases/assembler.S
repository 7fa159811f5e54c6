//// operators bind as in LLVM, not as in C
.byte 1 + 2 << 3, 2 | 1 + 1, 6 & 3 ^ 1, 2 * 3 % 4, 10 - 3 - 2, 30 / 4, -7 / 2, 0 ! 0xf0 & 0xff
//= 17 4 3 2 5 7 253 15

//// a true comparison is minus one, but logical operators give one
.byte 1 < 2, 2 <= 1, 1 == 1, 1 != 1, 1 <> 2, 2 > 1, 2 >= 3, 2 && 3, 0 || 5, !0, !7
//= 255 0 255 0 255 255 0 1 1 1 0

//// a right shift is logical on 64 bits
.byte -1 >> 60, ~0 >> 63, +-+1
//= 15 1 255

//// literals
.byte 10, 0x1F, 0b101, 017, 0, 'a', '\n', ';', '#', 7U, 8UL
//= 10 31 5 15 0 97 10 59 35 7 8

//// integers are little-endian
.short 0x102, -2
.int 0x1020304
.quad -2
.2byte 5
//= 2 1 254 255 4 3 2 1 254 255 255 255 255 255 255 255 5 0

//// floating-point data
.float 1.0, -0.5
.double 2
//= 0 0 128 63 0 0 0 191 0 0 0 0 0 0 0 64

//// strings
.ascii "a\tb", "\101\x42\\\""
.asciz "c;#"
.string ""
//= 97 9 98 65 66 92 34 99 59 35 0 0

//// variable-length numbers
.uleb128 127, 624485
.sleb128 -123456, 63, 64
//= 127 229 142 38 192 187 120 63 192 0

//// space, fill and org
.zero 2
.space 2, 7
.skip 1
.fill 2, 2, 0x102
.fill 1
.org 12, 9
.byte 1
//= 0 0 7 7 0 2 1 2 1 0 9 9 1

//// alignment, with a fill and a maximum
.byte 1
.align 4
.byte 2
.p2align 1, 9
.balign 16, 8, 4
.byte 3
.balign 8, , 1
//= 1 0 0 0 2 9 3 0

//// a variable keeps the value it had where it was used
.set n, 1
.byte n
.equ n, n + 1
.byte n
n = n * 3
.byte n
//= 1 2 6

//// symbols may be used before they are defined
.set length, end - start
start: .byte length, later * 2
.set later, 4
end:
//= 2 8

//// numeric labels are reused
1: .byte 1f - 1b
.byte 0
1: 10: .byte 1f - 1b, . - 10b
.byte 0
1:
//= 2 0 3 1 0

//// conditionals see the current offset
start: .byte 1
.if (. - start) & 1
.byte 2
.endif
.if (. - start) & 1
.byte 3
.endif
//= 1 2

//// only one arm is taken, and skipped text is not read
.if 0
  nonsense {
  .if undefined
  .else
  .byte 1
  .endif
.elseif 1
  .byte 2
.elseif 1
  .byte 3
.else
  .byte 4
.endif
//= 2

//// the numeric tests
.irp test, eq, ne, gt, ge, lt, le
  .irp value, -1, 0, 1
    .if\test \value; .byte 1; .else; .byte 0; .endif
  .endr
.endr
//= 0 1 0  1 0 1  0 0 1  0 1 1  1 0 0  1 1 0

//// the textual tests, in which quotes count
.ifc a , a; .byte 1; .endif
.ifc "a", a; .byte 2; .endif
.ifnc a, A; .byte 3; .endif
.ifb; .byte 4; .endif
.ifnb x; .byte 5; .endif
.ifeqs "a", "a"; .byte 6; .endif
.ifnes "a", "a"; .byte 7; .endif
//= 1 3 4 5 6

//// ifdef looks only backward
here:
.ifdef here; .byte 1; .endif
.ifdef there; .byte 2; .endif
.ifndef there; .byte 3; .endif
there:
//= 1 3

//// blanks separate arguments, except beside an operator or within parentheses
.macro two a b=9
.byte \a, \b
.endm
two 1 2
two 3 -2
two 3 - 2 4
two 1 (2 + 3)
two (1 + 1) , 3
//= 1 2  1 9  1 4  1 5  2 3

//// a default fills an omitted argument, but not an empty string
.macro digits, a=1, b=2 c=3
.byte \a\b\c
.endm
digits
digits , 0
digits "" 5
digits c=7, a=2
//= 123 103 53 227

//// an argument is expanded before statements are split
.macro around text
.byte 1 \text 3
.endm
around "; .byte 2,"
//= 1 2 3

//// vararg takes the rest
.macro twice times:req statement:vararg
.rept \times
\statement
.endr
.endm
twice 2 .byte 1, 2
//= 1 2 1 2

//// names are built from parameters and the invocation count
.macro entry name
\name\()_\@: .byte \@
.endm
entry a
entry a
.byte a_1 - a_0
//= 0 1 1

//// macros recurse, and exitm closes their conditionals
.macro down n
.if \n == 0
.exitm
.endif
.byte \n
down (\n - 1)
.endm
down 3
//= 3 2 1

//// a macro defines a macro, which can be purged
.macro define name value
.macro \name
.byte \value
.endm
.endm
define it 1
it
.purgem it
define it 2
it
//= 1 2

//// repetitions nest
.rept 2
.irpc digit, 12
.byte \digit
.endr
.rept 0
.byte 9
.endr
.endr
//= 1 2 1 2

//// sections resume where they stopped
.byte 1
.pushsection .note.ignored
.byte 9
.popsection
.byte 2
.section .comment
.byte 9
.previous
.byte 3
//= 1 2 3

//// directives ignore case, and end stops reading
.BYTE 1
.If 1; .Byte 2; .ENDIF
.end
.byte 3
//= 1 2

//// .altmacro evaluates and quotes arguments
.macro NAMED n, rest=7
  .byte 1\n, \rest
.endm
.altmacro
NAMED %(2*3)
NAMED %1+1, <4, 16!>!>1>
NAMED rest=%9-1, n=0
.noaltmacro
NAMED 7%5
//= 16 7 12 4 8 10 8 2 7

//// subsections are joined in the order of their numbers
first: .byte 1
.subsection 5
last: .byte 5
.data 2
.byte 2, last - first
.previous
.byte 6
.subsection 0
.byte 9
//= 1 9 2 4 5 6
