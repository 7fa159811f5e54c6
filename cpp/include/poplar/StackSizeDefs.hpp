// ipujit's stand-in for Poplar's stack declarations. The emulator sizes the stack of C++ itself.
#pragma once

#define DEF_STACK_USAGE(...)
#define DEF_STACK_SIZE_OWN(...)
#define DEF_FUNC_CALL_PTRS(...)
