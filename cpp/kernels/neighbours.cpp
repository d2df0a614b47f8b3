#include "kernels/neighbours.h"

#include <cmath>

namespace fourlane::kernels {
namespace {

double folded(double place, double size, Beyond beyond) {
  if (beyond == Beyond::edge || size == 1) return std::clamp(place, 0.0, size - 1);
  const double margin = beyond == Beyond::mirror ? 0.5 : 0;
  return std::abs(std::remainder(place + margin, 2 * (size - 1 + 2 * margin))) - margin;
}

}  // namespace

void Neighbours::find(double point, Index size, Filter filter, Beyond beyond) {
  const auto length = static_cast<double>(size);
  if (filter == Filter::linear && point >= 0 && point < length - 1) {
    const double first = std::floor(point);
    places[0] = static_cast<Index>(first);
    places[1] = places[0] + 1;
    weights[0] = 1 - (point - first);
    weights[1] = point - first;
    count = 2;
    return;
  }
  count = 0;
  if (std::isnan(point) || size == 0) return;
  point = std::clamp(point, -0x1p40, 0x1p40);
  const double first = filter == Filter::nearest
                           ? std::nearbyint(point)
                           : std::floor(point) - (filter == Filter::cubic ? 1 : 0);
  for (int tap = 0; tap < static_cast<int>(filter); ++tap) {
    double place = first + tap;
    const double distance = std::abs(place - point);
    if (place < 0 || place >= length) {
      if (beyond == Beyond::zeros) continue;
      place = folded(place, length, beyond);
    }
    places[count] = static_cast<Index>(place);
    if (filter == Filter::cubic) {
      weights[count++] = cubic_weight(distance);
    } else {
      weights[count++] = filter == Filter::linear ? 1 - distance : 1;
    }
  }
}

void add_point(Taps& taps, const Dims& shape, Index image, std::span<const Neighbours> axes,
               double weight) {
  const Index size = shape.back(static_cast<int>(axes.size()) - 1);
  for (int i = 0; i < axes[0].count; ++i) {
    const Index place = image * size + axes[0].places[i];
    const double share = weight * axes[0].weights[i];
    if (axes.size() == 1) {
      taps.add(place, share);
    } else if (axes.size() == 2) {
      for (int j = 0; j < axes[1].count; ++j)
        taps.add(place * shape.back() + axes[1].places[j], share * axes[1].weights[j]);
    } else {
      add_point(taps, shape, place, axes.subspan(1), share);
    }
  }
}

void add_mean(Taps& taps, const Dims& shape, Index image, std::span<const Neighbours> rows,
              std::span<const Neighbours> columns) {
  const double share = 1 / static_cast<double>(rows.size() * columns.size());
  for (const Neighbours& row : rows) {
    for (int i = 0; i < row.count; ++i) {
      const Index first = (image * shape.back(1) + row.places[i]) * shape.back();
      const double weight = share * row.weights[i];
      for (const Neighbours& column : columns) {
        for (int j = 0; j < column.count; ++j)
          taps.add(first + column.places[j], weight * column.weights[j]);
      }
    }
  }
  taps.finish_output();
}

void add_grid(Taps& taps, const Dims& shape, const double* coordinates, Index per_image,
              Filter filter, Beyond beyond) {
  const int axes = shape.size() - 2;
  std::array<Neighbours, kMaxRank> neighbours;
  for (Index image = 0; image < shape[0]; ++image) {
    for (Index point = 0; point < per_image; ++point) {
      for (int axis = 0; axis < axes; ++axis)
        neighbours[axes - 1 - axis].find(*coordinates++, shape.back(axis), filter, beyond);
      add_point(taps, shape, image, std::span(neighbours).first(axes), 1);
      taps.finish_output();
    }
  }
}

}  // namespace fourlane::kernels
