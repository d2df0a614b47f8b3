#include "formats/npy.h"

#include <array>
#include <charconv>
#include <cstring>
#include <string>

#include "formats/mistaken_file.h"
#include "tensor/views.h"

// The file is a magic string, a version, a length, a Python dict of that length, and the elements.

namespace fourlane::npy {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::array<std::string_view, kDTypeCount> kTypeCodes{
    "b1", "u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "", "f4", "f8"};

std::string_view after_spaces(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// The header from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos)
    fail(ErrorCode::invalid_model, "the header has no {}", {key});
  return after_spaces(header.substr(colon + 1));
}

Dims parse_shape(std::string_view text) {
  Dims shape;
  for (bool has_more = text.starts_with('('); has_more; has_more = text.starts_with(',')) {
    text = after_spaces(text.substr(1));
    if (text.starts_with(')')) break;
    std::int64_t size = -1;
    text.remove_prefix(static_cast<std::size_t>(
        std::from_chars(text.data(), text.data() + text.size(), size).ptr - text.data()));
    if (size < 0) break;
    shape.push_back(checked_axis_size(size));
    // Python 2 wrote an L after a size.
    text = after_spaces(text.substr(text.starts_with('L') ? 1 : 0));
  }
  if (!text.starts_with(')'))
    fail(ErrorCode::invalid_model, "the shape in the header is malformed");
  return shape;
}

}  // namespace

Tensor decode(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (!text.empty() && kMagic.starts_with(text.substr(0, kMagic.size())) && text.size() < 12)
    fail(ErrorCode::invalid_model, "the file is cut off within its header");
  if (!text.starts_with(kMagic)) {
    refuse_mistaken_file(text, "a .npy file");
    fail(ErrorCode::invalid_model, "this is not a .npy file");
  }
  const int version = static_cast<unsigned char>(text[kMagic.size()]);
  if (version < 1 || version > 3)
    fail(ErrorCode::unsupported, "version {} of .npy is not supported", {version});
  const std::size_t start = version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, text.data() + 8, start - 8);
  if (length > text.size() - start)
    fail(ErrorCode::invalid_model, "the file is cut off within its header");
  const std::string_view header = text.substr(start, length);

  const std::string_view type = value_of(header, "descr");
  const std::string_view name = type.size() > 4 && type[4] == type[0] ? type.substr(2, 2) : "?";
  const auto code = std::ranges::find(kTypeCodes, name) - kTypeCodes.begin();
  if (code == kDTypeCount)
    fail(ErrorCode::unsupported, "dtype {} is not supported", {type.substr(0, type.find(','))});
  const auto dtype = static_cast<DType>(code);
  const bool is_reversed = value_of(header, "fortran_order").starts_with("True");
  Dims shape = parse_shape(value_of(header, "shape"));
  check_shape(shape, size_of(dtype));
  const auto bytes = static_cast<std::size_t>(product(shape) * size_of(dtype));
  if (bytes > file.size() - start - length)
    fail(ErrorCode::invalid_model, "the file is cut off: {} {} needs {} bytes",
         {dtype, shape, bytes});

  Dims order;
  while (order.size() < shape.size()) order.insert(is_reversed ? 0 : order.size(), order.size());
  if (is_reversed) std::ranges::reverse(shape);
  // Kernels rely on a bool being 0 or 1.
  const Tensor stored = Tensor::from_bytes(dtype == DType::boolean ? DType::uint8 : dtype, shape,
                                           file.subspan(start + length, bytes));
  for (std::size_t at = 0; type[1] == '>' && at < bytes; at += size_of(dtype)) {
    std::ranges::reverse(std::span(stored.data<std::byte>() + at, size_of(dtype)));
  }
  return views::permute(stored, order).dense(dtype);
}

Tensor encode(const Tensor& tensor) {
  constexpr Index kPrefixBytes = 10;
  if (tensor.dtype() == DType::bfloat16)
    fail(ErrorCode::unsupported, "NumPy has no bfloat16; cast to float32, or use safetensors");
  const Index size = size_of(tensor.dtype());
  std::string header =
      format_text("{'descr': '{}{}', 'fortran_order': False, 'shape': (",
                  {size == 1 ? "|" : "<", kTypeCodes[static_cast<std::size_t>(tensor.dtype())]});
  for (const Index length : tensor.shape()) header += format_text("{}, ", {length});
  header += ")}";
  const Index start = round_up(kPrefixBytes + std::ssize(header) + 1, 64);
  header.resize(start - kPrefixBytes - 1, ' ');
  header = std::string(kMagic) + '\1' + '\0' + static_cast<char>((start - kPrefixBytes) % 256) +
           static_cast<char>((start - kPrefixBytes) / 256) + header + '\n';

  Tensor file =
      Tensor::empty(DType::uint8, {checked_axis_size(std::int64_t{start} + tensor.size() * size)});
  std::ranges::copy(header, file.data<char>());
  tensor.copy_to({file.storage(), tensor.dtype(), tensor.shape(), dense_strides(tensor.shape()),
                  start / size});
  return file;
}

}  // namespace fourlane::npy
