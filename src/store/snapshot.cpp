#include "store/snapshot.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/plausibility.hpp"
#include "store/catalogue/reader_mark.hpp"
#include "store/job_batch.hpp"
#include "store/segments/segment_choice.hpp"
#include "store/segments/summaries.hpp"

#include <unordered_map>

namespace tresor::store {
namespace {

// Segment::lives also holds the recorded times of suspect jobs, such as a Start in 1970.
Instant earliest_plausible_time(const Segment& segment) {
  if (segment.first_submit >= model::k_earliest_slurm_time) {
    return std::min(segment.first_submit, segment.runs.from);
  }
  const bool has_unset_clock =
      segment.lives.from < model::k_earliest_slurm_time && segment.runs.from >= model::k_earliest_slurm_time;
  return has_unset_clock ? segment.runs.from : segment.lives.from;
}

// Ids are given out in turn, so pages of them take a fraction of the time and memory of grouping by id.
class LatestSubmits {
public:
  // Returns the id's latest submit time if it has been added before.
  Int add(int64_t id, Instant submit) {
    if (const int64_t first = id & -k_page_size; m_page == nullptr || first != m_first_id) {
      m_page = &m_pages[first];
      m_first_id = first;
    }
    uint32_t& after_latest = m_page->at(static_cast<size_t>(id & (k_page_size - 1)));
    const bool is_known = after_latest != 0;
    after_latest = std::max(after_latest, static_cast<uint32_t>(std::clamp<int64_t>(submit + 1, 1, UINT32_MAX)));
    return is_known ? Int(after_latest - 1) : Int();
  }

private:
  static constexpr int64_t k_page_size = 64;
  using Page = std::array<uint32_t, k_page_size>;

  std::unordered_map<int64_t, Page> m_pages;
  Page* m_page = nullptr;
  int64_t m_first_id = 0;
};

} // namespace

bool Snapshot::exists(const Path& directory) {
  return Catalogue::exists(directory);
}

void Snapshot::refuse_as_empty(const Path& directory) {
  throw Error("there is no data in {} yet. To start, run this on the cluster:\n\n"
              "  tresor sync --sacct\n\n"
              "Elsewhere, 'tresor import FILE' reads an export of sacct or a dump of slurmdbd's database. "
              "--store or TRESOR_STORE names another store.",
              printable(directory.string()));
}

Snapshot::Snapshot(const Path& directory) : m_directory(directory), m_mark(std::make_unique<ReaderMark>(directory)) {
  if (!exists(directory)) {
    refuse_as_empty(directory);
  }
  m_catalogue = std::make_unique<Catalogue>(directory);
  m_mark->narrow_to(m_catalogue->generation());
}

Snapshot::Snapshot(std::unique_ptr<Catalogue> draft) : m_directory(draft->store()), m_catalogue(std::move(draft)) {}

Snapshot::~Snapshot() = default;

const std::vector<Cluster>& Snapshot::clusters() const {
  return m_catalogue->clusters();
}

const Cluster& Snapshot::cluster(std::string_view name) const {
  std::vector<std::string_view> names;
  for (const Cluster& cluster : clusters()) {
    if (equals_ignoring_case(cluster.name, name)) {
      return cluster;
    }
    names.emplace_back(cluster.name);
  }
  throw CallError("the store has no cluster {}; it has {}.{}", in_quotes(name),
                  names.empty() ? "none" : printable(fmt::format("{}", fmt::join(names, ", "))),
                  suggestion(name, names));
}

const model::Facts& Snapshot::facts(const Cluster& cluster) const {
  return m_catalogue->facts(cluster.id);
}

ClusterContents Snapshot::contents(const Cluster& cluster) const {
  ClusterContents contents;
  Window period{k_max_time, k_min_time};
  for (const Segment& segment : m_catalogue->segments(cluster.id)) {
    contents.bytes += m_catalogue->file_size(segment.jobs_file()) + m_catalogue->file_size(segment.steps_file());
    if (segment.bucket.kind == SegmentKind::stubs) {
      continue;
    }
    contents.jobs += segment.jobs;
    contents.steps += segment.steps;
    contents.unfinished_jobs += segment.bucket.kind == SegmentKind::unfinished ? segment.jobs : 0;
    contents.undated_jobs += segment.undated_jobs;
    period = {std::min(period.from, earliest_plausible_time(segment)), std::max(period.to, segment.runs.to)};
  }
  contents.period = period.from <= period.to ? period : Window{0, 0};
  return contents;
}

std::optional<ImportRecord> Snapshot::last_import() const {
  return m_catalogue->last_import();
}

void Snapshot::restrict_to(const Cluster& cluster, Condition condition) {
  m_restrictions.emplace_back(cluster.id, std::move(condition));
}

JobFilter Snapshot::restricted(const Cluster& cluster, const JobFilter& filter) const {
  JobFilter narrowed = filter;
  for (const auto& [id, condition] : m_restrictions) {
    if (id == cluster.id && !filter.includes_hidden) {
      narrowed.condition = all_of({narrowed.condition, condition});
    }
  }
  return narrowed;
}

void Snapshot::read_summaries(const Cluster& cluster, Window alive, const model::Summariser& summariser,
                              const std::function<void(std::string_view summary)>& on_summary) const {
  for (const Segment& segment : segments_for(*m_catalogue, cluster.id, {.alive = alive})) {
    m_catalogue->check_present(segment.jobs_file());
    const std::optional<std::string> stored = stored_summary(*m_catalogue, segment, summariser);
    on_summary(stored ? *stored : summarise(*m_catalogue, segment, summariser));
  }
}

void Snapshot::find_repeated_ids(const Cluster& cluster, const JobFilter& filter,
                                 const std::function<void(int64_t id, Instant latest_submit)>& on_id) const {
  LatestSubmits latest;
  std::unordered_map<int64_t, Instant> repeated;
  const OnBatch reader = [&](JobBatch& batch) {
    const NumberColumn ids = batch.numbers(&model::Job::id);
    const NumberColumn submits = batch.numbers(&model::Job::submit);
    for (size_t row = 0; row < batch.size(); ++row) {
      if (const Int submit =
              ids.is_set(row) && submits.is_set(row) ? latest.add(ids.values[row], submits.values[row]) : Int()) {
        repeated[ids.values[row]] = *submit;
      }
    }
  };
  scan_in_parallel(cluster, {.filter = filter}, {}, {&reader, 1});
  for (const auto& [id, submit] : repeated) {
    on_id(id, submit);
  }
}

} // namespace tresor::store
