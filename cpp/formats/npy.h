#pragma once

// NumPy's .npy files, versions 1 to 3, in either memory order and byte order.

#include <span>

#include "tensor/tensor.h"

namespace fourlane::npy {

Tensor decode(std::span<const std::byte> file);

/// The bytes of a file, as a uint8 vector. NumPy has no bfloat16.
Tensor encode(const Tensor& tensor);

}  // namespace fourlane::npy
