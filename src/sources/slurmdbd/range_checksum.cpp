#include "sources/slurmdbd/range_checksum.hpp"

#include "base/text.hpp"

#include <zlib.h>

namespace tresor::sources::slurmdbd {

int64_t crc32_of(std::string_view text) {
  return static_cast<int64_t>(crc32_z(0, reinterpret_cast<const Bytef*>(text.begin()), text.size()));
}

Connection::OnRow RangeChecksum::observer(const Session& session, const std::string& table, std::string_view columns,
                                          bool is_jobs) {
  const auto names = session.tables().find(table);
  const Column key = names != session.tables().end() ? find_column(names->second, "job_db_inx") : std::nullopt;
  if (!key) {
    return nullptr;
  }
  const Column end = is_jobs ? find_column(names->second, "time_end") : std::nullopt;
  return [this, key, end, places = session.checksum_columns(table, columns),
          joined = std::string()](std::span<const Text> cells) mutable {
    joined.clear();
    for (const size_t place : places) {
      if (cells[place]) {
        (joined += '|') += *cells[place];
      }
    }
    Job& job = m_jobs[parse_unsigned(cells[*key].value_or("")).value_or(0)];
    job.sum += crc32_of(joined);
    if (end) {
      job.is_settled = Window{1, m_horizon}.contains(parse_int(cells[*end].value_or("")).value_or(0));
    }
  };
}

int64_t RangeChecksum::sum_of_settled() const {
  int64_t sum = 0;
  for (const auto& [key, job] : m_jobs) {
    sum += job.is_settled == true ? job.sum : 0;
  }
  return sum;
}

int64_t RangeChecksum::fresh_jobs() const {
  return std::ranges::count_if(m_jobs, [](const auto& entry) { return entry.second.is_settled == false; });
}

} // namespace tresor::sources::slurmdbd
