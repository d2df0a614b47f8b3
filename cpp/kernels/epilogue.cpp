#include "kernels/epilogue.h"

#include <cstdint>

#include "simd/simd.h"

namespace fourlane::kernels {

template <class T>
void Epilogue<T>::finish(T* values, Index offset, Index count) const {
  if (activation != nullptr && !activates_residual) apply_in_place(activation, values, count);
  if (residual != nullptr)
    simd::transform(values, count, [](auto a, auto b) { return a + b; }, values, residual + offset);
  if (activation != nullptr && activates_residual) apply_in_place(activation, values, count);
}

template struct Epilogue<float>;
template struct Epilogue<double>;
template struct Epilogue<std::int64_t>;

}  // namespace fourlane::kernels
