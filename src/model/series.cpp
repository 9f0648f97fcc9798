#include "model/series.hpp"

#include "base/error.hpp"
#include "model/resources.hpp"

#include <algorithm>

namespace tresor::model {

void Usage::add(const Usage& other, int64_t times) {
  bool overflowed = false;
  const auto add_to = [&](int64_t& sum, int64_t part) {
    overflowed |= __builtin_mul_overflow(part, times, &part);
    overflowed |= __builtin_add_overflow(sum, part, &sum);
  };
  add_to(seconds, other.seconds);
  for_each_resource([&](const AllocatedResource& resource, size_t /*index*/) {
    add_to(this->*resource.seconds, other.*resource.seconds);
    if (resource.recovered_seconds != nullptr) {
      add_to(this->*resource.recovered_seconds, other.*resource.recovered_seconds);
    }
  });
  add_to(unknown_gpu_seconds_least, other.unknown_gpu_seconds_least);
  add_to(unknown_gpu_seconds_most, other.unknown_gpu_seconds_most);
  if (overflowed) {
    throw Error("a total does not fit in 64 bits; narrow the window, or look for jobs with absurd sizes");
  }
}

void JobCounts::add(const JobCounts& other, int64_t times) {
  all += other.all * times;
  for_each_resource([&](const AllocatedResource& resource, size_t /*index*/) {
    this->*resource.unknown += other.*resource.unknown * times;
  });
  gpu_unbounded += other.gpu_unbounded * times;
  suspect += other.suspect * times;
}

size_t Series::period_of(Instant moment) const {
  if (m_recent_period < m_edges.size() - 1 && m_edges[m_recent_period] <= moment &&
      moment < m_edges[m_recent_period + 1]) {
    return m_recent_period;
  }
  return static_cast<size_t>(std::ranges::upper_bound(m_edges, moment) - m_edges.begin()) - 1;
}

Series::Cell& Series::cell(size_t period) {
  if (m_recent_cell == nullptr || period != m_recent_period) {
    m_recent_period = period;
    m_recent_window = period == k_undated ? Window{0, 0} : Window{m_edges[period], m_edges[period + 1]};
    m_recent_cell = &m_cells[period];
  }
  return *m_recent_cell;
}

void Series::spread(Window span, size_t first, size_t last, const Usage& rate, int64_t sign) {
  if (first == last) {
    cell(first).partial.add(rate, sign * span.seconds());
    return;
  }
  cell(first).partial.add(rate, sign * (m_edges[first + 1] - span.from));
  if (last > first + 1) {
    cell(first + 1).rate_change.add(rate, sign);
    cell(last).rate_change.add(rate, -sign);
  }
  cell(last).partial.add(rate, sign * (span.to - m_edges[last]));
}

void Series::add_run(Window run, const Usage& rate, const JobCounts& job) {
  const Window whole{m_edges.front(), m_edges.back()};
  const Window span = run.clipped_to(whole);
  if (span.seconds() == 0 && !whole.contains(run.from)) {
    return;
  }
  const size_t first = period_of(span.from);
  const size_t last = span.to <= m_edges[first + 1] ? first : period_of(span.to - 1);
  cell(first).arriving.add(job);
  spread(span, first, last, rate, 1);
  cell(last).leaving.add(job);
}

void Series::add_gap(Window gap, const Usage& rate) {
  const Window span = gap.clipped_to({m_edges.front(), m_edges.back()});
  if (span.seconds() > 0) {
    spread(span, period_of(span.from), period_of(span.to - 1), rate, -1);
  }
}

void Series::add_undated(int64_t seconds, const Usage& rate, const JobCounts& job) {
  cell(k_undated).partial.add(rate, seconds);
  cell(k_undated).arriving.add(job);
}

void Series::absorb(Series& other) {
  m_cells.merge(other.m_cells);
  for (const auto& [period, theirs] : other.m_cells) {
    Cell& ours = m_cells[period];
    ours.partial.add(theirs.partial);
    ours.rate_change.add(theirs.rate_change);
    ours.arriving.add(theirs.arriving);
    ours.leaving.add(theirs.leaving);
  }
  other.m_cells.clear();
  other.m_recent_cell = nullptr;
}

void Series::sweep(const std::function<void(size_t period, const UsageTotals& totals)>& on_period) const {
  Usage rate;
  JobCounts present;
  size_t next = 0;
  const auto report = [&](size_t period, const Usage& partial, const JobCounts& arriving) {
    UsageTotals totals{.usage = partial, .present = present, .arriving = arriving};
    totals.usage.add(rate, m_edges[period + 1] - m_edges[period]);
    on_period(period, totals);
  };
  for (const auto& [period, changes] : m_cells) {
    if (period == k_undated) {
      on_period(period, {.usage = changes.partial, .present = changes.arriving, .arriving = changes.arriving});
      break;
    }
    for (; present.all > 0 && next < period; ++next) {
      report(next, {}, {});
    }
    rate.add(changes.rate_change);
    present.add(changes.arriving);
    report(period, changes.partial, changes.arriving);
    present.add(changes.leaving, -1);
    next = period + 1;
  }
}

} // namespace tresor::model
