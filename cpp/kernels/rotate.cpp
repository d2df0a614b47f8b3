#include "kernels/rotate.h"

#include <algorithm>

#include "simd/simd.h"

namespace fourlane::kernels {

void rotate_row(Index width, Index pairs, bool interleaved, const float* x, const float* cosines,
                const float* sines, float* out) {
  if (interleaved) {
    for (Index i = 0; i < pairs; ++i) {
      const float first = x[2 * i];
      const float second = x[2 * i + 1];
      out[2 * i] = first * cosines[i] - second * sines[i];
      out[2 * i + 1] = second * cosines[i] + first * sines[i];
    }
  } else {
    simd::for_each_vector<float>(pairs, [&](auto load, auto store) {
      const simd::F32 first = load(x);
      const simd::F32 second = load(x + pairs);
      store(out, first * load(cosines) - second * load(sines));
      store(out + pairs, second * load(cosines) + first * load(sines));
    });
  }
  std::copy(x + 2 * pairs, x + width, out + 2 * pairs);
}

}  // namespace fourlane::kernels
