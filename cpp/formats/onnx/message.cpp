#include "formats/onnx/message.h"

#include <bit>
#include <cstring>

namespace fourlane::onnx {

Message::Field& Message::append(int number) {
  Field& field = fields_.emplace_back();
  field.number = number;
  return field;
}

const Message::Field* Message::find(int number) const {
  const auto found = std::ranges::find(fields_.rbegin(), fields_.rend(), number, &Field::number);
  return found != fields_.rend() ? &*found : nullptr;
}

std::int64_t Message::integer(int number) const {
  const Field* field = find(number);
  return field != nullptr ? static_cast<std::int64_t>(field->bits) : 0;
}

float Message::real(int number) const {
  return std::bit_cast<float>(static_cast<std::uint32_t>(integer(number)));
}

std::string_view Message::text(int number) const {
  const Field* field = find(number);
  return field != nullptr ? field->text : std::string_view();
}

Storage Message::blob(int number) const {
  const Field* field = find(number);
  return field != nullptr ? field->blob : Storage();
}

const Message& Message::message(int number) const {
  static const Message empty;
  const Field* field = find(number);
  return field != nullptr && field->message ? *field->message : empty;
}

std::vector<std::int64_t> Message::integers(int number) const {
  std::vector<std::int64_t> values;
  for (const Field& field : fields_) {
    if (field.number != number) continue;
    if (!field.has_length) values.push_back(static_cast<std::int64_t>(field.bits));
    Varint varint;
    for (const char byte : field.text) {
      if (varint.push(static_cast<std::uint8_t>(byte)))
        values.push_back(static_cast<std::int64_t>(varint.take()));
    }
    if (!varint.is_empty()) fail(ErrorCode::invalid_model, "a list of integers ends in mid-number");
  }
  return values;
}

std::vector<std::string_view> Message::texts(int number) const {
  std::vector<std::string_view> values;
  for (const Field& field : fields_) {
    if (field.number == number) values.emplace_back(field.text);
  }
  return values;
}

std::vector<const Message*> Message::messages(int number) const {
  std::vector<const Message*> values;
  for (const Field& field : fields_) {
    if (field.number == number && field.message) values.push_back(field.message.get());
  }
  return values;
}

Storage Message::fixed_width(int number, Index size) const {
  if (std::ranges::count(fields_, number, &Field::number) == 1 && blob(number)) return blob(number);
  std::string bytes;
  for (const Field& field : fields_) {
    if (field.number != number) continue;
    if (field.blob) {
      bytes.append(field.blob.data<char>(), field.blob.size());
    } else {
      bytes.append(reinterpret_cast<const char*>(&field.bits), size);
    }
  }
  Storage storage(std::ssize(bytes));
  std::ranges::copy(bytes, storage.data<char>());
  return storage;
}

std::uint64_t Message::footprint() const {
  // The same on every build, so that all refuse the same files.
  constexpr std::uint64_t kFieldBytes = 64;
  std::uint64_t bytes = 0;
  for (const Field& field : fields_) {
    bytes += kFieldBytes + field.text.size();
    if (field.blob) bytes += static_cast<std::uint64_t>(field.blob.size());
    if (field.message) bytes += field.message->footprint();
  }
  return bytes;
}

bool Varint::push(std::uint8_t byte) {
  if (shift_ >= 64) fail(ErrorCode::invalid_model, "a number is longer than 64 bits");
  bits_ |= std::uint64_t{byte & 0x7FU} << shift_;
  shift_ += 7;
  return byte < 0x80;
}

std::uint64_t Varint::take() {
  shift_ = 0;
  return std::exchange(bits_, 0);
}

}  // namespace fourlane::onnx
