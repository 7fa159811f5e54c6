// ipujit's stand-in for Poplar's list of compact vector layouts. Mk2's memory is too large for
// SCALED_PTR32, SCALED_PTR64 and DELTAN, so their names stay undefined.
#pragma once

#define VECTOR_AVAIL_SHORT_SPAN 1
#define VECTOR_AVAIL_SCALED_PTR128 1
#define VECTORLIST_AVAIL_DELTANELEMENTS 1
