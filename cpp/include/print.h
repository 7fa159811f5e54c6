// ipujit's stand-in for the tile's `printf`, which writes to standard error here.
#pragma once

#include <stdio.h>
