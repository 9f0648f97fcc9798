#include "sources/controller/pairs.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/out_of_range.hpp"

#include <algorithm>
#include <cctype>

namespace tresor::sources {
namespace {

constexpr std::string_view k_blanks = " \t\r\n";

size_t word_end(std::string_view text, size_t from) {
  while (from < text.size() && text[from] != ' ' && text[from] != '\n' && text[from] != '\r' && text[from] != '\t') {
    ++from;
  }
  return from;
}

size_t next_word(std::string_view text, size_t from) {
  return std::min(text.find_first_not_of(k_blanks, word_end(text, from)), text.size());
}

bool keys_start_at(std::string_view text, size_t position, std::string_view keys) {
  for (; !keys.empty(); position = next_word(text, position)) {
    const std::string_view key = take_until(keys, ' ');
    const std::string_view rest = text.substr(position);
    if (!rest.starts_with(key) || !rest.substr(key.size()).starts_with('=')) {
      return false;
    }
  }
  return true;
}

size_t free_text_end(std::string_view record, size_t from, const FreeText& free_text, bool has_lines) {
  if (has_lines && !free_text.spans_lines) {
    return std::min(record.find('\n', from), record.size());
  }
  size_t position = next_word(record, from);
  const auto starts_here = [&](std::string_view keys) { return keys_start_at(record, position, keys); };
  while (position < record.size() && std::ranges::none_of(free_text.followers, starts_here)) {
    position = next_word(record, position);
  }
  return position;
}

} // namespace

Pairs::Pairs(std::string_view record, std::span<const FreeText> free_texts) {
  record = trim(record);
  const bool has_lines = record.contains('\n');
  for (size_t position = 0; position < record.size();) {
    size_t end = word_end(record, position);
    const size_t equals = record.substr(0, end).find('=', position);
    if (equals != std::string_view::npos && std::isalpha(static_cast<unsigned char>(record[position])) != 0) {
      const std::string_view key = record.substr(position, equals - position);
      if (const auto free_text = std::ranges::find(free_texts, key, &FreeText::key); free_text != free_texts.end()) {
        end = free_text_end(record, equals, *free_text, has_lines);
      }
      const std::string_view value = trim(record.substr(equals + 1, end - equals - 1));
      m_pairs.emplace_back(key, value == "(null)" ? value.substr(0, 0) : value);
    }
    position = std::min(record.find_first_not_of(k_blanks, end), record.size());
  }
}

Text Pairs::get(std::string_view key) const {
  const auto found = std::ranges::find(m_pairs, key, &Pair::first);
  return found != m_pairs.end() ? Text(found->second) : std::nullopt;
}

Int Pairs::number(std::string_view key) const {
  const Text text = get(key);
  const Int number = text ? parse_int(*text) : std::nullopt;
  if (text && number.value_or(-1) < 0) {
    if (slurm::is_out_of_range(*text)) {
      return std::nullopt;
    }
    throw Error("{} is {}, which is not a whole number", key, in_quotes(*text));
  }
  return number;
}

std::string_view Pairs::required(std::string_view key) const {
  const Text text = get(key);
  if (!text) {
    throw Error("this record has no {}; it may have been cut short", key);
  }
  return *text;
}

} // namespace tresor::sources
