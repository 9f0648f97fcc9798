#pragma once

#include "model/packed_job.hpp"
#include "sources/formats.hpp"

#include <deque>
#include <mutex>

namespace tresor::test {

// Keeps the jobs and notes that a reader gives.
class CollectingSink : public sources::RecordSink {
public:
  explicit CollectingSink(std::string_view zone_name = "UTC") : m_zone(&Zone::named(zone_name)) {}

  // Recognises and reads the text as a file named "input".
  std::string_view read(std::string text, std::vector<std::string> columns = {});

  const Zone& zone(std::string_view /*cluster*/) override { return *m_zone; }
  void job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) override;
  void rollup(std::string_view /*cluster*/, const model::Rollup& /*rollup*/) override { ++rollups; }
  void change_facts(std::string_view /*cluster*/, FactChange change) override { changes.push_back(std::move(change)); }
  void attest(Instant moment) override { attested = std::max(attested, moment); }
  void bad_row(int64_t line, std::string_view row, std::string_view cause) override;
  void note(std::string text) override;

  std::deque<model::PackedJob> jobs;
  std::vector<std::string> clusters; // Of each job.
  std::vector<FactChange> changes;
  std::vector<std::string> notes;
  int64_t rollups = 0;
  Instant attested = 0;

private:
  const Zone* m_zone;
  std::mutex m_mutex;
};

} // namespace tresor::test
