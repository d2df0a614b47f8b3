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
    bytewise<2>("eq", rules::boolean, []<class V>(V a, V b) { return truth<V>(a == b); });
constexpr Op kNe =
    bytewise<2>("ne", rules::boolean, []<class V>(V a, V b) { return truth<V>(a != b); });
constexpr Op kLt =
    bytewise<2>("lt", rules::boolean, []<class V>(V a, V b) { return truth<V>(a < b); });
constexpr Op kLe =
    bytewise<2>("le", rules::boolean, []<class V>(V a, V b) { return truth<V>(a <= b); });
constexpr Op kGt =
    bytewise<2>("gt", rules::boolean, []<class V>(V a, V b) { return truth<V>(a > b); });
constexpr Op kGe =
    bytewise<2>("ge", rules::boolean, []<class V>(V a, V b) { return truth<V>(a >= b); });
constexpr Op kLogicalAnd = bytewise<2>(
    "logicalAnd", rules::boolean, []<class V>(V a, V b) { return truth<V>((a != 0) & (b != 0)); });
constexpr Op kLogicalOr = bytewise<2>(
    "logicalOr", rules::boolean, []<class V>(V a, V b) { return truth<V>((a != 0) | (b != 0)); });
constexpr Op kLogicalXor = bytewise<2>(
    "logicalXor", rules::boolean, []<class V>(V a, V b) { return truth<V>((a != 0) ^ (b != 0)); });
constexpr Op kLogicalNot =
    bytewise<1>("logicalNot", rules::boolean, []<class V>(V x) { return truth<V>(x == 0); });
constexpr Op kIsNan =
    elementwise<1>("isNaN", rules::boolean, []<class V>(V x) { return truth<V>(x != x); });
// Only an infinity or NaN is not zero once it is taken from itself.
constexpr Op kIsInf = elementwise<1>(
    "isInf", rules::boolean, []<class V>(V x) { return truth<V>((x == x) & (x - x != 0)); });
constexpr Op kIsFinite =
    elementwise<1>("isFinite", rules::boolean, []<class V>(V x) { return truth<V>(x - x == 0); });

constexpr Op kWhere = bytewise<3>(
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
