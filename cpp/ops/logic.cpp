#include "ops/logic.h"

#include "ops/define_elementwise.h"
#include "ops/registry.h"

namespace fourlane::ops {
namespace {

DType where_dtype(const Operands& operands) {
  if (operands.dtype(0) != DType::boolean) {
    fail(ErrorCode::dtype_mismatch, "the condition must be bool, not {}", {operands.dtype(0)});
  }
  return rules::promoted(operands);
}

}  // namespace

constexpr Op kEq =
    elementwise<2>("eq", rules::boolean, []<class V>(V a, V b) { return truth<V>(a == b); });
constexpr Op kNe =
    elementwise<2>("ne", rules::boolean, []<class V>(V a, V b) { return truth<V>(a != b); });
constexpr Op kLt =
    elementwise<2>("lt", rules::boolean, []<class V>(V a, V b) { return truth<V>(a < b); });
constexpr Op kLe =
    elementwise<2>("le", rules::boolean, []<class V>(V a, V b) { return truth<V>(a <= b); });
constexpr Op kGt =
    elementwise<2>("gt", rules::boolean, []<class V>(V a, V b) { return truth<V>(a > b); });
constexpr Op kGe =
    elementwise<2>("ge", rules::boolean, []<class V>(V a, V b) { return truth<V>(a >= b); });
constexpr Op kLogicalAnd = elementwise<2>(
    "logicalAnd", rules::boolean, []<class V>(V a, V b) { return truth<V>((a != 0) & (b != 0)); });
constexpr Op kLogicalOr = elementwise<2>(
    "logicalOr", rules::boolean, []<class V>(V a, V b) { return truth<V>((a != 0) | (b != 0)); });
constexpr Op kLogicalXor = elementwise<2>(
    "logicalXor", rules::boolean, []<class V>(V a, V b) { return truth<V>((a != 0) ^ (b != 0)); });
constexpr Op kLogicalNot =
    elementwise<1>("logicalNot", rules::boolean, []<class V>(V x) { return truth<V>(x == 0); });
constexpr Op kIsNan =
    elementwise<1>("isNaN", rules::boolean, []<class V>(V x) { return truth<V>(x != x); });
// Only an infinity or NaN is not zero once it is taken from itself.
constexpr Op kIsInf = elementwise<1>(
    "isInf", rules::boolean, []<class V>(V x) { return truth<V>((x == x) & (x - x != 0)); });
constexpr Op kIsFinite =
    elementwise<1>("isFinite", rules::boolean, []<class V>(V x) { return truth<V>(x - x == 0); });

constexpr Op kWhere = elementwise<3>(
    "where", where_dtype, [](auto condition, auto a, auto b) { return condition != 0 ? a : b; },
    [](const Backward& b) {
      return b.input == 1 ? where(b[0], b.cotangent, 0) : where(b[0], 0, b.cotangent);
    });

Family logic_family() {
  static constexpr std::array kOps{&kEq,    &kNe,         &kLt,        &kLe,         &kGt,
                                   &kGe,    &kLogicalAnd, &kLogicalOr, &kLogicalXor, &kLogicalNot,
                                   &kIsNan, &kIsInf,      &kIsFinite,  &kWhere};
  return kOps;
}

}  // namespace fourlane::ops
