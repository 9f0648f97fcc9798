#include "sources/slurm_commands/delimiter.hpp"

#include "base/error.hpp"
#include "model/fields.hpp"

#include <random>

namespace tresor::sources::slurm_commands {
namespace {

constexpr char k_separator = '\x1f';
constexpr char k_escape = '\x1e';

// Each special byte is written as k_escape and the letter at the same place.
constexpr std::string_view k_special = "\n\r\x1e\x1f";
constexpr std::string_view k_letters = "nres";

class RowEscaper {
public:
  RowEscaper(Input& output, std::string delimiter) : m_output(&output), m_delimiter(std::move(delimiter)) {}

  size_t operator()(char* buffer, size_t size) {
    if (m_given == m_ready.size()) {
      m_ready.clear();
      m_given = 0;
      while (m_ready.size() < size && read_cell()) {
      }
    }
    const size_t count = m_ready.copy(buffer, size, m_given);
    m_given += count;
    return count;
  }

private:
  void append_escaped(std::string_view cell) {
    for (const char byte : cell) {
      if (const size_t place = byte < ' ' ? k_special.find(byte) : k_special.npos; place != k_special.npos) {
        m_ready += k_escape;
        m_ready += k_letters[place];
      } else {
        m_ready += byte;
      }
    }
  }

  // Handles the text up to the next delimiter. Returns false at the end.
  bool read_cell() {
    std::string_view text = m_output->peek(1);
    size_t end = text.find(m_delimiter);
    for (size_t size = 0; end == std::string_view::npos && text.size() > size; end = text.find(m_delimiter)) {
      if (text.size() > Input::k_longest_line) {
        throw Error("{} printed a value of more than {} MiB", m_output->name(), Input::k_longest_line >> 20);
      }
      size = text.size();
      text = m_output->peek(2 * size);
    }
    if (text.empty()) {
      return false;
    }
    const bool is_last = end == std::string_view::npos;
    std::string_view cell = text.substr(0, end);
    m_output->skip(is_last ? cell.size() : end + m_delimiter.size());

    // No delimiter follows a row's last cell. The next row's first cell is an account, which has no line break.
    const size_t line_end = cell.rfind('\n');
    if (m_columns == 0 && line_end != std::string_view::npos) {
      m_columns = m_column + 1;
      m_ready += cell.substr(0, line_end + 1);
      m_column = 0;
      cell.remove_prefix(line_end + 1);
    } else if (m_column + 1 == m_columns && line_end != std::string_view::npos) {
      append_escaped(cell.substr(0, line_end));
      m_ready += '\n';
      m_column = 0;
      cell.remove_prefix(line_end + 1);
    }
    append_escaped(cell);
    if (!is_last) {
      m_ready += k_separator;
      ++m_column;
    }
    return true;
  }

  Input* m_output;
  std::string m_delimiter;
  size_t m_columns = 0; // Known once the header has been read.
  size_t m_column = 0;
  std::string m_ready;
  size_t m_given = 0;
};

template <typename Record>
void unescape_fields(Record& record, Arena& arena) {
  for (const model::Field<Record>& field : model::fields_of<Record>()) {
    if (field.text == nullptr || !(record.*field.text).value_or("").contains(k_escape)) {
      continue;
    }
    std::string text;
    bool is_escaped = false;
    for (const char byte : *(record.*field.text)) {
      if (const size_t place = is_escaped ? k_letters.find(byte) : k_letters.npos; place != k_letters.npos) {
        text += k_special[place];
      } else if (byte != k_escape) {
        text += byte;
      }
      is_escaped = byte == k_escape;
    }
    record.*field.text = arena.keep(text);
  }
}

} // namespace

// Its first byte occurs only once in it, so no text before it can overlap with it.
std::string random_delimiter() {
  constexpr std::string_view k_alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
  constexpr size_t k_length = 12;
  std::random_device device;
  std::uniform_int_distribution<size_t> place(0, k_alphabet.size() - 1);
  std::string delimiter(1, k_separator);
  while (delimiter.size() < k_length) {
    delimiter += k_alphabet[place(device)];
  }
  return delimiter;
}

Input escaped_rows(Input& output, std::string delimiter) {
  return {output.name(), RowEscaper(output, std::move(delimiter))};
}

void unescape(model::Job& job, Arena& arena) {
  unescape_fields(job, arena);
}

void unescape(model::Step& step, Arena& arena) {
  unescape_fields(step, arena);
}

} // namespace tresor::sources::slurm_commands
