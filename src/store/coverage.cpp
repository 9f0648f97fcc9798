#include "store/coverage.hpp"

#include "model/coverage_evidence.hpp"

#include <map>
#include <mutex>

namespace tresor::store {
namespace {

void add_stored_totals(const Snapshot& snapshot, const Cluster& cluster, model::CoverageEvidence& evidence) {
  const Window before_jobs{.to = snapshot.contents(cluster).period.from};
  for (const std::string_view period : {"hour", "day", "month"}) {
    snapshot.scan_rollups(cluster, period, before_jobs, [&](model::Rollup rollup) {
      rollup.period = period;
      evidence.add(rollup);
    });
  }
  evidence.add_reported_usage(snapshot.facts(cluster));
}

// The jobs are treated as one export.
model::CoverageRecords infer_coverage(const Snapshot& snapshot, const Cluster& cluster) {
  const Instant clock = now();
  model::CoverageEvidence evidence(clock);
  Instant latest_shown = 0;
  Instant latest_taken = 0;
  JobQuery query{.columns = model::CoverageEvidence::columns()};
  query.columns.emplace_back(&model::Job::as_of);
  snapshot.scan(cluster, query, [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
    evidence.add(job);
    if (job.origin >= model::origin::k_text) {
      latest_shown = std::max(
          {latest_shown, job.submit.value_or(0), job.end.value_or(0), job.start.value_or(0) + job.elapsed.value_or(0)});
      latest_taken = std::max(latest_taken, job.as_of.value_or(0));
    }
    return true;
  });
  add_stored_totals(snapshot, cluster, evidence);
  model::CoverageRecords records{.earliest_usage = evidence.earliest_usage()};
  if (!evidence.has_dated_jobs() || evidence.sign_of_filter()) {
    return records;
  }

  // A time that no job shows came from --as-of, a dump or a sync. One past the clock came from a bad record.
  Window span = evidence.export_window(cluster.zone());
  const bool was_stated = cluster.last_sync != 0 || evidence.is_from_database() || latest_taken > latest_shown;
  const Instant taken = cluster.last_sync != 0 ? cluster.as_of : latest_taken;
  span.to = was_stated && taken <= clock + k_day ? taken : std::min({span.to, taken, clock});
  records.sources = evidence.as_sources_without_holes(span, {}, cluster.zone());
  return records;
}

} // namespace

model::CoverageRecords coverage_records(const Snapshot& snapshot, const Cluster& cluster) {
  if (std::optional<model::CoverageRecords> stored = model::CoverageRecords::load(snapshot.facts(cluster))) {
    return *std::move(stored);
  }
  // Inferring reads every job, and a report or a server asks many times.
  static std::mutex mutex;
  static std::map<std::tuple<Path, int64_t, Instant, int64_t>, model::CoverageRecords> inferred;
  const std::scoped_lock lock(mutex);
  const auto key = std::tuple(snapshot.directory(), cluster.id, cluster.as_of, snapshot.contents(cluster).bytes);
  if (!inferred.contains(key)) {
    inferred[key] = infer_coverage(Snapshot(snapshot.directory()), cluster); // The caller's may be restricted.
  }
  return inferred[key];
}

model::Coverage coverage_of(const Snapshot& snapshot, const Cluster& cluster) {
  return coverage_records(snapshot, cluster).combined();
}

} // namespace tresor::store
