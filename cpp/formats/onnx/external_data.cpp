#include "formats/onnx/external_data.h"

#include <cstring>
#include <map>
#include <optional>

#include "formats/onnx/schema.h"
#include "formats/onnx/tensors.h"

namespace fourlane::onnx {
namespace {

constexpr int kMaxTensors = 1 << 16;
/// Tensors may share a file's bytes, but each gets a copy.
constexpr int kMaxCopies = 8;
constexpr int kSpareBytes = 64 << 20;

std::optional<std::string_view> find_entry(const Message& tensor, std::string_view key) {
  for (const Message* entry : tensor.messages(TensorProto::external_data)) {
    if (entry->text(EntryProto::key) == key) return entry->text(EntryProto::value);
  }
  return std::nullopt;
}

std::uint64_t read_count(const Message& tensor, std::string_view key, std::uint64_t fallback) {
  constexpr std::size_t kMaxDigits = 15;
  const std::optional<std::string_view> text = find_entry(tensor, key);
  if (!text) return fallback;
  if (text->empty() || text->size() > kMaxDigits ||
      text->find_first_not_of("0123456789") != std::string_view::npos) {
    fail(ErrorCode::invalid_model, "the {} of its external data is \"{}\"", {key, *text});
  }
  std::uint64_t count = 0;
  for (const char digit : *text) count = 10 * count + static_cast<std::uint64_t>(digit - '0');
  return count;
}

std::string read_location(const Message& tensor) {
  const std::string_view given = find_entry(tensor, "location").value_or("");
  // A backslash or a colon can begin a path of its own on Windows, and in a URL.
  bool is_inside = !given.starts_with('/') && std::ranges::none_of(given, [](char c) {
    return c == '\\' || c == ':' || static_cast<unsigned char>(c) < ' ';
  });
  std::string location;
  for (std::size_t start = 0; start < given.size();) {
    const std::string_view name = given.substr(start, given.find('/', start) - start);
    start += name.size() + 1;
    if (name.empty() || name == ".") continue;
    is_inside = is_inside && name != "..";
    if (!location.empty()) location += '/';
    location += name;
  }
  if (!is_inside || location.empty()) {
    fail(ErrorCode::invalid_model,
         "external data must be a file within the model's folder, not \"{}\"", {given});
  }
  return location;
}

std::uint64_t stored_size(const Message& tensor) {
  const std::int64_t code = tensor.integer(TensorProto::data_type);
  const bool is_packed = is_four_bit(code);
  const Index width = size_of(read_dtype(code));
  Dims shape;
  for (const std::int64_t size : tensor.integers(TensorProto::dims))
    shape.push_back(checked_axis_size(size));
  check_shape(shape, width);
  const auto size =
      static_cast<std::uint64_t>(is_packed ? divide_up(product(shape), 2) : product(shape) * width);
  const std::uint64_t declared = read_count(tensor, "length", size);
  // Some writers give 0 for a length that they do not know.
  if (declared != size && declared != 0)
    fail(ErrorCode::invalid_model, "it takes {} bytes, but its external data has {}",
         {size, declared});
  return size;
}

}  // namespace

std::vector<ExternalFile> ExternalFile::of(std::span<Message* const> tensors) {
  std::vector<ExternalFile> files;
  std::map<std::string, std::size_t> indices;
  int count = 0;
  double tensor_bytes = 0;
  for (Message* tensor : tensors) {
    if (tensor->integer(TensorProto::data_location) == 0) continue;
    if (++count > kMaxTensors)
      fail(ErrorCode::unsupported, "the model has over {} external tensors", {kMaxTensors});
    try {
      const std::string location = read_location(*tensor);
      const std::uint64_t begin = read_count(*tensor, "offset", 0);
      const std::uint64_t end = begin + stored_size(*tensor);
      const auto [known, is_new] = indices.emplace(location, files.size());
      ExternalFile& file = is_new ? files.emplace_back() : files[known->second];
      tensor_bytes += static_cast<double>(end - begin);
      file.location_ = location;
      file.size_ = std::max(file.size_, end);
      file.parts_.insert(std::ranges::upper_bound(file.parts_, begin, {}, &Part::begin),
                         {tensor, begin, end});
    } catch (Error& error) {
      error.add_context(format_text("tensor \"{}\"", {tensor->text(TensorProto::name)}));
      throw;
    }
  }
  double distinct_bytes = 0;
  for (const ExternalFile& file : files) {
    std::uint64_t covered = 0;
    for (const Part& part : file.parts_) {
      const std::uint64_t begin = std::max(part.begin, covered);
      covered = std::max(part.end, covered);
      distinct_bytes += static_cast<double>(covered - begin);
    }
  }
  if (tensor_bytes > kMaxCopies * distinct_bytes + kSpareBytes) {
    fail(ErrorCode::unsupported, "the external tensors repeat the same bytes over {} times",
         {kMaxCopies});
  }
  return files;
}

void ExternalFile::push(std::span<const std::byte> chunk) {
  const std::uint64_t chunk_end = position_ + chunk.size();
  for (std::size_t i = first_open_; i < parts_.size() && parts_[i].begin < chunk_end; ++i) {
    Part& part = parts_[i];
    const std::uint64_t from = std::max(part.begin, position_);
    const std::uint64_t to = std::min(part.end, chunk_end);
    if (from >= to) continue;
    if (!part.bytes) part.bytes = Storage(static_cast<Index>(part.end - part.begin));
    std::memcpy(part.bytes.data() + (from - part.begin), chunk.data() + (from - position_),
                static_cast<std::size_t>(to - from));
  }
  position_ = chunk_end;
  while (first_open_ < parts_.size() && parts_[first_open_].end <= position_) ++first_open_;
}

void ExternalFile::finish() {
  if (!is_complete()) {
    fail(ErrorCode::invalid_model,
         "the external data \"{}\" is cut off: it has {} bytes, and the model needs {}",
         {location_, position_, size_});
  }
  for (Part& part : parts_) {
    // The last occurrence of a field is the one that counts.
    part.tensor->append(TensorProto::data_location);
    part.tensor->append(TensorProto::raw_data).blob =
        part.bytes ? std::move(part.bytes) : Storage(0);
  }
  parts_.clear();
}

}  // namespace fourlane::onnx
