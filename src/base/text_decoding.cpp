#include "base/text_decoding.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include <unicode/ucnv.h>

namespace tresor {
namespace {

class Utf16Decoder {
public:
  explicit Utf16Decoder(Input input) : m_input(std::move(input)) {}

  size_t read(char* buffer, size_t size) {
    const std::string_view bytes = m_input.peek(size);
    const char* from = bytes.data();
    char* to = buffer;
    ucnv_convertEx(m_utf8.getAlias(), m_utf16.getAlias(), &to, buffer + size, &from, from + bytes.size(),
                   m_pivot.begin(), &m_pivot_from, &m_pivot_to, m_pivot.end(), 0, bytes.size() < size ? 1 : 0,
                   &m_status);
    if (m_status > U_ZERO_ERROR && std::exchange(m_status, U_ZERO_ERROR) != U_BUFFER_OVERFLOW_ERROR) {
      throw Error("{}: the text cannot be converted from UTF-16; save it as UTF-8", m_input.name());
    }
    m_input.skip(static_cast<size_t>(from - bytes.data()));
    return static_cast<size_t>(to - buffer);
  }

private:
  Input m_input;
  UErrorCode m_status = U_ZERO_ERROR;
  icu::LocalUConverterPointer m_utf16{ucnv_open("UTF-16", &m_status)};
  icu::LocalUConverterPointer m_utf8{ucnv_open("UTF-8", &m_status)};
  std::array<UChar, 1024> m_pivot{};
  UChar* m_pivot_from = m_pivot.data();
  UChar* m_pivot_to = m_pivot.data();
};

} // namespace

Input::Source decode_utf16(Input input) {
  return [decoder = std::make_shared<Utf16Decoder>(std::move(input))](char* buffer, size_t size) {
    return decoder->read(buffer, size);
  };
}

Input::Source replace_carriage_returns(Input input) {
  return [text = std::make_shared<Input>(std::move(input))](char* buffer, size_t size) {
    const std::string_view bytes = text->peek(size).substr(0, size);
    std::ranges::replace_copy(bytes, buffer, '\r', '\n');
    text->skip(bytes.size());
    return bytes.size();
  };
}

} // namespace tresor
