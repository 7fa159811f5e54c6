// ipujit's stand-in for the SDK's copy routine.
//
// Copies $m8 bytes from $m0 to $m1, at any alignment, and returns to $lr. It changes $m0 to $m5
// and $m8, and uses no stack or scratch.

#define source      m0
#define destination m1
#define words       m2
#define value       m3
#define shift       m4
#define merged      m5
#define bytes       m8
#define mask        m2

routine _Longmemcpy_entry
.ipujit_stack_usage _Longmemcpy_entry, 0
  or       $value, $source, $destination
  and      $value, $value, 3
  brnz     $value, .Lnext_byte
  shr      $words, $bytes, 2
  and      $bytes, $bytes, 3
  bri      .Lnext_word
.Lword:
  ld32step $value, $mzero, $source+=, 1
  st32step $value, $mzero, $destination+=, 1
.Lnext_word:
  brnzdec  $words, .Lword
  bri      .Lnext_byte

// The narrowest store is a word, so each byte is merged into the word that holds it.
.Lbyte:
  and      $shift, $destination, 3
  shl      $shift, $shift, 3
  ldz8step $value, $mzero, $source+=, 1
  shl      $value, $value, $shift
  setzi    $mask, 0xff
  shl      $mask, $mask, $shift
  andc     $shift, $destination, 3
  ld32     $merged, $shift, $mzero, 0
  andc     $merged, $merged, $mask
  or       $merged, $merged, $value
  st32     $merged, $shift, $mzero, 0
  add      $destination, $destination, 1
.Lnext_byte:
  brnzdec  $bytes, .Lbyte
  br       $lr
