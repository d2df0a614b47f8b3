#include "formats/safetensors.h"

#include <array>
#include <cstring>
#include <utility>

#include "formats/json.h"
#include "formats/mistaken_file.h"

// The file is the header's length in 8 bytes, a JSON header, and the tensors without gaps.

namespace fourlane::safetensors {
namespace {

constexpr std::size_t kLengthBytes = 8;
/// The limit of the reference implementation.
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;
/// Tensors and keys of the metadata together.
constexpr std::size_t kMaxEntries = 1 << 18;
constexpr std::string_view kMetadataKey = "__metadata__";
constexpr std::array<std::string_view, kDTypeCount> kDTypeNames{
    "BOOL", "U8", "U16", "U32", "U64", "I8", "I16", "I32", "I64", "F16", "BF16", "F32", "F64"};

DType dtype_named(std::string_view name) {
  const auto code = std::ranges::find(kDTypeNames, name) - kDTypeNames.begin();
  if (code == kDTypeCount) fail(ErrorCode::unsupported, "dtype \"{}\" is not supported", {name});
  return static_cast<DType>(code);
}

/// Calls `visit(name, tensor)` from the widest dtype down, which keeps every tensor aligned.
template <class Visitor>
void in_file_order(const Archive& archive, const Visitor& visit) {
  for (Index size = 8; size > 0; size /= 2) {
    for (const auto& [name, tensor] : archive.tensors) {
      if (size_of(tensor.dtype()) == size) visit(name, tensor);
    }
  }
}

}  // namespace

void Reader::push_header(std::span<const std::byte>& chunk) {
  const auto fill_to = [&](std::size_t size) {
    const std::size_t count = std::min(size - std::min(size, header_.size()), chunk.size());
    header_.append(reinterpret_cast<const char*>(chunk.data()), count);
    chunk = chunk.subspan(count);
    return header_.size() >= size;
  };
  if (!fill_to(kLengthBytes)) return;
  std::uint64_t length = 0;
  std::memcpy(&length, header_.data(), kLengthBytes);
  if (length > kMaxHeaderBytes) {
    refuse_mistaken_file(header_, "a safetensors file");
    fail(ErrorCode::invalid_model, "this is not a safetensors file");
  }
  if (fill_to(kLengthBytes + static_cast<std::size_t>(length))) parse_header();
}

void Reader::parse_header() {
  std::multimap<std::array<std::int64_t, 2>, Entry> by_position;
  JsonReader json(std::string_view(header_).substr(kLengthBytes));
  const auto make_room = [&] {
    if (archive_.tensors.size() + archive_.metadata.size() == kMaxEntries)
      fail(ErrorCode::unsupported, "the file has over {} tensors and keys", {kMaxEntries});
  };
  json.read_object([&](const std::string& name) {
    if (name == kMetadataKey) {
      if (json.skip_null()) return;
      json.read_object([&](const std::string& key) {
        make_room();
        archive_.metadata[key] = json.read_string();
      });
      return;
    }
    make_room();
    std::string dtype;
    Dims shape;
    std::vector<std::int64_t> offsets;
    json.read_object([&](const std::string& key) {
      if (key == "dtype") {
        dtype = json.read_string();
      } else if (key == "shape") {
        json.read_array([&] { shape.push_back(checked_axis_size(json.read_count())); });
      } else if (key == "data_offsets") {
        json.read_array([&] {
          if (offsets.size() == 2)
            fail(ErrorCode::invalid_model, "\"{}\" has over two offsets", {name});
          offsets.push_back(json.read_count());
        });
      } else {
        json.skip_value();
      }
    });
    const DType type = dtype_named(dtype);
    check_shape(shape, size_of(type));
    if (offsets.size() != 2 || offsets[1] - offsets[0] != product(shape) * size_of(type)) {
      fail(ErrorCode::invalid_model, "the offsets of \"{}\" do not fit {} {}", {name, type, shape});
    }
    if (!archive_.tensors.emplace(name, Tensor()).second)
      fail(ErrorCode::invalid_model, "there are two tensors named \"{}\"", {name});
    by_position.emplace(std::array{offsets[0], offsets[1]},
                        Entry{name, type, shape, offsets[0], offsets[1]});
  });
  json.require_end();
  for (auto& [position, entry] : by_position) {
    if (entry.begin != (entries_.empty() ? 0 : entries_.back().end)) {
      fail(ErrorCode::invalid_model, "\"{}\" overlaps another tensor, or follows a gap",
           {entry.name});
    }
    entries_.push_back(std::move(entry));
  }
  has_header_ = true;
}

void Reader::push(std::span<const std::byte> chunk) {
  if (!has_header_) push_header(chunk);
  for (; has_header_ && next_ < entries_.size(); ++next_) {
    const Entry& entry = entries_[next_];
    // Kernels rely on a bool being 0 or 1.
    if (!current_)
      current_ =
          Tensor::empty(entry.dtype == DType::boolean ? DType::uint8 : entry.dtype, entry.shape);
    const Index count = std::min(current_.storage().size() - filled_, std::ssize(chunk));
    std::copy_n(chunk.begin(), count, current_.data<std::byte>() + filled_);
    chunk = chunk.subspan(count);
    filled_ += count;
    if (filled_ < current_.storage().size()) return;
    archive_.tensors[entry.name] = std::exchange(current_, {}).as(entry.dtype);
    filled_ = 0;
  }
  if (!chunk.empty()) fail(ErrorCode::invalid_model, "the file goes on after its last tensor");
}

Archive Reader::finish() {
  if (header_.empty()) refuse_mistaken_file(header_, "a safetensors file");
  if (!has_header_) fail(ErrorCode::invalid_model, "the file is cut off within its header");
  if (next_ < entries_.size())
    fail(ErrorCode::invalid_model, "the file is cut off within \"{}\"", {entries_[next_].name});
  return std::move(archive_);
}

Archive decode(std::span<const std::byte> file) {
  Reader reader;
  reader.push(file);
  return reader.finish();
}

Tensor encode(const Archive& archive) {
  std::string header = "{";
  const auto begin_member = [&](std::string_view name) {
    if (header.back() != '{') header += ',';
    append_json(header, name);
    header += ':';
  };
  if (!archive.metadata.empty()) {
    begin_member(kMetadataKey);
    header += '{';
    for (const auto& [key, value] : archive.metadata) {
      begin_member(key);
      append_json(header, value);
    }
    header += '}';
  }
  std::int64_t size = 0;
  in_file_order(archive, [&](const std::string& name, const Tensor& tensor) {
    if (name == kMetadataKey)
      fail(ErrorCode::invalid_argument, "a tensor cannot be named {}", {name});
    begin_member(name);
    const std::int64_t begin = std::exchange(size, size + tensor.size() * size_of(tensor.dtype()));
    header += format_text(
        R"({"dtype":"{}","shape":{},"data_offsets":[{},{}]})",
        {kDTypeNames[static_cast<std::size_t>(tensor.dtype())], tensor.shape(), begin, size});
  });
  header += '}';
  header.resize(round_up(std::ssize(header), 8), ' ');

  const std::uint64_t length = header.size();
  Index position = kLengthBytes + header.size();
  Tensor file = Tensor::empty(DType::uint8, {checked_axis_size(position + size)});
  std::memcpy(file.data(), &length, kLengthBytes);
  std::ranges::copy(header, file.data<char>() + kLengthBytes);
  in_file_order(archive, [&](const std::string& /*name*/, const Tensor& tensor) {
    const Index element = size_of(tensor.dtype());
    tensor.copy_to({file.storage(), tensor.dtype(), tensor.shape(), dense_strides(tensor.shape()),
                    position / element});
    position += tensor.size() * element;
  });
  return file;
}

}  // namespace fourlane::safetensors
