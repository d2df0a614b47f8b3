#pragma once

#include "core/dims.h"

namespace fourlane::kernels {

/// Brings memory into the cache by reading it in order, before a kernel reads it in an order that
/// a prefetcher cannot follow. Wasm has no instruction for that.
inline void read_ahead(const void* data, Index bytes) {
  for (Index offset = 0; offset < bytes; offset += 64)
    (void)static_cast<const volatile char*>(data)[offset];
}

}  // namespace fourlane::kernels
