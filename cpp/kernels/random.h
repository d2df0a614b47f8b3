#pragma once

// Random numbers from Threefry-2x32-20 (Salmon et al., 2011). Each depends only on the seed and
// its place in the stream, so neither the build's vector width nor threads change it.

#include <cstdint>

#include "core/dims.h"

namespace fourlane::kernels {

/// Each function moves `counter` past what it has used.
struct RandomState {
  std::uint64_t seed, counter;
};

/// In [low, high). `T` is float or double.
template <class T>
void random_uniform(RandomState& state, T low, T high, Index count, T* out);

template <class T>
void random_normal(RandomState& state, T mean, T deviation, Index count, T* out);

/// `low` plus a number below `range`.
void random_integers(RandomState& state, std::int64_t low, std::uint64_t range, Index count,
                     std::int64_t* out);

}  // namespace fourlane::kernels
