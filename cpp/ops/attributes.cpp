#include "ops/attributes.h"

#include <cmath>

namespace fourlane {
namespace {

int to_integer(double value) {
  if (!(std::abs(value) <= INT32_MAX) || value != std::trunc(value)) {
    fail(ErrorCode::invalid_argument, "an axis or count must be a whole number within 32 bits");
  }
  return static_cast<int>(value);
}

}  // namespace

void Attributes::append(std::span<const double> field) {
  encoded_.push_back(static_cast<double>(field.size()));
  for (const double value : field) encoded_.push_back(value);
}

std::span<const double> Attributes::field(int index) const {
  for (std::span rest(encoded_); !rest.empty(); --index) {
    const auto length = static_cast<int>(rest[0]);
    if (index == 0) return rest.subspan(1, length);
    rest = rest.subspan(1 + length);
  }
  return {};
}

double Attributes::real(int index) const {
  const std::span values = field(index);
  return values.empty() ? 0 : values[0];
}

int Attributes::integer(int index) const { return to_integer(real(index)); }

Dims Attributes::list(int index) const {
  Dims list;
  for (const double value : field(index)) list.push_back(to_integer(value));
  return list;
}

}  // namespace fourlane
