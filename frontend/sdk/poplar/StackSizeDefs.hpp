// ipujit's stand-in for Poplar's stack declarations. Each names a function or a code section.
#pragma once

#define FUNCTION_IS_WORKER "ax"

// The stack that it needs, with all that it calls.
.macro DEF_STACK_USAGE __bytes __owner
  .ipujit_stack_usage \__owner, \__bytes
.endm

// The stack that it needs for itself alone.
.macro DEF_STACK_SIZE_OWN __bytes __owner
  .ipujit_stack_own \__owner, \__bytes
.endm
