#include "kernels/panels.h"

#include <array>
#include <cstring>

#include "core/thread_pool.h"
#include "kernels/copy.h"

#include "kernels/blocks.h"
#include "kernels/half.h"
#include "kernels/half_vectors.h"
#include "kernels/nibbles.h"
#include "kernels/panel_sinks.h"
#include "simd/simd.h"

namespace fourlane::kernels {
namespace {

constexpr Index kRowBytes = Index{2} * simd::kVectorBytes;
constexpr Index kWidth = kRowBytes / sizeof(float);

using simd::F32;
using simd::I32;
constexpr Index kLanes = simd::kLanes<float>;

// A weight format gives its element, the header that starts each panel, and how to decode vector
// `v` of a row.

struct NoHeader {
  static constexpr Index kBytes = 0;
  static void write(const Quantization& /*all*/, Index /*first*/, Index /*count*/,
                    void* /*target*/) {}
};

struct DenseFormat {
  using Element = float;
  using Header = NoHeader;
  static F32 decode(const Element* row, const Header& /*header*/, int v) {
    return simd::load(row + v * kLanes);
  }
};

struct Float16Format {
  using Element = std::uint16_t;
  using Header = NoHeader;

  static F32 decode(const Element* row, const Header& /*header*/, int v) {
    return rebias(spread_halves((Halves)simd::load(row)))[v];
  }
};

struct BFloat16Format {
  using Element = std::uint16_t;
  using Header = NoHeader;
  static F32 decode(const Element* row, const Header& /*header*/, int v) {
    return (F32)load_high_halves(row, v);
  }
};

struct Int8Format {
  using Element = std::int8_t;
  struct Header {
    static constexpr Index kBytes = 2 * kRowBytes;
    std::array<float, kWidth> scales, zero_points;

    static void write(const Quantization& all, Index first, Index count, void* target) {
      Header header{};
      std::copy_n(all.scales + first, count, header.scales.begin());
      std::copy_n(all.zero_points + first, count, header.zero_points.begin());
      std::memcpy(target, &header, kBytes);
    }
  };
  static F32 decode(const Element* row, const Header& header, int v) {
    const I32 levels = __builtin_convertvector(simd::load<kLanes>(row + v * kLanes), I32);
    return (simd::to_float(levels) - simd::load(header.zero_points.data() + v * kLanes)) *
           simd::load(header.scales.data() + v * kLanes);
  }
};

template <class Visitor>
decltype(auto) with_format(Layout layout, const Visitor& visit) {
  switch (layout) {
    case Layout::float16_panels: return visit(Float16Format{});
    case Layout::bfloat16_panels: return visit(BFloat16Format{});
    case Layout::int8_panels: return visit(Int8Format{});
    default: return visit(DenseFormat{});
  }
}

/// Decodes several panels side by side, each to its own sink.
template <class Format, class Sink, std::size_t Count>
FOURLANE_INLINE void decode_panels(const std::array<const std::byte*, Count>& panels, Index rows,
                                   std::array<Sink, Count>& sinks) {
  using Header = typename Format::Header;
  std::array<Header, Count> headers;
  if constexpr (Header::kBytes > 0)
    simd::unroll<Count>([&](int i) { std::memcpy(&headers[i], panels[i], Header::kBytes); });
  const auto decode_row = [&](Index row, int parity) {
    simd::unroll<Count>([&](int i) {
      const auto* elements =
          reinterpret_cast<const typename Format::Element*>(panels[i] + Header::kBytes);
      simd::unroll<2>([&](int v) {
        sinks[i](row, parity, v, Format::decode(elements + row * kWidth, headers[i], v));
      });
    });
  };
  Index row = 0;
#pragma GCC unroll 1
  for (; row + 2 <= rows; row += 2)
    simd::unroll<2>([&](int parity) { decode_row(row + parity, parity); });
  if (row < rows) decode_row(row, 0);
}

/// Packs whole panels of a row-major matrix. It goes row by row, to read each cache line once.
void pack_rows(const std::byte* source, Index row_bytes, Index depth, Index panel_count,
               Index panel_bytes, std::byte* panels) {
  constexpr Index kRowsAtOnce = 8;
  for (Index first = 0; first < depth; first += kRowsAtOnce) {
    const Index rows = std::min(kRowsAtOnce, depth - first);
    for (Index panel = 0; panel < panel_count; ++panel) {
      const std::byte* from = source + first * row_bytes + panel * kRowBytes;
      std::byte* to = panels + panel * panel_bytes + first * kRowBytes;
      for (Index row = 0; row < rows; ++row) {
        std::memcpy(to + row * kRowBytes, from + row * row_bytes, kRowBytes);
      }
    }
  }
}

/// Packs columns into a weight of the given geometry, which may have others.
void pack_columns(Layout layout, const WeightGeometry& geometry, const StridedMatrix& matrix,
                  const Quantization& quantization, Index depth, Index columns, void* panels) {
  const auto cycles = static_cast<double>(geometry.panel_bytes);
  for (Index slab = 0; slab < geometry.slabs; ++slab) {
    const Index row = slab * slab_depth(depth);
    parallel_ranges(divide_up(columns, kWidth), cycles, [&](Index begin, Index end) {
      const Index first = begin * kWidth;
      const Index count = std::min(end * kWidth, columns) - first;
      std::byte* target = static_cast<std::byte*>(panels) + slab * geometry.slab_bytes +
                          begin * geometry.panel_bytes;
      with_format(layout, [&]<class Format>(Format) {
        using Element = typename Format::Element;
        StridedMatrix part = matrix;
        part.data = static_cast<const Element*>(matrix.data) + row * matrix.row_stride +
                    first * matrix.column_stride;
        pack_panels(sizeof(Element), part, std::min(slab_depth(depth), depth - row), count, kWidth,
                    geometry.panel_bytes, target + Format::Header::kBytes);
        for (Index done = 0; done < count; done += kWidth, target += geometry.panel_bytes) {
          Format::Header::write(quantization, first + done, std::min(kWidth, count - done), target);
        }
      });
    });
  }
}

}  // namespace

void pack_panels(Index element_size, const StridedMatrix& matrix, Index depth, Index columns,
                 Index width, Index panel_bytes, void* panels) {
  const auto* source = static_cast<const std::byte*>(matrix.data);
  auto* target = static_cast<std::byte*>(panels);
  Index done = 0;
  if (matrix.column_stride == 1 && width * element_size == kRowBytes) {
    done = columns / width;
    pack_rows(source, matrix.row_stride * element_size, depth, done, panel_bytes, target);
  }
  for (; done * width < columns; ++done) {
    const std::byte* from = source + done * width * matrix.column_stride * element_size;
    std::byte* to = target + done * panel_bytes;
    const Index filled = std::min(width, columns - done * width);
    if (filled < width) std::memset(to, 0, depth * width * element_size);
    if (matrix.row_stride == 1) {
      transpose(element_size, filled, depth, from, matrix.column_stride, to, width);
    } else {
      copy(element_size, {depth, filled}, from, {matrix.row_stride, matrix.column_stride}, to,
           {width, 1});
    }
  }
}

WeightGeometry weight_geometry(Layout layout, Index depth, Index columns) {
  const Index slab = slab_depth(depth, layout);
  const Index panel_bytes = is_block_format(layout) ? block_panel_bytes(layout, depth)
                            : layout == Layout::nibble_panels
                                ? nibble_panel_bytes(slab)
                                : with_format(layout, [&]<class Format>(Format) {
                                    return Format::Header::kBytes +
                                           slab * kWidth * Index{sizeof(typename Format::Element)};
                                  });
  const Index panels = divide_up(columns, kWidth);
  check_shape({panels}, panel_bytes);
  return {panels * panel_bytes, panel_bytes, divide_up(depth, slab)};
}

void pack_weight(Layout layout, const StridedMatrix& matrix, const Quantization& quantization,
                 Index depth, Index columns, void* panels) {
  pack_columns(layout, weight_geometry(layout, depth, columns), matrix, quantization, depth,
               columns, panels);
}

Index panel_width() { return kWidth; }

bool pack_stored_columns(Layout layout, const std::byte* stored, Index depth, Index columns,
                         Index first, Index count, void* panels) {
  const WeightGeometry geometry = weight_geometry(layout, depth, columns);
  void* target = static_cast<std::byte*>(panels) + first / kWidth * geometry.panel_bytes;
  if (is_block_format(layout)) return pack_blocks(layout, stored, depth, count, target);
  pack_columns(layout, geometry, {stored, 1, depth}, {}, depth, count, target);
  return layout != Layout::float16_panels ||
         are_finite(reinterpret_cast<const Float16*>(stored), count * depth);
}

void decode_weight_column(Layout layout, const void* panels, Index depth, Index columns,
                          Index column, float* out) {
  if (is_block_format(layout)) return decode_block_column(layout, panels, depth, column, out);
  const WeightGeometry geometry = weight_geometry(layout, depth, columns);
  const auto* panel =
      static_cast<const std::byte*>(panels) + column / kWidth * geometry.panel_bytes;
  const Index slab = slab_depth(depth, layout);
  std::array<float, kMaxSlabDepth * kWidth> decoded;
  for (Index first = 0; first < depth; first += slab) {
    const Index rows = std::min(slab, depth - first);
    unpack_weight_panel(layout, panel + first / slab * geometry.slab_bytes, rows, decoded.data());
    for (Index row = 0; row < rows; ++row)
      out[first + row] = decoded[row * kWidth + column % kWidth];
  }
}

void unpack_weight_panel(Layout layout, const void* panel, Index rows, float* out) {
  if (layout == Layout::nibble_panels) return unpack_nibble_panel(panel, rows, out);
  std::array writer{PanelWriter{out}};
  with_format(layout, [&]<class Format>(Format) {
    decode_panels<Format>(std::array{static_cast<const std::byte*>(panel)}, rows, writer);
  });
}

void multiply_row_by_panels(Layout layout, const std::array<const std::byte*, 2>& panels,
                            Index rows, const float* left, float* out) {
  if (layout == Layout::nibble_panels) {
    for (int i = 0; i < 2; ++i) multiply_row_by_nibbles(panels[i], rows, left, out + i * kWidth);
    return;
  }
  with_format(layout, [&]<class Format>(Format) {
    std::array multipliers{RowMultiplier{left}, RowMultiplier{left}};
    decode_panels<Format>(panels, rows, multipliers);
    simd::unroll<2>([&](int i) { multipliers[i].store(out + i * kWidth); });
  });
}

}  // namespace fourlane::kernels
