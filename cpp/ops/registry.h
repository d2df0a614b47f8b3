#pragma once

// Every primitive, by name and by number. The numbers hold only within one build.

#include <span>
#include <string_view>

#include "ops/op.h"

namespace fourlane::ops {

using Family = std::span<const Op* const>;

Family arithmetic_family();
Family attention_family();
Family creation_family();
Family indexing_family();
Family logic_family();
Family matmul_family();
Family normalization_family();
Family reduction_family();
Family shaping_family();
Family unary_family();

Family all_ops();

/// These fail if there is no such op.
int op_id(std::string_view name);
const Op& op_by_id(int id);

}  // namespace fourlane::ops
