#include "model/coverage.hpp"

#include <algorithm>

namespace tresor::model {
namespace {

// Its presence also shows that the cluster's coverage is recorded. The time is the key, so that clusters that are
// merged keep both values.
struct EarliestUsage {
  static constexpr std::string_view k_table = "earliest_usage";
  Int time;

  void describe(FactFields& fields) { fields.key("time", time); }
};

bool is_plain_span(const SourceCoverage& source) {
  return source.uncut_since == 0 && source.first_id == 0 && source.last_id == 0;
}

bool ids_continue(const SourceCoverage& earlier, const SourceCoverage& later) {
  return earlier.last_id != 0 && later.first_id != 0 && later.first_id <= *earlier.last_id + 1 &&
         earlier.last_id < later.next_id;
}

} // namespace

void Coverage::add(Window span) {
  if (span.seconds() == 0) {
    return;
  }
  const auto first = std::ranges::lower_bound(m_spans, span.from, {}, &Window::to);
  const auto last = std::ranges::upper_bound(m_spans, span.to, {}, &Window::from);
  if (first < last) {
    span = {.from = std::min(span.from, first->from), .to = std::max(span.to, std::prev(last)->to)};
  }
  m_spans.insert(m_spans.erase(first, last), span);
}

std::vector<Window> Coverage::covered_in(Window window) const {
  std::vector<Window> parts;
  for (const Window& span : m_spans) {
    if (const Window part = span.clipped_to(window); part.seconds() > 0) {
      parts.push_back(part);
    }
  }
  return parts;
}

std::vector<Window> Coverage::gaps_in(Window window) const {
  std::vector<Window> gaps;
  for (const Window& part : covered_in(window)) {
    if (part.from > window.from) {
      gaps.push_back({.from = window.from, .to = part.from});
    }
    window.from = part.to;
  }
  if (window.seconds() > 0) {
    gaps.push_back(window);
  }
  return gaps;
}

bool Coverage::covers(Window window) const {
  const auto span = std::ranges::lower_bound(m_spans, window.to, {}, &Window::to);
  return window.seconds() == 0 || (span != m_spans.end() && span->from <= window.from);
}

std::optional<CoverageRecords> CoverageRecords::load(const Facts& facts) {
  const std::vector<EarliestUsage> earliest = facts.all<EarliestUsage>();
  if (earliest.empty()) {
    return std::nullopt;
  }
  return CoverageRecords{.sources = facts.all<SourceCoverage>(), .earliest_usage = *earliest.front().time};
}

void CoverageRecords::add_to(WritableFacts& facts) const {
  const std::vector<EarliestUsage> earliest = facts.all<EarliestUsage>();
  if (earliest.empty() || earliest_usage < earliest.front().time) {
    facts.put(EarliestUsage{.time = earliest_usage}, 0);
  }
  for (const SourceCoverage& source : sources) {
    facts.put(source, 0);
  }

  // Each sync adds a plain span. They are joined, so that the table stays small.
  Coverage joined;
  for (const SourceCoverage& source : facts.all<SourceCoverage>()) {
    if (is_plain_span(source)) {
      joined.add({.from = *source.from, .to = *source.to});
      facts.erase(source);
    }
  }
  for (const Window& span : joined.spans()) {
    facts.put(SourceCoverage{.from = span.from, .to = span.to}, 0);
  }
}

Coverage CoverageRecords::combined() const {
  Coverage coverage;
  for (const SourceCoverage& source : sources) {
    const bool is_from_start = source.uncut_since != 0 && source.uncut_since <= earliest_usage;
    coverage.add({.from = is_from_start ? k_min_time : *source.from, .to = *source.to});
  }
  for (const SourceCoverage& later : sources) {
    if (coverage.covers({.from = *later.from - 1, .to = *later.from})) {
      continue;
    }
    for (const SourceCoverage& earlier : sources) {
      if (ids_continue(earlier, later)) {
        coverage.add({.from = *earlier.to, .to = std::min(*later.from, *later.to)});
      }
    }
  }
  return coverage;
}

} // namespace tresor::model
