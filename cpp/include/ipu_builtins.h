// ipujit's stand-in for the header of the builtins. The prelude has them, and this adds the names of their operands.
#pragma once

#include <arch/gc_tile_defines.h>
