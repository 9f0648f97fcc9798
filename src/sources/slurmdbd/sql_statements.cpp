#include "sources/slurmdbd/sql_statements.hpp"

#include "base/text.hpp"
#include "sources/slurmdbd/sql_tokens.hpp"

#include <charconv>
#include <set>

namespace tresor::sources::slurmdbd {
namespace {

using Kind = SqlTokens::Kind;

// MySQL's own limit.
constexpr size_t k_most_columns = 4096;

class StatementReader {
public:
  StatementReader(Input& input, DumpListener& listener) : m_tokens(input), m_listener(listener) {}

  void read() {
    try {
      while (advance_or_end()) {
        read_statement();
      }
    } catch (const BadRow& fault) {
      m_tokens.refuse(fault.what());
    }
    if (!m_saved_settings.empty()) {
      m_tokens.refuse_cut_off();
    }
  }

private:
  // A dump saves these settings in its first lines and restores them in its last, which shows that it is whole.
  void watch_settings(std::string_view comment) {
    for (const std::string setting : {"@OLD_CHARACTER_SET_CLIENT", "@OLD_SQL_MODE"}) {
      if (comment.contains(setting + "=")) {
        m_saved_settings.insert(setting);
      } else if (comment.contains("=" + setting)) {
        m_saved_settings.erase(setting);
      }
    }
  }

  bool advance_or_end() {
    for (m_text.clear(); (m_kind = m_tokens.next(m_text)) == Kind::comment; m_text.clear()) {
      watch_settings(m_text);
    }
    return m_kind != Kind::end;
  }

  void advance() {
    if (!advance_or_end()) {
      m_tokens.refuse_cut_off();
    }
  }

  bool is_symbol(char symbol) const { return m_kind == Kind::symbol && m_text[0] == symbol; }
  bool is_word(std::initializer_list<std::string_view> keywords) const {
    return m_kind == Kind::word &&
           std::ranges::any_of(keywords, [&](std::string_view word) { return equals_ignoring_case(m_text, word); });
  }

  void skip_words(std::initializer_list<std::string_view> keywords) {
    while (is_word(keywords)) {
      advance();
    }
  }

  [[noreturn]] void refuse_token(std::string_view expected) const {
    // A string is not quoted: it may be part of a script.
    m_tokens.refuse(
        fmt::format("expected {} but found {}", expected, m_kind == Kind::string ? "a string" : in_quotes(m_text)));
  }

  void expect(char symbol, std::string_view expected) {
    if (!m_tokens.take(symbol)) {
      advance();
      refuse_token(expected);
    }
  }

  void read_statement() {
    if (is_word({"INSERT", "REPLACE"})) {
      read_insert();
    } else if (is_word({"CREATE"})) {
      read_create();
    } else if (is_word({"USE"})) {
      advance();
      m_listener.use_database(m_text);
    } else if (is_word({"DELIMITER"})) {
      skip_routines();
      return;
    } else if (!is_symbol(';') && !is_word({"ALTER", "ANALYZE", "BEGIN", "CHANGE", "COMMIT", "DROP", "FLUSH", "GRANT",
                                            "LOCK", "SELECT", "SET", "START", "STOP", "TRUNCATE", "UNLOCK"})) {
      refuse_token("an SQL statement");
    }
    while (!is_symbol(';')) {
      advance();
    }
  }

  // Stored routines stand between two DELIMITER lines.
  void skip_routines() {
    while (trim(m_tokens.rest_of_line()) != ";") {
      do {
        advance();
      } while (!is_word({"DELIMITER"}));
    }
  }

  // Without the database that may stand before it. Moves past the name.
  std::string take_table_name() {
    std::string name;
    do {
      name = m_kind == Kind::word ? m_text.substr(m_text.rfind('.') + 1) : m_text;
      advance();
    } while (name.empty() || (m_kind == Kind::word && m_text.starts_with('.')));
    return name;
  }

  void add_column(ColumnNames& columns) const {
    if (columns.size() == k_most_columns) {
      m_tokens.refuse(fmt::format("the table has more than {} columns", k_most_columns));
    }
    columns.push_back(m_text);
  }

  void read_create() {
    advance();
    skip_words({"OR", "REPLACE"});
    if (!is_word({"TABLE"})) {
      return;
    }
    skip_words({"TABLE", "IF", "NOT", "EXISTS"});
    const std::string table = take_table_name();
    if (!is_symbol('(')) {
      return;
    }
    ColumnNames columns;
    bool starts_definition = true;
    for (int depth = 1; depth > 0; starts_definition = depth == 1 && is_symbol(',')) {
      advance();
      if (starts_definition &&
          !is_word({"PRIMARY", "UNIQUE", "KEY", "INDEX", "CONSTRAINT", "FOREIGN", "FULLTEXT", "SPATIAL", "CHECK"})) {
        add_column(columns);
      }
      depth += is_symbol('(') ? 1 : 0;
      depth -= is_symbol(')') ? 1 : 0;
    }
    bool is_latin1 = false;
    for (; !is_symbol(';'); advance()) {
      is_latin1 = is_latin1 || is_word({"latin1"});
    }
    m_listener.create_table(table, std::move(columns), is_latin1);
  }

  void read_insert() {
    skip_words({"INSERT", "REPLACE", "LOW_PRIORITY", "DELAYED", "IGNORE", "INTO"});
    const std::string table = take_table_name();
    ColumnNames columns;
    if (is_symbol('(')) {
      do {
        advance();
        add_column(columns);
      } while (m_tokens.take(','));
      expect(')', "the end of the column names");
      advance();
    }
    if (!m_listener.begin_insert(table, columns)) {
      return;
    }
    if (!is_word({"VALUES", "VALUE"})) {
      refuse_token("VALUES");
    }
    do {
      read_row();
    } while (m_tokens.take(','));
    advance();
    if (!is_symbol(';') && !is_word({"ON"})) {
      refuse_token("another row or the end of the statement");
    }
  }

  void read_row() {
    expect('(', "a row");
    const int64_t line = m_tokens.line();
    m_row.clear();
    m_ends.clear();
    do {
      const bool is_set = read_value();
      m_ends.emplace_back(m_row.size(), is_set);
    } while (m_ends.size() < k_most_columns && m_tokens.take(','));
    expect(')', "a comma or the end of the row");

    m_cells.clear();
    size_t start = 0;
    for (const auto& [end, is_set] : m_ends) {
      m_cells.push_back(is_set ? Text(std::string_view(m_row.data() + start, end - start)) : std::nullopt);
      start = end;
    }
    m_listener.row(m_cells, line);
  }

  // Appends the value to the row, and returns false for NULL.
  bool read_value() {
    const size_t start = m_row.size();
    Kind kind = m_tokens.next(m_row);
    if (kind == Kind::word && m_row[start] == '_') {
      // A character set, such as _binary.
      m_row.resize(start);
      kind = m_tokens.next(m_row);
    }
    if (kind == Kind::end) {
      m_tokens.refuse_cut_off();
    }
    const std::string_view text(m_row.data() + start, m_row.size() - start);
    if (kind == Kind::symbol || kind == Kind::comment) {
      m_tokens.refuse(fmt::format("expected a value but found {}", in_quotes(text)));
    }
    if (kind == Kind::word && text.size() > 1 && text[0] == '0' && text[1] == 'x') {
      decode_hexadecimal(start);
    } else if (kind == Kind::word && text[0] > '9' && equals_ignoring_case(text, "NULL")) {
      m_row.resize(start);
      return false;
    }
    return true;
  }

  void decode_hexadecimal(size_t start) {
    size_t out = start;
    for (size_t in = start + 2; in < m_row.size(); in += 2) {
      unsigned char byte = 0;
      const char* digits = m_row.data() + in;
      if (in + 1 == m_row.size() || std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
        m_tokens.refuse("a hexadecimal value is broken or cut off");
      }
      m_row[out++] = static_cast<char>(byte);
    }
    m_row.resize(out);
  }

  SqlTokens m_tokens;
  DumpListener& m_listener;
  Kind m_kind = Kind::end;
  std::string m_text;
  std::set<std::string> m_saved_settings;

  std::string m_row;
  std::vector<std::pair<size_t, bool>> m_ends;
  std::vector<Text> m_cells;
};

} // namespace

void read_statements(Input& input, DumpListener& listener) {
  StatementReader(input, listener).read();
}

} // namespace tresor::sources::slurmdbd
