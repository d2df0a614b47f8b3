#include "ops/einsum.h"

#include <array>
#include <string>

#include "ops/arithmetic.h"
#include "ops/creation.h"
#include "ops/matmul.h"
#include "ops/reduction.h"
#include "ops/registry.h"
#include "ops/rules.h"
#include "ops/shaping.h"

namespace fourlane::ops {
namespace {

/// One character per axis. The axes that "..." stands for are the digits, with '0' the last.
using Labels = std::string;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
  std::array<Dim, 128> sizes;

  explicit Equation(const Operands& operands) {
    for (const double code : operands.attributes.field(0)) {
      if (code != ' ') text_ += code > 0 && code < 128 ? static_cast<char>(code) : '?';
    }
    sizes.fill(1);
    const std::size_t arrow = std::min(text_.find("->"), text_.size());
    for (std::size_t start = 0; start <= arrow;) {
      const std::size_t end = std::min(text_.find(',', start), arrow);
      require(std::ssize(inputs) < operands.count(), "has more terms than there are operands");
      add_input(text_.substr(start, end - start), operands.shape(static_cast<int>(inputs.size())));
      start = end + 1;
    }
    require(std::ssize(inputs) == operands.count(), "has fewer terms than there are operands");
    Labels all;
    for (const Labels& labels : inputs) all += labels;
    if (arrow < text_.size()) {
      output = expanded(text_.substr(arrow + 2), broadcast_axes_);
    } else {
      output = expanded("...", broadcast_axes_);
      for (char label = 'A'; label <= 'z'; ++label) {
        if (std::ranges::count(all, label) == 1) output += label;
      }
    }
    for (const char label : output) {
      require(has(all, label) && std::ranges::count(output, label) == 1,
              "has an output label that is repeated, or is in no operand");
    }
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(sizes[label]);
    return shape;
  }

 private:
  void require(bool holds, const char* problem) const {
    if (!holds) fail(ErrorCode::invalid_argument, "\"{}\" {}", {text_, problem});
  }

  Labels expanded(Labels term, int hidden_axes) const {
    const std::size_t dots = term.find("...");
    if (dots != Labels::npos) term.erase(dots, 3);
    for (const char label : term)
      require((label | ' ') >= 'a' && (label | ' ') <= 'z', "may have only letters as labels");
    for (int axis = 0; dots != Labels::npos && axis < hidden_axes; ++axis)
      term.insert(dots, 1, static_cast<char>('0' + axis));
    return term;
  }

  void add_input(const Labels& term, const Shape& shape) {
    const int hidden_axes = shape.size() + 3 - static_cast<int>(term.size());
    const Labels& labels = inputs.emplace_back(expanded(term, hidden_axes));
    if (std::ssize(labels) != shape.size())
      fail(ErrorCode::shape_mismatch, "\"{}\" does not name the axes of {}", {term, shape});
    if (has(term, '.')) broadcast_axes_ = std::max(broadcast_axes_, hidden_axes);
    for (int axis = 0; axis < shape.size(); ++axis) {
      Dim& size = sizes[labels[axis]];
      const bool fits = !differ(size, shape[axis]) || size == 1 || shape[axis] == 1;
      if (!fits || differ(shape[axis], shape[static_cast<int>(labels.find(labels[axis]))])) {
        fail(ErrorCode::shape_mismatch, "axis {} of \"{}\" {} has size {} elsewhere",
             {axis, term, shape, size});
      }
      size = broadcast(size, shape[axis]);
    }
  }

  std::string text_;
  int broadcast_axes_ = 0;
};

Labels filtered(const Labels& labels, const Labels& others, bool wanted) {
  Labels result;
  for (const char label : labels) {
    if (has(others, label) == wanted && !has(result, label)) result += label;
  }
  return result;
}

struct Factor {
  Tensor tensor;
  Labels labels;

  Dims axes_of(const Labels& wanted) const {
    Dims axes;
    for (const char label : wanted) axes.push_back(static_cast<Index>(labels.find(label)));
    return axes;
  }

  Tensor ordered(const Labels& order) const {
    return order == labels ? tensor : transpose(tensor, axes_of(order));
  }

  /// Takes the diagonal of axes that share a label.
  void merge_repeats() {
    for (std::size_t axis = 0; axis < labels.size();) {
      const char label = labels[axis];
      const std::size_t twin = labels.find(label, axis + 1);
      if (twin == Labels::npos) {
        ++axis;
        continue;
      }
      Labels order = labels;
      order.erase(twin, 1).erase(axis, 1);
      Dims axes;
      for (std::size_t other = 0; other < labels.size(); ++other) {
        if (other != axis && other != twin) axes.push_back(static_cast<Index>(other));
      }
      axes.push_back(static_cast<Index>(axis));
      axes.push_back(static_cast<Index>(twin));
      tensor = transpose(tensor, axes);
      const Index size = tensor.shape().back();
      Dims shape = tensor.shape().first(tensor.rank() - 1);
      shape.back() = size * size;
      tensor = slice(reshape(tensor, shape), -1, 0, size * size, size + 1);
      labels = order + label;
    }
  }

  void sum_all_but(const Labels& kept) {
    const Labels summed = filtered(labels, kept, false);
    if (summed.empty()) return;
    tensor = cast(sum(tensor, axes_of(summed)), tensor.dtype());
    labels = filtered(labels, kept, true);
  }
};

/// Multiplies two factors, and sums over the labels that are not `kept`.
Factor contract(const Equation& equation, Factor a, Factor b, const Labels& kept) {
  a.sum_all_but(kept + b.labels);
  b.sum_all_but(kept + a.labels);
  const Labels shared = filtered(a.labels, b.labels, true);
  const Labels batch = filtered(shared, kept, true);
  const Labels depth = filtered(shared, kept, false);
  const Labels rows = filtered(a.labels, shared, false);
  const Labels columns = filtered(b.labels, shared, false);
  const auto as_matrices = [&](const Factor& factor, const Labels& first, const Labels& second) {
    Dims shape = to_dims(equation.shape_of(batch));
    for (const Labels* part : {&first, &second})
      shape.push_back(product(to_dims(equation.shape_of(*part))));
    return reshape(factor.ordered(batch + first + second), shape);
  };
  const Tensor left = as_matrices(a, rows, depth);
  const Tensor right = as_matrices(b, depth, columns);
  const Labels labels = batch + rows + columns;
  // A batch of dot products of strided vectors would copy both. Narrow floats would lose digits.
  if (!depth.empty() && rows.empty() && columns.empty() && left.strides().back() > 1 &&
      (left.dtype() == DType::float32 || left.dtype() == DType::float64))
    return {sum(left * swap_axes(right, -1, -2), {-2, -1}), labels};
  return {reshape(depth.empty() ? left * right : matmul(left, right),
                  to_dims(equation.shape_of(labels))),
          labels};
}

/// The labels that the output, or any factor but these two, still needs.
Labels needed_beyond(const Equation& equation, const std::vector<Factor>& factors,
                     std::size_t first, std::size_t second) {
  Labels needed = equation.output;
  for (std::size_t i = 0; i < factors.size(); ++i) {
    if (i != first && i != second) needed += factors[i].labels;
  }
  return needed;
}

/// Contracts, again and again, the pair whose result is smallest.
Tensor evaluate(const Call& call) {
  const Equation equation(TensorOperands(call.inputs, call.attributes));
  std::vector<Factor> factors;
  for (const Labels& labels : equation.inputs) {
    Factor factor{cast(call[static_cast<int>(factors.size())], call.dtype), labels};
    factor.merge_repeats();
    factor.tensor = expand(factor.tensor, to_dims(equation.shape_of(factor.labels)));
    factors.push_back(factor);
  }
  while (factors.size() > 1) {
    std::array<std::size_t, 2> pair{};
    double least = 0;
    for (std::size_t second = 1; second < factors.size(); ++second) {
      for (std::size_t first = 0; first < second; ++first) {
        double size = 1;
        for (const char label : filtered(factors[first].labels + factors[second].labels,
                                         needed_beyond(equation, factors, first, second), true)) {
          size *= static_cast<double>(equation.sizes[label].value());
        }
        if (second > 1 && size >= least) continue;
        least = size;
        pair = {first, second};
      }
    }
    const auto [first, second] = pair;
    factors[first] = contract(equation, factors[first], factors[second],
                              needed_beyond(equation, factors, first, second));
    factors.erase(factors.begin() + static_cast<std::ptrdiff_t>(second));
  }
  factors[0].sum_all_but(equation.output);
  return factors[0].ordered(equation.output);
}

Shape einsum_shape(const Operands& operands) {
  const Equation equation(operands);
  return equation.shape_of(equation.output);
}

}  // namespace

Attributes einsum_attributes(std::string_view equation) {
  Attributes attributes;
  attributes.append(std::vector<double>(equation.begin(), equation.end()));
  return attributes;
}

constexpr Op kEinsum = composite<evaluate>("einsum", 1, kAnyNumber, rules::promoted, einsum_shape);

Family einsum_family() {
  static constexpr std::array kOps{&kEinsum};
  return kOps;
}

}  // namespace fourlane::ops
