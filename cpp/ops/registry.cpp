#include "ops/registry.h"

#include <vector>

#include "ops/elementwise.h"

namespace fourlane::ops {

Family all_ops() {
  static const std::vector<const Op*> all = [] {
    std::vector<const Op*> list{&kChain};
    for (const Family family :
         {activation_family(), arithmetic_family(),    arranging_family(),
          attention_family(),  bitwise_family(),       convolution_family(),
          creation_family(),   einsum_family(),        fourier_family(),
          in_place_family(),   indexing_family(),      integer_product_family(),
          logic_family(),      quantization_family(),  loss_family(),
          matmul_family(),     normalization_family(), padding_family(),
          pooling_family(),    random_family(),        recurrent_family(),
          reduction_family(),  resize_family(),        scan_family(),
          sequence_family(),   shaping_family(),       sorting_family(),
          statistics_family(), stored_weight_family(), trigonometry_family(),
          unary_family()}) {
      for (const Op* op : family) list.push_back(op);
    }
    return list;
  }();
  return all;
}

int op_id(std::string_view name) {
  const Family all = all_ops();
  const auto found = std::ranges::find(all, name, &Op::name);
  if (found == all.end()) fail(ErrorCode::unsupported, "there is no op named {}", {name});
  return static_cast<int>(found - all.begin());
}

const Op& op_by_id(int id) {
  const Family all = all_ops();
  if (id < 0 || id >= std::ssize(all))
    fail(ErrorCode::unsupported, "there is no op number {}", {id});
  return *all[id];
}

}  // namespace fourlane::ops
