// The rows of one of slurmdbd's tables, whether they come from a dump or from a server.
#pragma once

#include "base/error.hpp"
#include "sources/sink.hpp"

#include <span>
#include <string>
#include <vector>

namespace tresor::sources::slurmdbd {

using ColumnNames = std::vector<std::string>;

// A column's place in its table. Columns come and go with Slurm's releases, so it may have none.
using Column = std::optional<size_t>;

Column find_column(const ColumnNames& names, std::string_view name);

// A row that cannot be what slurmdbd wrote.
class BadRow : public Error {
public:
  using Error::Error;
};

// Slurm's "unset" and "unlimited", in 32 bits and in 64.
constexpr int64_t k_unset = 0xfffffffe;
constexpr int64_t k_infinite = 0xffffffff;
constexpr int64_t k_unset_64 = -2;
constexpr int64_t k_infinite_64 = -1;

class Rows {
public:
  // By itself this has no rows, which stands for a table that is missing.
  explicit Rows(std::string table = "", ColumnNames names = {});
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;
  virtual ~Rows() = default;

  // Moves to the next row, and ends the views into the last.
  virtual bool next() { return false; }

  // Of rows that are held in memory.
  virtual size_t held_count() const { return 0; }

  bool exists() const { return !m_names.empty(); }

  // `older` is the column's name in earlier releases.
  Column column(std::string_view name, std::string_view older = "") const;

  // Nothing for NULL and for a missing column.
  Text text(Column column) const { return column ? m_cells[*column] : std::nullopt; }
  Name name(Column column) const;

  // Keeps all 64 bits of an unsigned number. These throw BadRow for text that is no number.
  Int bits(Column column) const {
    if (!column || !m_cells[*column]) {
      return std::nullopt;
    }
    return whole_number(*column);
  }
  std::optional<double> real(Column column) const;

  // Nothing for Slurm's unset and unlimited.
  Int number(Column column) const {
    const Int value = bits(column);
    return value == k_unset || value == k_infinite || value == k_unset_64 || value == k_infinite_64 ? Int() : value;
  }

  // 0 for them.
  Int time(Column column) const;

  // Hands the current row to the sink as a bad one.
  void reject(RecordSink& sink, const BadRow& fault) const;

  // Calls the function for each row, and rejects those for which it throws BadRow.
  void for_each(RecordSink& sink, const std::function<void()>& on_row);

protected:
  std::span<Text> cells() { return m_cells; }
  void set_line(int64_t line) { m_line = line; }

private:
  int64_t whole_number(size_t column) const;
  [[noreturn]] void refuse(size_t column, std::string_view expected) const;

  std::string m_table;
  ColumnNames m_names;
  std::vector<Text> m_cells;
  int64_t m_line = 0;
};

} // namespace tresor::sources::slurmdbd
