// Snapshot's ways of listing jobs.

#include "store/segments/segment_cursor.hpp"
#include "store/segments/segment_sql.hpp"
#include "store/snapshot.hpp"

#include <fmt/ranges.h>

namespace tresor::store {
namespace {

model::JobColumns order_columns() {
  return {&model::Job::submit,        &model::Job::id,        &model::Job::base_id, &model::Job::array_task,
          &model::Job::pending_tasks, &model::Job::het_offset};
}

struct OpenSegment {
  JobOrder order;
  std::unique_ptr<SegmentCursor> cursor;
};

std::string order_list(std::span<const SortKey> order, std::string_view prefix) {
  std::string list;
  for (const SortKey& key : order) {
    list += fmt::format("{}\"{}\" {} NULLS LAST, ", prefix, key.column->name, key.descending ? "DESC" : "ASC");
  }
  return fmt::format("{1}{0}cluster, {0}submit, {0}id, {0}file, {0}job_row", prefix, list);
}

} // namespace

// Each segment is in order, so this merges those whose submit times overlap.
void Snapshot::scan(const Cluster& cluster, const JobQuery& query, const OnJob& on_job) const {
  JobQuery wanted{restricted(cluster, query.filter), query.columns, query.step_columns};
  wanted.columns.append_range(order_columns());
  const std::vector<Segment> segments = segments_for(*m_catalogue, cluster.id, wanted.filter);
  for (const Segment& segment : segments) { // A missing or cut file is refused before any row is given.
    m_catalogue->check_present(segment.jobs_file());
    if (segment.steps > 0 && !query.step_columns.empty()) {
      m_catalogue->check_present(segment.steps_file());
    }
  }
  std::vector<OpenSegment> open;
  for (auto unopened = segments.begin();;) {
    const auto first = std::ranges::min_element(open, {}, &OpenSegment::order);
    if (unopened != segments.end() && (open.empty() || unopened->first_submit <= std::get<0>(first->order))) {
      if (auto cursor = std::make_unique<SegmentCursor>(*m_catalogue, *unopened++, wanted); cursor->next()) {
        open.push_back({order_of(cursor->job()), std::move(cursor)});
      }
    } else if (open.empty() || !on_job(first->cursor->job(), first->cursor->read_steps())) {
      return;
    } else if (first->cursor->next()) {
      first->order = order_of(first->cursor->job());
    } else {
      open.erase(first);
    }
  }
}

void Snapshot::scan_sorted(std::span<const ClusterFilter> filters, const JobQuery& query,
                           std::span<const SortKey> order, std::optional<int64_t> limit,
                           const OnClusterJob& on_job) const {
  model::JobColumns columns = query.columns;
  columns.append_range(model::JobColumns{&model::Job::submit, &model::Job::id});
  for (const SortKey& key : order) {
    columns.push_back(key.column);
  }
  remove_duplicates(columns);

  Statement jobs;
  std::vector<Segment> with_steps;
  for (size_t place = 0; place < filters.size(); ++place) {
    const JobFilter filter = restricted(*filters[place].cluster, filters[place].filter);
    const std::vector<Segment> segments = segments_for(*m_catalogue, filters[place].cluster->id, filter);
    if (segments.empty()) {
      continue;
    }
    std::ranges::copy_if(segments, std::back_inserter(with_steps), [](const Segment& s) { return s.steps > 0; });
    model::JobColumns needed = columns;
    add_columns_of(filter.condition, needed);
    jobs.sql += fmt::format("{}SELECT {}::BIGINT AS cluster, file, job_row{} FROM {} WHERE ",
                            jobs.sql.empty() ? "" : " UNION ALL ", place, column_list(columns),
                            jobs_of(*m_catalogue, segments, needed, true));
    append_condition(jobs, filter.condition);
  }
  if (jobs.sql.empty()) {
    return;
  }
  jobs.sql = fmt::format("FROM ({}) ORDER BY {}{}", jobs.sql, order_list(order, ""),
                         limit ? fmt::format(" LIMIT {}", *limit) : "");

  model::StepColumns step_columns = with_steps.empty() ? model::StepColumns() : query.step_columns;
  if (!step_columns.empty()) {
    step_columns.append_range(model::StepColumns{&model::Step::id, &model::Step::het_component});
    jobs.sql = fmt::format("SELECT j.*{} FROM ({}) j LEFT JOIN {} s USING (file, job_row) ORDER BY {}, s.id, "
                           "s.het_component NULLS FIRST",
                           column_list(step_columns, "s."), jobs.sql,
                           steps_of(*m_catalogue, with_steps, step_columns, true), order_list(order, "j."));
  }

  allow_spilling();
  const AllCores all_cores;
  constexpr size_t k_first_job_cell = 3;
  Query rows(jobs);
  Arena arena;
  model::Job job = blank_record(columns);
  const model::Step blank_step = blank_record(step_columns);
  std::vector<model::Step> steps;
  for (bool has_row = rows.next(); has_row; arena.clear(), steps.clear()) {
    const Cluster& cluster = *filters[static_cast<size_t>(*rows.number(0))].cluster;
    const std::pair<Text, Int> identity{arena.keep(*rows.text(1)), rows.number(2)};
    read_record(rows, k_first_job_cell, columns, job, arena);
    for (; has_row && std::pair(rows.text(1), rows.number(2)) == identity; has_row = rows.next()) {
      if (!step_columns.empty()) {
        read_record(rows, k_first_job_cell + columns.size(), step_columns, steps.emplace_back(blank_step), arena);
        if (!steps.back().id) { // The join gives one empty step for a job that has none.
          steps.pop_back();
        }
      }
    }
    if (!on_job(cluster, job, steps)) {
      return;
    }
  }
}

} // namespace tresor::store
