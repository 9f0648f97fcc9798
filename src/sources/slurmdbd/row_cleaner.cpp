#include "sources/slurmdbd/row_cleaner.hpp"

#include "base/text.hpp"
#include "slurm/request.hpp"

namespace tresor::slurmdbd {
namespace {

// MySQL's latin1 is Windows-1252. These are its bytes from 0x80; the others are their own code points.
constexpr std::u16string_view k_windows_letters = u"€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ";

// Nothing unless the text's latin1 bytes are themselves UTF-8.
std::optional<std::string> encoded_once(std::string_view text) {
  std::string bytes;
  while (!text.empty()) {
    const size_t length = utf8_length(text);
    if (length == 0 || length > 3) {
      return std::nullopt;
    }
    size_t code = static_cast<unsigned char>(text[0]) & (length == 1 ? 0x7fU : 0x7fU >> length);
    for (const char more : text.substr(1, length - 1)) {
      code = code << 6 | (static_cast<unsigned char>(more) & 0x3fU);
    }
    const size_t place = k_windows_letters.find(static_cast<char16_t>(code));
    if (code > 0xff && place == std::u16string_view::npos) {
      return std::nullopt;
    }
    bytes.push_back(static_cast<char>(code > 0xff ? 0x80 + place : code));
    text.remove_prefix(length);
  }
  return is_utf8(bytes) ? std::optional(bytes) : std::nullopt;
}

bool is_ascii(std::string_view text) {
  return std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; });
}

} // namespace

RowCleaner::RowCleaner(const ColumnNames& names, bool is_latin1)
    : m_script(find_column(names, "batch_script")), m_environment(find_column(names, "env_vars")),
      m_is_latin1(is_latin1) {}

void RowCleaner::apply(std::span<Text> cells) {
  m_arena.clear();
  if (m_environment) {
    cells[*m_environment].reset();
  }
  if (m_script && cells[*m_script]) {
    cells[*m_script] = cells[*m_script]->empty() ? Text() : m_arena.keep(slurm::script_options(*cells[*m_script]));
  }
  for (Text& cell : m_is_latin1 ? cells : std::span<Text>()) {
    if (const auto repaired = cell && !is_ascii(*cell) ? encoded_once(*cell) : std::nullopt) {
      cell = m_arena.keep(*repaired);
    }
  }
}

} // namespace tresor::slurmdbd
