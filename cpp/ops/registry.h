#pragma once

// Every primitive, by name and by number. The numbers hold only within one build.

#include <span>
#include <string_view>

#include "ops/op.h"

namespace fourlane::ops {

using Family = std::span<const Op* const>;

Family activation_family();
Family arithmetic_family();
Family arranging_family();
Family attention_family();
Family bitwise_family();
Family convolution_family();
Family creation_family();
Family einsum_family();
Family fourier_family();
Family in_place_family();
Family indexing_family();
Family integer_product_family();
Family logic_family();
Family quantization_family();
Family loss_family();
Family matmul_family();
Family normalization_family();
Family padding_family();
Family pooling_family();
Family random_family();
Family recurrent_family();
Family reduction_family();
Family resize_family();
Family scan_family();
Family sequence_family();
Family shaping_family();
Family sorting_family();
Family statistics_family();
Family stored_weight_family();
Family trigonometry_family();
Family unary_family();

Family all_ops();

/// These fail if there is no such op.
int op_id(std::string_view name);
const Op& op_by_id(int id);

}  // namespace fourlane::ops
