#include "sources/slurmdbd/row_cleaner.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/request.hpp"

#include <unicode/ucnv.h>
#include <unicode/utf8.h>

namespace tresor::sources::slurmdbd {
namespace {

// Undoes a second encoding to UTF-8. Gives nothing unless the text's bytes in MySQL's latin1, which is Windows-1252,
// are themselves UTF-8.
std::optional<std::string> encoded_once(std::string_view text) {
  UErrorCode status = U_ZERO_ERROR;
  const icu::LocalUConverterPointer converter(ucnv_open("windows-1252", &status));
  ucnv_setFromUCallBack(converter.getAlias(), UCNV_FROM_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &status);
  if (U_FAILURE(status) != 0) {
    throw Error("the ICU library has no converter for Windows-1252: {}", u_errorName(status));
  }
  const auto size = static_cast<int32_t>(text.size());
  std::string bytes(text.size(), '\0');
  const int32_t length = // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is passed
      ucnv_fromAlgorithmic(converter.getAlias(), UCNV_UTF8, bytes.data(), size, text.data(), size, &status);
  // ICU drops invisible characters that the encoding lacks without an error.
  const auto characters = std::ranges::count_if(text, [](char byte) { return !U8_IS_TRAIL(byte); });
  if (U_FAILURE(status) != 0 || length != characters) {
    return std::nullopt;
  }
  bytes.resize(static_cast<size_t>(length));
  return is_utf8(text) && is_utf8(bytes) ? std::optional(bytes) : std::nullopt;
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

} // namespace tresor::sources::slurmdbd
