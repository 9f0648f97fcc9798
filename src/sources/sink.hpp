#pragma once

#include "base/time.hpp"
#include "model/fact.hpp"
#include "model/job.hpp"
#include "model/rollup.hpp"

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace tresor::sources {

// Receives what one source holds. `cluster` is "" where the source names none. Any thread may call it, and the order
// of records does not matter.
class RecordSink {
public:
  // Runs once the source has been read, when its cluster and as-of time are known.
  using FactChange = std::function<void(model::WritableFacts& facts, Instant as_of)>;

  virtual ~RecordSink() = default;

  // The zone in which the source's local times are written.
  virtual const Zone& zone(std::string_view cluster) = 0;

  // The job needs `origin`, and `id` or `base_id`. Its steps take its origin. Steps or timeline events whose job has
  // no row here come with a job that has only its ids and stub = 1; the store finds their attempt by their times.
  virtual void job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) = 0;

  virtual void rollup(std::string_view cluster, const model::Rollup& rollup) = 0;

  // For facts that depend on those already stored. Changes run in the order in which they were given.
  virtual void change_facts(std::string_view cluster, FactChange change) = 0;

  template <typename Fact>
  void fact(std::string_view cluster, Fact fact) {
    if constexpr (requires { Fact::k_shared; }) {
      cluster = k_no_cluster;
    }
    change_facts(cluster,
                 [fact = std::move(fact)](model::WritableFacts& facts, Instant as_of) { facts.put(fact, as_of); });
  }

  // The source cannot have been taken before this moment. The times of jobs and steps count without this call.
  virtual void attest(Instant moment) = 0;

  // Throws an Error that names file, line and cause; with --skip-bad-rows it keeps the row aside and returns.
  virtual void bad_row(int64_t line, std::string_view row, std::string_view cause) = 0;

  // A sentence for the summary: a guess that was made, or what the source lacks for which report. Repeats are dropped.
  virtual void note(std::string text) = 0;

  // The "cluster" of facts that belong to none.
  static constexpr std::string_view k_no_cluster = "\n";
};

} // namespace tresor::sources
