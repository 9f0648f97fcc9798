#include "ingest/import_coverage.hpp"

#include "base/calendar.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "sources/forwarding_sink.hpp"
#include "store/coverage.hpp"

#include <atomic>
#include <mutex>
#include <set>

namespace tresor::ingest {
namespace {

// A sync has all jobs for the time that it asked for, unless slurmdbd may have purged some.
model::SourceCoverage coverage_of_sync(const sources::SyncedCluster& synced, Instant taken,
                                       const model::CoverageEvidence& evidence, const Zone& zone) {
  const Instant kept_from = std::max(synced.from, synced.purged_before);
  if (!evidence.has_dated_jobs()) {
    // A database without jobs, and without totals of earlier ones, belongs to a new cluster.
    const bool is_new = synced.purged_before == k_max_time && evidence.earliest_usage() == k_max_time;
    return model::SourceCoverage{.from = is_new ? synced.from : std::min(kept_from, taken), .to = taken};
  }
  if (synced.from >= synced.purged_before && synced.from != k_min_time) {
    return model::SourceCoverage{.from = synced.from, .to = taken};
  }
  const Instant shown_from = std::max(synced.from, evidence.export_window(zone).from);
  model::SourceCoverage source = evidence.as_source({.from = shown_from, .to = taken});
  if (kept_from == k_min_time) {
    source.uncut_since = evidence.earliest_submit();
    return source;
  }
  source.from = std::min(kept_from, shown_from);
  if (synced.purged_before != k_max_time && evidence.lowest_id() > 1) {
    source.uncut_since = 0;
  }
  return source;
}

// The first and the last date in a row that could not be read, where it has sacct's usual form of times.
std::optional<std::pair<std::string_view, std::string_view>> dates_in(std::string_view row) {
  constexpr size_t k_year_size = 4;
  constexpr size_t k_date_size = 10;
  std::optional<std::pair<std::string_view, std::string_view>> dates;
  for (size_t dash = row.find('-', k_year_size); dash != std::string_view::npos; dash = row.find('-', dash + 1)) {
    if (const std::string_view date = row.substr(dash - k_year_size, k_date_size); parse_time(date)) {
      dates = dates ? std::pair(std::min(dates->first, date), std::max(dates->second, date)) : std::pair(date, date);
    }
  }
  return dates;
}

} // namespace

class ImportCoverage::Observer : public sources::ForwardingSink {
public:
  Observer(sources::RecordSink& source, std::string name, Instant clock)
      : sources::ForwardingSink(source), m_name(std::move(name)), m_clock(clock), m_whole(clock) {}

  void job(std::string_view cluster, const model::Job& job, std::span<const model::Step> steps) override {
    sources::ForwardingSink::job(cluster, job, steps);
    add(cluster, job);
  }

  void rollup(std::string_view cluster, const model::Rollup& rollup) override {
    sources::ForwardingSink::rollup(cluster, rollup);
    add(cluster, rollup);
  }

  void bad_row(int64_t line, std::string_view row, std::string_view cause) override {
    sources::ForwardingSink::bad_row(line, row, cause);
    if (const auto dates = dates_in(row)) {
      const std::scoped_lock lock(m_skipped_mutex);
      m_skipped_dates.emplace(dates->first, dates->second);
    }
  }

  // The days on which the job of a skipped row may have run.
  model::Coverage skipped_days(const Zone& zone) const {
    model::Coverage days;
    for (const auto& [first, last] : m_skipped_dates) {
      days.add({.from = parse_period(first, zone).from, .to = parse_period(last, zone).to});
    }
    return days;
  }

  // The next two are valid after this.
  void finish() {
    for (Shard& shard : m_shards) {
      for (const auto& [cluster, evidence] : std::exchange(shard.clusters, {})) {
        m_clusters.try_emplace(lower(cluster), m_clock).first->second.add(evidence);
        m_whole.add(evidence);
      }
    }
  }

  // One query made the whole source, so its window and its filter hold for each cluster in it.
  const model::CoverageEvidence& whole() const { return m_whole; }

  model::CoverageEvidence evidence_of(const std::vector<std::string>& names) const {
    model::CoverageEvidence evidence(m_clock);
    for (const auto& [cluster, part] : m_clusters) {
      if (std::ranges::contains(names, cluster)) {
        evidence.add(part);
      }
    }
    return evidence;
  }

  const std::string& name() const { return m_name; }
  std::optional<sources::SyncResult>& sync_result() { return m_sync_result; }

private:
  using ByCluster = std::map<std::string, model::CoverageEvidence, std::less<>>;

  // Each reading thread has its own, so that none waits for another.
  struct alignas(64) Shard {
    std::mutex mutex;
    ByCluster clusters;
  };

  template <typename Record>
  void add(std::string_view cluster, const Record& record) {
    static std::atomic<size_t> threads = 0;
    thread_local const size_t thread = threads++;
    Shard& shard = m_shards[thread % m_shards.size()];
    const std::scoped_lock lock(shard.mutex);
    auto found = shard.clusters.find(cluster);
    if (found == shard.clusters.end()) {
      found = shard.clusters.try_emplace(std::string(cluster), m_clock).first;
    }
    found->second.add(record);
  }

  std::array<Shard, 4> m_shards;
  std::mutex m_skipped_mutex;
  std::set<std::pair<std::string, std::string>> m_skipped_dates;
  std::string m_name;
  Instant m_clock;
  ByCluster m_clusters;
  model::CoverageEvidence m_whole;
  std::optional<sources::SyncResult> m_sync_result;
};

Window parse_covered_span(std::string_view text, const Zone& zone) {
  const size_t dots = text.find("..");
  if (dots != std::string_view::npos && dots + 2 == text.size()) {
    throw CallError("--covers needs an end, such as {}now", printable(text));
  }
  const Window span = dots == std::string_view::npos
                          ? parse_period(text, zone)
                          : Window{.from = dots == 0 ? k_min_time : parse_moment(text.substr(0, dots), zone),
                                   .to = parse_moment(text.substr(dots + 2), zone)};
  if (span.seconds() == 0) {
    throw CallError("--covers {} holds no time; FROM is included, and TO is not", printable(text));
  }
  if (span.to > now() + k_day) {
    throw CallError("--covers {} ends in the future; give the time at which the export was taken", printable(text));
  }
  return span.clipped_to({.to = now()});
}

void keep_inferred_coverage(const Path& store, store::Transaction& transaction) {
  for (const store::Cluster& cluster : transaction.clusters()) {
    model::WritableFacts& facts = transaction.facts(cluster.id);
    if (!model::CoverageRecords::load(facts)) {
      log_step("Inferring the coverage of {} from its jobs", cluster.name);
      store::coverage_records(store::Snapshot(store), cluster).add_to(facts);
    }
  }
}

ImportCoverage::ImportCoverage(std::optional<std::string> covers, bool has_stated_as_of)
    : m_covers(std::move(covers)), m_has_stated_as_of(has_stated_as_of), m_clock(now()) {}

ImportCoverage::~ImportCoverage() = default;

sources::RecordSink& ImportCoverage::observe(sources::RecordSink& source, std::string name) {
  return *m_observers.emplace_back(std::make_unique<Observer>(source, std::move(name), m_clock));
}

void ImportCoverage::set_sync_result(const sources::RecordSink& observer, sources::SyncResult result) {
  const auto found = std::ranges::find_if(m_observers, [&](const auto& own) { return own.get() == &observer; });
  (*found)->sync_result() = std::move(result);
}

const sources::SyncResult* ImportCoverage::sync_result(size_t source) const {
  const std::optional<sources::SyncResult>& result = m_observers[source]->sync_result();
  return result ? &*result : nullptr;
}

// --as-of dates every file of the import, but only the export with the latest jobs can reach that far.
Instant ImportCoverage::end_of_export(const Observer& observer, const Target& target, Instant as_of) {
  const Instant shown = std::min(observer.whole().export_window(target.zone).to, as_of);
  const auto has_later_jobs = [&](const std::unique_ptr<Observer>& other) {
    return other->whole().latest_submit() >= shown && other.get() != &observer &&
           other->evidence_of(target.names).latest_submit() >= shown;
  };
  const bool reaches_as_of =
      observer.whole().is_from_database() || (m_has_stated_as_of && std::ranges::none_of(m_observers, has_later_jobs));
  return reaches_as_of ? as_of : shown;
}

void ImportCoverage::record(const Target& target, std::span<const Instant> as_of, std::vector<std::string>& notes) {
  std::ranges::for_each(m_observers, &Observer::finish);
  model::CoverageEvidence reported(m_clock);
  reported.add_reported_usage(target.facts);
  model::CoverageRecords records{.earliest_usage = reported.earliest_usage()};
  if (m_covers) {
    const Window span = parse_covered_span(*m_covers, target.zone);
    records.sources.push_back({.from = span.from, .to = span.to});
  }
  for (size_t place = 0; place < m_observers.size(); ++place) {
    Observer& observer = *m_observers[place];
    const model::CoverageEvidence evidence = observer.evidence_of(target.names);
    records.earliest_usage = std::min(records.earliest_usage, evidence.earliest_usage());
    if (const std::optional<sources::SyncResult>& sync = observer.sync_result()) {
      for (const sources::SyncedCluster& synced : sync->clusters) {
        if (synced.sees_all_jobs && std::ranges::contains(target.names, lower(synced.name))) {
          records.sources.push_back(coverage_of_sync(synced, sync->taken, evidence, target.zone));
        }
      }
      continue;
    }
    if (m_covers || !evidence.has_dated_jobs()) {
      continue;
    }
    if (const std::optional<std::string> sign = observer.whole().sign_of_filter()) {
      const std::string note = fmt::format("The jobs in {} seem to be a selection: {}. They count, but the time that "
                                           "they span stays incomplete. If they are all that the cluster ran, import "
                                           "them with --covers FROM..TO.",
                                           printable(observer.name()), *sign);
      if (!std::ranges::contains(notes, note)) {
        notes.push_back(note);
      }
      continue;
    }
    const Window span{.from = observer.whole().export_window(target.zone).from,
                      .to = end_of_export(observer, target, as_of[place])};
    records.sources.append_range(
        evidence.as_sources_without_holes(span, observer.skipped_days(target.zone), target.zone));
  }
  records.add_to(target.facts);
}

} // namespace tresor::ingest
