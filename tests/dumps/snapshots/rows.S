// In each of $m1 + 1 rows, clears $m2 words that lie six apart, and then moves on by $m3 bytes.
.globl rows
.align 8
rows:
  { rpt $m2, 0 ; fnop }
  { st64step $azeros, $mzero, $m0+=, 6 ; fnop }
  add $m0, $m0, $m3
  brnzdec $m1, rows
  exitz $mzero
