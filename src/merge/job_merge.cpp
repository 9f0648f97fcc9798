#include "merge/job_merge.hpp"

#include "merge/field_merge.hpp"
#include "merge/suspect_merge.hpp"
#include "model/piece.hpp"
#include "model/plausibility.hpp"
#include "model/run.hpp"
#include "slurm/job_id.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace tresor::merge {
namespace {

template <typename Record>
bool has_span(const Record& record) {
  return record.start.value_or(0) != 0 && record.end.value_or(0) > *record.start;
}

// sacct's output can be cut by -T. The database cannot.
bool may_be_cut(const Int& source) {
  return source == model::origin::k_text || source == model::origin::k_json;
}

model::Piece own_piece(const model::Job& job) {
  return {{*job.start, *job.end}, job.elapsed, job.start_other || job.origin < model::origin::k_text};
}

// A local time in a repeated hour has two readings. If one record knows which is right, the merged record takes it.
void resolve_repeated_hour(std::span<const model::Job* const> records, Int model::Job::* time, Int model::Job::* other,
                           model::Job& merged) {
  for (const model::Job* record : records) {
    if (record->*other && (record->*time == merged.*time || record->*other == merged.*time)) {
      merged.*other = record->*time == merged.*time ? record->*other : record->*time;
    }
  }
  for (const model::Job* record : records) {
    if (merged.*other && !(record->*other) && (record->*time == merged.*time || record->*time == merged.*other)) {
      merged.*time = record->*time;
      merged.*other = std::nullopt;
    }
  }
}

void merge_timing(std::span<const model::Job* const> records, model::Job& merged, Arena& arena) {
  const bool is_over = model::is_finished(merged.state, merged.end);
  if (is_over && merged.origin == model::origin::k_database && merged.start && merged.end.value_or(0) != 0) {
    merged.elapsed = std::nullopt; // It follows from the database's times and suspensions.
    return;
  }
  std::vector<model::Piece> pieces;
  Int spanless_elapsed;
  for (const model::Job* record : records) {
    if (record->pieces) {
      pieces.append_range(model::parse_pieces(*record->pieces));
    } else if (has_span(*record)) {
      pieces.push_back(own_piece(*record));
    } else if (model::is_finished(record->state, record->end) && record->start.value_or(0) == 0 &&
               record->elapsed.value_or(0) > 0) {
      spanless_elapsed = std::max(spanless_elapsed, record->elapsed);
    }
  }
  pieces = model::reduce_pieces(std::move(pieces));
  if (pieces.empty()) {
    return;
  }
  if (is_over) {
    merged.start = pieces.front().span.from;
    merged.end = pieces.back().span.to;
    merged.elapsed = pieces.size() > 1 ? Int() : first_known(pieces[0].elapsed, spanless_elapsed);
  }
  if (!is_over || pieces.size() > 1 || (pieces[0].is_doubtful && may_be_cut(merged.origin) && !merged.start_other)) {
    merged.pieces = arena.keep(model::format_pieces(pieces));
  }
}

// sacct -T cuts a step at the edges of its window. The merged step gets the span that holds all such pieces.
void cover_all_pieces(std::span<const model::Step* const> records, model::Step& merged) {
  for (const model::Step* record : records) {
    if (!may_be_cut(merged.origin) || !has_span(merged) || !has_span(*record) ||
        (record->start >= merged.start && record->end <= merged.end)) {
      continue;
    }
    merged.elapsed = record->start <= merged.start && record->end >= merged.end ? record->elapsed : Int();
    merged.start = std::min(merged.start, record->start);
    merged.end = std::max(merged.end, record->end);
  }
}

using StepKey = std::pair<Int, Int>;

StepKey step_key(const model::Step& step) {
  return {step.id, step.het_component};
}

bool are_in_strict_order(model::StepRange steps) {
  std::optional<StepKey> last;
  return std::ranges::all_of(
      steps, [&](const model::Step& step) { return std::exchange(last, step_key(step)) < step_key(step); });
}

} // namespace

void date_runaway(model::Job& job) {
  if (model::looks_like_runaway(job) && known_time(job.start) && !job.checked_at) {
    job.as_of = std::max(job.as_of, Int(*job.start + *job.elapsed));
  }
}

void normalise(model::Job& job, Arena& arena) {
  if (job.origin == model::origin::k_scontrol && model::is_open(job)) {
    job.seen_by_controller = job.as_of;
  }
  date_runaway(job);
  if (job.end.value_or(0) == 0) {
    return;
  }
  if (!model::is_finished(job.state, job.end)) {
    if (job.state == "PENDING") {
      job.start = job.start ? Int(0) : Int();
    } else if (has_span(job) && may_be_cut(job.origin)) {
      job.pieces = arena.keep(model::format_pieces({own_piece(job)}));
    }
    job.end = 0;
  } else if (may_be_cut(job.origin) && model::is_after_export_window(job)) {
    job.end = std::nullopt;
  }
}

model::Job merge_jobs(const model::Job& left, const model::Job& right, Arena& arena) {
  const std::optional<model::Job> corrected_left = without_outranked_times(left, right);
  const std::optional<model::Job> corrected_right = without_outranked_times(right, left);
  const std::array records{corrected_left ? &*corrected_left : &left, corrected_right ? &*corrected_right : &right};
  model::Job merged = merge_fields(records, arena);
  merged.checked_at = std::max(records[0]->checked_at, records[1]->checked_at);
  if (model::is_open(merged)) {
    merged.seen_by_controller = std::max(left.seen_by_controller, right.seen_by_controller);
  }
  resolve_repeated_hour(records, &model::Job::submit, &model::Job::submit_other, merged);
  resolve_repeated_hour(records, &model::Job::start, &model::Job::start_other, merged);
  merge_timing(records, merged, arena);
  return merged;
}

void merge_steps(model::StepList& steps, Arena& arena) {
  if (are_in_strict_order(steps)) {
    return;
  }
  std::vector<std::pair<StepKey, size_t>> sorted;
  sorted.reserve(steps.size());
  for (const model::Step& step : steps) {
    sorted.emplace_back(step_key(step), sorted.size());
  }
  std::ranges::sort(sorted);
  const auto have_same_key = [](const auto& left, const auto& right) { return left.first == right.first; };
  auto groups = std::views::chunk_by(sorted, have_same_key);
  // A narrow JobID column cuts off the ids of steps. Such steps are dropped if another source names as many.
  const auto is_nameless = [](const auto& group) { return group.front().first.first <= slurm::k_first_nameless_step; };
  const bool drops_nameless = 2 * std::ranges::count_if(groups, is_nameless) <= std::ranges::distance(groups);

  model::StepList merged;
  std::vector<model::Step> copies;
  std::vector<const model::Step*> records;
  for (const auto group : groups) {
    if (drops_nameless && is_nameless(group)) {
      continue;
    }
    copies.clear();
    for (const auto& [key, place] : group) {
      copies.push_back(steps[place]);
    }
    records.resize(copies.size());
    std::ranges::transform(copies, records.begin(), [](const model::Step& step) { return &step; });
    model::Step step = copies.size() == 1 ? copies[0] : merge_fields(records, arena);
    cover_all_pieces(records, step);
    merged.push_back(step);
  }
  steps.replace_with(std::move(merged));
}

} // namespace tresor::merge
