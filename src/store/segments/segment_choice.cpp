#include "store/segments/segment_choice.hpp"

#include "store/segments/computed_columns.hpp"

namespace tresor::store {
namespace {

bool names_column(std::string_view columns, std::string_view name) {
  for (size_t at = columns.find(name); at != std::string_view::npos; at = columns.find(name, at + 1)) {
    if (columns[at - 1] == ' ' && columns[at + name.size()] == ' ') {
      return true;
    }
  }
  return false;
}

// Most files hold no suspect record, and a question about those need not open them.
bool rules_out(const Condition& condition, const Segment& segment) {
  if (condition.test == Condition::Test::all) {
    return std::ranges::any_of(condition.parts, [&](const Condition& part) { return rules_out(part, segment); });
  }
  return condition.column == model::JobColumn(&model::Job::suspect) && !has_column(segment, *condition.column);
}

} // namespace

std::vector<Segment> segments_for(const Catalogue& catalogue, int64_t cluster, const JobFilter& filter) {
  std::vector<int64_t> ids = filter.ids;
  std::ranges::sort(ids);
  std::vector<Segment> segments = catalogue.segments(cluster);
  std::erase_if(segments, [&](const Segment& segment) {
    const bool is_finished = segment.bucket.kind == SegmentKind::finished;
    const bool is_alive = !is_finished || segment.undated_jobs > 0 ||
                          (segment.lives.from <= filter.alive.to && segment.lives.to >= filter.alive.from);
    return segment.bucket.kind == SegmentKind::stubs || !is_alive || (filter.only_unfinished && is_finished) ||
           rules_out(filter.condition, segment) ||
           (!ids.empty() && !segment.ids.holds_any(ids) && !segment.base_ids.holds_any(ids));
  });
  return segments;
}

bool has_column(const Segment& segment, model::JobColumn column) {
  return is_computed(column) || names_column(segment.job_columns, column->name);
}

bool has_column(const Segment& segment, model::StepColumn column) {
  return names_column(segment.step_columns, column->name);
}

} // namespace tresor::store
