// What the rows of jobs and of steps have in common.
#pragma once

#include "base/arena.hpp"
#include "sources/slurmdbd/rows.hpp"
#include "sources/slurmdbd/tres_names.hpp"

namespace tresor::sources::slurmdbd {

// The fields of a record that are each one column, and of the same kind. Missing columns are left out.
template <typename Record, typename Value>
class Binding {
public:
  using Pair = std::pair<Value Record::*, std::string_view>;

  Binding(const Rows& rows, std::initializer_list<Pair> pairs) {
    for (const auto& [member, name] : pairs) {
      if (const Column column = rows.column(name)) {
        m_columns.emplace_back(member, column);
      }
    }
  }

  template <typename Read>
  void fill(Record& record, Read read) const {
    for (const auto& [member, column] : m_columns) {
      record.*member = read(column);
    }
  }

private:
  std::vector<std::pair<Value Record::*, Column>> m_columns;
};

// Reads cells into text that outlives the row.
class CellReader {
public:
  CellReader(const Rows& rows, TresNames& tres, Arena& arena) : m_rows(rows), m_tres(tres), m_arena(arena) {}

  Text text(Column column) const;
  Text tres(Column column, const TresNames::NameOfCount& name_of = nullptr) const;
  Text state(Column column) const;
  Text node_list(Column column) const;
  Int time_limit(Column column) const;

  // The seconds of the suspensions that are over. `open_since` is the start of one that is not, or 0.
  Int suspended(Column column, Instant open_since, Instant end) const;

  // During a suspension the column holds its start less the earlier total. Gives that moment, or 0.
  Instant stopped_clock(Column column) const;

private:
  const Rows& m_rows;
  TresNames& m_tres;
  Arena& m_arena;
};

} // namespace tresor::sources::slurmdbd
