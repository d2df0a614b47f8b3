#include "core/error.h"

namespace fourlane {

void Error::add_context(std::string_view context) {
  message_ = format_text("{}: {}", {context, message_});
}

void fail(ErrorCode code, const char* pattern, std::initializer_list<TextArgument> arguments) {
  // A name from a file can be of any length.
  constexpr std::size_t kMaxBytes = 4096;
  const std::string message = format_text(pattern, arguments);
  if (message.size() <= kMaxBytes) throw Error(code, message);
  throw Error(code, message.substr(0, kMaxBytes / 2) + "..." +
                        message.substr(message.size() - kMaxBytes / 2));
}

}  // namespace fourlane
