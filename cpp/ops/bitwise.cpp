#include "ops/bitwise.h"

#include "ops/define_elementwise.h"
#include "ops/logic.h"
#include "ops/registry.h"

namespace fourlane::ops {
namespace {

template <class V>
concept IntegerVector = !simd::FloatVector<V>;

DType bits_dtype(const Operands& operands) {
  const DType dtype = rules::promoted(operands);
  if (is_floating(dtype))
    fail(ErrorCode::dtype_mismatch, "takes integers that share a type, but these promote to {}",
         {dtype});
  return dtype;
}

DType shifted_dtype(const Operands& operands) {
  rules::numeric(operands);
  return bits_dtype(operands);
}

template <class V>
constexpr simd::Lane<V> kTopBit = 8 * sizeof(simd::Lane<V>) - 1;

template <class V>
FOURLANE_INLINE auto is_within_width(V count) {
  return (count & ~kTopBit<V>) == 0;
}

consteval Op bitwise_not_op() {
  Op op = bytewise<1>("bitwiseNot", bits_dtype, [](IntegerVector auto x) { return ~x; });
  op.run = [](const Call& call) {
    return call.dtype == DType::boolean ? logical_not(call[0]) : run_elementwise(call);
  };
  return op;
}

}  // namespace

constexpr Op kBitwiseAnd =
    bytewise<2>("bitwiseAnd", bits_dtype, [](IntegerVector auto a, auto b) { return a & b; });
constexpr Op kBitwiseOr =
    bytewise<2>("bitwiseOr", bits_dtype, [](IntegerVector auto a, auto b) { return a | b; });
constexpr Op kBitwiseXor =
    bytewise<2>("bitwiseXor", bits_dtype, [](IntegerVector auto a, auto b) { return a ^ b; });
constexpr Op kBitwiseNot = bitwise_not_op();

constexpr Op kLeftShift =
    elementwise<2, 3>("leftShift", shifted_dtype, []<IntegerVector V>(V x, V count) {
      return is_within_width(count) ? x << (count & kTopBit<V>) : V{};
    });

constexpr Op kRightShift =
    elementwise<2, 3>("rightShift", shifted_dtype, []<IntegerVector V>(V x, V count) {
      return is_within_width(count) ? x >> (count & kTopBit<V>) : x >> kTopBit<V> >> 1;
    });

Family bitwise_family() {
  static constexpr std::array kOps{&kBitwiseAnd, &kBitwiseOr, &kBitwiseXor,
                                   &kBitwiseNot, &kLeftShift, &kRightShift};
  return kOps;
}

}  // namespace fourlane::ops
