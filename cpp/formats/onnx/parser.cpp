#include "formats/onnx/parser.h"

#include <cstring>
#include "formats/mistaken_file.h"

namespace fourlane::onnx {
namespace {

constexpr std::size_t kHeadBytes = 32;
/// Three levels of messages make one level of nested graph.
constexpr std::size_t kMaxNesting = 100;
/// Two bytes of a file can make a field, which takes far more in memory.
constexpr int kMaxFields = 1 << 22;

}  // namespace

Parser::Parser(std::optional<std::uint64_t> file_size)
    : file_size_(file_size), levels_{{root_.get(), Content::model, UINT64_MAX}} {}

void Parser::push(std::span<const std::byte> chunk) {
  if (!head_is_checked_) {
    const std::size_t count = std::min(chunk.size(), kHeadBytes - head_.size());
    head_.append(reinterpret_cast<const char*>(chunk.data()), count);
    if (head_.size() < kHeadBytes) return;
    check_head();
    chunk = chunk.subspan(count);
  }
  parse(chunk);
}

std::unique_ptr<Message> Parser::finish() {
  if (!head_is_checked_) check_head();
  if (levels_.size() > 1 || state_ != State::tag || !varint_.is_empty()) fail_cut_off(position_);
  return std::move(root_);
}

void Parser::check_head() {
  refuse_mistaken_file(head_, "an ONNX model");
  head_is_checked_ = true;
  parse(std::as_bytes(std::span(head_)));
}

void Parser::parse(std::span<const std::byte> chunk) {
  while (!chunk.empty()) {
    if (state_ == State::payload) {
      const auto count = static_cast<std::size_t>(
          std::min<std::uint64_t>(chunk.size(), field_size_ - field_done_));
      read_payload(chunk.first(count));
      chunk = chunk.subspan(count);
    } else {
      if (++position_ > levels_.back().end) fail_corrupt("a field overruns its message");
      read_byte(static_cast<std::uint8_t>(chunk[0]));
      chunk = chunk.subspan(1);
    }
  }
}

void Parser::read_byte(std::uint8_t byte) {
  if (state_ == State::fixed) {
    field_->bits |= std::uint64_t{byte} << (8 * field_done_);
    if (++field_done_ == field_size_) end_field();
    return;
  }
  if (!varint_.push(byte)) return;
  if (state_ == State::tag) {
    begin_field(varint_.take());
  } else if (state_ == State::length) {
    begin_payload(varint_.take());
  } else {
    field_->bits = varint_.take();
    end_field();
  }
}

void Parser::begin_field(std::uint64_t tag) {
  if (tag < 8 || tag > UINT32_MAX) fail_corrupt("a field number is invalid");
  const auto wire_type = static_cast<int>(tag % 8);
  switch (wire_type) {
    case 0: state_ = State::varint; break;
    case 1:
    case 5: state_ = State::fixed; break;
    case 2: state_ = State::length; break;
    default: fail_corrupt("a field type is invalid");
  }
  if (++field_count_ > kMaxFields)
    fail(ErrorCode::unsupported, "the model has over {} fields", {kMaxFields});
  field_ = &levels_.back().message->append(static_cast<int>(tag / 8));
  field_size_ = wire_type == 1 ? 8 : 4;
  field_done_ = 0;
}

void Parser::begin_payload(std::uint64_t length) {
  if (length > levels_.back().end - position_) fail_corrupt("a field overruns its message");
  if (file_size_ && position_ + length > *file_size_) fail_cut_off(*file_size_);
  field_->has_length = true;
  field_size_ = length;
  content_ = content_of(levels_.back().type, field_->number);
  if (content_ > Content::blob) {
    if (levels_.size() == kMaxNesting)
      fail(ErrorCode::unsupported, "the model's graphs are nested too deeply");
    field_->message = std::make_unique<Message>();
    if (content_ == Content::tensor) tensors_.push_back(field_->message.get());
    levels_.push_back({field_->message.get(), content_, position_ + length});
    end_field();
    return;
  }
  if (content_ != Content::ignored && length > kMaxTensorBytes) {
    fail(ErrorCode::out_of_memory, "a field of {} bytes is over the limit of {}",
         {length, kMaxTensorBytes});
  }
  if (content_ == Content::blob) field_->blob = Storage(static_cast<Index>(length));
  state_ = State::payload;
  if (length == 0) end_field();
}

void Parser::read_payload(std::span<const std::byte> bytes) {
  if (content_ == Content::blob)
    std::memcpy(field_->blob.data() + field_done_, bytes.data(), bytes.size());
  if (content_ == Content::text)
    field_->text.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  position_ += bytes.size();
  field_done_ += bytes.size();
  if (field_done_ == field_size_) end_field();
}

void Parser::end_field() {
  state_ = State::tag;
  while (levels_.size() > 1 && position_ == levels_.back().end) levels_.pop_back();
}

void Parser::fail_corrupt(const char* what) const {
  fail(ErrorCode::invalid_model, "this is not an ONNX model, or it is corrupt: {} at byte {}",
       {what, position_ - 1});
}

void Parser::fail_cut_off(std::uint64_t size) const {
  fail(ErrorCode::invalid_model,
       "the model file is cut off, or is not ONNX: it ends in mid-field after {} bytes", {size});
}

}  // namespace fourlane::onnx
