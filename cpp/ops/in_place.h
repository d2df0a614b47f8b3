#pragma once

// Ops that write to their first input, and give it back. An expanded view cannot be written to.

#include <initializer_list>

#include "kernels/update.h"
#include "ops/op.h"

namespace fourlane {
namespace ops {

/// (target, source). The source is broadcast and converted, and may overlap the target.
extern const Op kAssign;
/// (target, operands...) gives `target = op(target, operands...)`. The result must keep the
/// target's shape, and may not lose its fraction or be squeezed into bool. Attribute: the registry
/// id of an elementwise op.
extern const Op kModify;
/// (parameter, gradient, state...). Attributes: `UpdateSettings`.
extern const Op kUpdate;

}  // namespace ops

inline void assign(const Tensor& target, const Tensor& source) {
  apply(ops::kAssign, {&target, &source});
}

/// As in `modify(x, ops::kAdd, {&y})`.
void modify(const Tensor& target, const Op& op, std::initializer_list<const Tensor*> operands = {});

/// One step of an optimiser. Each state has the shape of the parameter, and starts at zero.
void update(const kernels::UpdateSettings& settings, const Tensor& parameter,
            const Tensor& gradient, const Tensor& first_state = {},
            const Tensor& second_state = {});

}  // namespace fourlane
