// The time for which the store has all of a cluster's jobs. docs/reference/coverage.md has the rules.
#pragma once

#include "base/time.hpp"
#include "model/fact.hpp"

namespace tresor::model {

// A set of moments. A span from k_min_time means that the cluster had no earlier jobs.
class Coverage {
public:
  void add(Window span);

  // In order, and no two touch.
  const std::vector<Window>& spans() const { return m_spans; }

  // The end of the last span, or k_min_time.
  Instant end() const { return m_spans.empty() ? k_min_time : m_spans.back().to; }

  std::vector<Window> covered_in(Window window) const;
  std::vector<Window> gaps_in(Window window) const;
  bool covers(Window window) const;

private:
  std::vector<Window> m_spans;
};

// A cluster's property: "yes" if PrivateData hid other users' jobs from the last sync.
constexpr std::string_view k_jobs_hidden_property = "jobs_hidden";

// A cluster's property: "yes" if the database that was last synced showed no recent sign of life.
constexpr std::string_view k_database_stalled_property = "database_stalled";

// What one source covered. The sources are kept apart and combined on reading, so their order does not matter.
struct SourceCoverage {
  static constexpr std::string_view k_table = "source_coverage";
  Int from;
  Int to;

  // The first Submit of a source that shows no sign of a cut. It covers from the start, unless another source knows
  // of earlier usage. 0 for other sources.
  Int uncut_since = 0;

  // At `from` the source has every id from first_id up to but not including next_id, and at `to` all jobs up to
  // last_id have ended. If one source's ids go on where another's stop, no job lies between them. 0 if unknown.
  Int first_id = 0;
  Int next_id = 0;
  Int last_id = 0;

  void describe(FactFields& fields) {
    fields.key("from", from).key("to", to).key("uncut_since", uncut_since);
    fields.key("first_id", first_id).key("next_id", next_id).key("last_id", last_id);
  }
};

// All that is stored about one cluster's coverage.
struct CoverageRecords {
  std::vector<SourceCoverage> sources;
  Instant earliest_usage = k_max_time; // The cluster had been used by this time, according to any source.

  // Nothing if they were never recorded, as in a store of format 1.
  static std::optional<CoverageRecords> load(const Facts& facts);

  // Adds these to what is stored.
  void add_to(WritableFacts& facts) const;

  Coverage combined() const;
};

} // namespace tresor::model
