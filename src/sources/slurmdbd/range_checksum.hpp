#pragma once

#include "sources/slurmdbd/session.hpp"

#include <unordered_map>

namespace tresor::sources::slurmdbd {

// The checksum of a range of jobs that is read whole, computed from the rows as they arrive. That spares the server a
// second pass over them. Where it differs from the server's, as for some text in latin1, the range is read once more.
class RangeChecksum {
public:
  explicit RangeChecksum(Instant horizon) : m_horizon(horizon) {}

  // For the rows of one of the range's tables. `columns` is as for Session::checksum_sql().
  Connection::OnRow observer(const Session& session, const std::string& table, std::string_view columns, bool is_jobs);

  // Once all rows have been read.
  int64_t sum_of_settled() const;
  int64_t fresh_jobs() const;

private:
  // With its steps and suspensions.
  struct Job {
    int64_t sum = 0;
    std::optional<bool> is_settled; // Empty if the job's own row is missing.
  };

  Instant m_horizon;
  std::unordered_map<uint64_t, Job> m_jobs;
};

// As the server's CRC32().
int64_t crc32_of(std::string_view text);

} // namespace tresor::sources::slurmdbd
