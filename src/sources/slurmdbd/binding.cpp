#include "sources/slurmdbd/binding.hpp"

#include "slurm/state.hpp"

namespace tresor::sources::slurmdbd {

Text CellReader::text(Column column) const {
  const Text cell = m_rows.text(column);
  return cell ? Text(m_arena.keep(*cell)) : std::nullopt;
}

Text CellReader::tres(Column column, const TresNames::NameOfCount& name_of) const {
  return column ? Text(m_arena.keep(m_tres.translate(m_rows.text(column).value_or(""), name_of))) : std::nullopt;
}

Text CellReader::state(Column column) const {
  const Int code = m_rows.bits(column);
  if (!code) {
    return std::nullopt;
  }
  if (const slurm::State* state = slurm::state_of_code(*code)) {
    return state->name;
  }
  throw BadRow("state is {}, which is none of Slurm's", *code);
}

Text CellReader::node_list(Column column) const {
  const std::string_view list = m_rows.text(column).value_or("");
  return column ? Text(list == "None assigned" || list == "(null)" ? "" : m_arena.keep(list)) : std::nullopt;
}

Int CellReader::time_limit(Column column) const {
  return m_rows.bits(column).transform([](int64_t minutes) {
    if (minutes == k_infinite) {
      return model::k_unlimited;
    }
    return minutes == k_unset ? model::k_partition_limit : minutes;
  });
}

Instant CellReader::stopped_clock(Column column) const {
  // No job is suspended for 15 years, and none ran before 1985.
  constexpr int64_t k_longest_total = 15 * k_day * 365;
  const int64_t value = m_rows.number(column).value_or(0);
  return value > k_longest_total ? value : 0;
}

Int CellReader::suspended(Column column, Instant open_since, Instant end) const {
  const Instant stopped = stopped_clock(column);
  if (stopped == 0) {
    return m_rows.number(column);
  }
  return std::max<int64_t>((end != 0 ? end : open_since) - stopped, 0);
}

} // namespace tresor::sources::slurmdbd
