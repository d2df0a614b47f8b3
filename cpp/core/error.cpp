#include "core/error.h"

namespace fourlane {

void Error::add_context(std::string_view context) {
  message_ = format_text("{}: {}", {context, message_});
}

void fail(ErrorCode code, const char* pattern, std::initializer_list<TextArgument> arguments) {
  throw Error(code, format_text(pattern, arguments));
}

}  // namespace fourlane
