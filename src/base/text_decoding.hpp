// Text as Windows and old spreadsheets save it.
#pragma once

#include "base/input.hpp"

namespace tresor {

// The rest of the input, converted from UTF-16 with a byte order mark to UTF-8.
Input::Source decode_utf16(Input input);

// The rest of the input, with a line feed in place of each carriage return.
Input::Source replace_carriage_returns(Input input);

} // namespace tresor
