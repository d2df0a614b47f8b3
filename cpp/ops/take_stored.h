#pragma once

#include "ops/op.h"

namespace fourlane::ops {

/// (indices, weight). `kTake` from the transpose of a packed float weight: a tied embedding.
extern const Op kTakeStored;

}  // namespace fourlane::ops
