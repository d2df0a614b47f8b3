// Activations, trigonometry and bitwise operators.

#include "formats/onnx/idioms.h"
#include "ops/activations.h"
#include "ops/arithmetic.h"
#include "ops/bitwise.h"
#include "ops/logic.h"
#include "ops/trigonometry.h"
#include "ops/unary.h"

namespace fourlane::onnx {
namespace {

using namespace ops;

/// A float attribute, unrounded even if the input has 16 bits.
Value* parameter(NodeImport& node, std::string_view name, float fallback) {
  const DType dtype = compute_type(promote_to_floating(node.in(0)->type.dtype));
  return node.constant(Tensor::scalar(node.real(name, fallback), dtype));
}

void give(NodeImport& node, const Op& op, const std::vector<Value*>& inputs) {
  node.out(node.like_input(node.apply(op, inputs)));
}

void lower_leaky_relu(NodeImport& node) {
  give(node, kLeakyRelu, {node.in(0), parameter(node, "alpha", 0.01F)});
}

void lower_prelu(NodeImport& node) {
  Value* x = node.in(0);
  if (is_floating(x->type.dtype)) {
    give(node, kLeakyRelu, node.inputs());
  } else {
    give(node, kWhere, {node.apply(kLt, {x, node.number(0)}), node.apply(kMul, node.inputs()), x});
  }
}

void lower_elu(NodeImport& node) { give(node, kElu, {node.in(0), parameter(node, "alpha", 1)}); }

void lower_selu(NodeImport& node) {
  give(node, kMul,
       {node.apply(kElu, {node.in(0), parameter(node, "alpha", 1.67326319F)}),
        parameter(node, "gamma", 1.05070102F)});
}

void lower_celu(NodeImport& node) {
  Value* x = node.in(0);
  Value* alpha = parameter(node, "alpha", 1);
  Value* below = node.apply(kMul, {alpha, node.apply(kExpm1, {node.apply(kDiv, {x, alpha})})});
  give(node, kWhere, {node.apply(kGt, {x, node.number(0)}), x, below});
}

void lower_hard_sigmoid(NodeImport& node) {
  if (node.real("alpha", 0) == 1.0F / 6 && node.real("beta", 0.5) == 0.5) {
    give(node, kHardSigmoid, {node.in(0)});
    return;
  }
  Value* line = node.apply(
      kMultiplyAdd, {node.in(0), parameter(node, "alpha", 0.2F), parameter(node, "beta", 0.5F)});
  give(node, kClip, {line, node.number(0), node.number(1)});
}

void lower_thresholded_relu(NodeImport& node) {
  give(node, kThresholdedRelu, {node.in(0), parameter(node, "alpha", 1)});
}

void lower_shrink(NodeImport& node) {
  give(node, kShrink, {node.in(0), parameter(node, "lambd", 0.5F), parameter(node, "bias", 0)});
}

void lower_softsign(NodeImport& node) {
  Value* x = node.widen(node.in(0));
  give(node, kDiv, {x, node.apply(kAdd, {node.apply(kAbs, {x}), node.number(1)})});
}

Value* swish(NodeImport& node) {
  Value* x = node.in(0);
  if (node.real("alpha", 1) == 1) return node.apply(kSilu, {x});
  return node.apply(
      kMul, {x, node.apply(kSigmoid, {node.apply(kMul, {x, parameter(node, "alpha", 1)})})});
}

void lower_swish(NodeImport& node) { node.out(node.like_input(swish(node))); }

void lower_swiglu(NodeImport& node) { give(node, kMul, {swish(node), node.in(1)}); }

const Op& gelu_form(NodeImport& node) {
  return choice(node, "approximate", {"none", "tanh"}) == 0 ? kGelu : kGeluTanh;
}

void lower_gelu(NodeImport& node) { give(node, gelu_form(node), {node.in(0)}); }

void lower_geglu(NodeImport& node) {
  give(node, kMul, {node.apply(gelu_form(node), {node.widen(node.in(0))}), node.in(1)});
}

void lower_is_inf(NodeImport& node) {
  Value* result = node.apply(kIsInf, {node.in(0)});
  const auto only = [&](const Op& comparison) {
    result =
        node.apply(kLogicalAnd, {result, node.apply(comparison, {node.in(0), node.number(0)})});
  };
  if (node.integer("detect_negative", 1) == 0) only(kGt);
  if (node.integer("detect_positive", 1) == 0) only(kLt);
  node.out(result);
}

void lower_bit_shift(NodeImport& node) {
  node.required_attribute("direction");
  give(node, choice(node, "direction", {"LEFT", "RIGHT"}) == 0 ? kLeftShift : kRightShift,
       node.inputs());
}

constexpr Lowering kTable[] = {
    {"Acos", lower_directly, &kAcos},
    {"Acosh", lower_directly, &kAcosh},
    {"Asin", lower_directly, &kAsin},
    {"Asinh", lower_directly, &kAsinh},
    {"Atan", lower_directly, &kAtan},
    {"Atanh", lower_directly, &kAtanh},
    {"BitShift", lower_bit_shift},
    {"BitwiseAnd", lower_directly, &kBitwiseAnd},
    {"BitwiseNot", lower_directly, &kBitwiseNot},
    {"BitwiseOr", lower_directly, &kBitwiseOr},
    {"BitwiseXor", lower_directly, &kBitwiseXor},
    {"Celu", lower_celu},
    {"Cos", lower_directly, &kCos},
    {"Cosh", lower_directly, &kCosh},
    {"Elu", lower_elu},
    {"Expm1", lower_directly, &kExpm1},
    {"GeGLU", lower_geglu},
    {"Gelu", lower_gelu},
    {"HardSigmoid", lower_hard_sigmoid},
    {"HardSwish", lower_directly, &kHardSwish},
    {"IsInf", lower_is_inf},
    {"LeakyRelu", lower_leaky_relu},
    {"Log1p", lower_directly, &kLog1p},
    {"Mish", lower_directly, &kMish},
    {"PRelu", lower_prelu},
    {"Selu", lower_selu},
    {"Shrink", lower_shrink},
    {"Sin", lower_directly, &kSin},
    {"Sinh", lower_directly, &kSinh},
    {"Softplus", lower_directly, &kSoftplus},
    {"Softsign", lower_softsign},
    {"SwiGLU", lower_swiglu},
    {"Swish", lower_swish},
    {"Tan", lower_directly, &kTan},
    {"ThresholdedRelu", lower_thresholded_relu},
};

}  // namespace

Lowerings activation_lowerings() { return kTable; }

}  // namespace fourlane::onnx
