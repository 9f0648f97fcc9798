#include "usage/slurm_rules/cluster_usage.hpp"

#include "slurm/tres.hpp"
#include "store/parallel_scan.hpp"
#include "usage/slurm_rules/hourly_sums.hpp"
#include "usage/slurm_rules/reservations.hpp"

#include <deque>

namespace tresor::slurm_rules {
namespace {

constexpr int64_t k_base_state = 0xf;
constexpr int64_t k_future = 6;
constexpr int64_t k_cloud = 1 << 7;
constexpr int64_t k_powered_down = 1 << 12;

bool is_registration(const Event& event) {
  return event.node.value_or("").empty() && event.state.value_or(0) == 0;
}

bool is_controller_outage(const Event& event) {
  return event.node.value_or("").empty() && event.state.value_or(0) != 0;
}

// The claims on one TRES in one hour, before they are cut to its capacity.
struct Cell {
  int64_t capacity = 0;
  ClusterUsage claims;
};

// Each claim gets the room that those before it leave.
void add_hour(ClusterUsage& sum, const Cell& cell, bool is_energy) {
  int64_t room = cell.capacity;
  const auto take = [&](int64_t claim) {
    const int64_t given = std::clamp<int64_t>(claim, 0, room);
    room -= given;
    return given;
  };
  sum.allocated += is_energy ? cell.claims.allocated : take(cell.claims.allocated);
  sum.down += take(cell.claims.down);
  sum.planned_down += take(cell.claims.planned_down);
  const int64_t planned = take(cell.claims.planned);
  sum.planned += planned;
  sum.overcommitted += is_energy ? cell.claims.allocated : cell.claims.planned - planned;
  sum.idle += room;
}

class Hours {
public:
  Hours(const Replay& replay, const ClusterRules& rules)
      : m_replay(replay), m_rules(rules), m_width(replay.tres().size()), m_bookings(bookings(replay)),
        m_cells(replay.hour_count() * m_width) {
    for (const Booking& booking : m_bookings) {
      if (booking.has_flag(Reservation::k_ignore_jobs)) {
        m_ignoring_jobs.emplace(booking.reservation.id.value_or(0), booking.span);
      }
    }
    add_registrations();
    add_reservations();
    add_node_outages();
    add_controller_outages();
    add_jobs();
  }

  std::vector<ClusterUsage> totals(CalendarUnit unit) const {
    std::vector<size_t> period_ends;
    for (const Instant edge : period_edges(m_replay.window(), unit, m_replay.cluster().zone())) {
      period_ends.push_back(static_cast<size_t>((edge - m_replay.window().from) / k_hour));
    }
    std::vector<ClusterUsage> sums(m_width);
    for (size_t tres = 0; tres < m_width; ++tres) {
      ClusterUsage& sum = sums[tres];
      const bool is_energy = m_replay.tres().names()[tres] == TresSet::k_energy;
      int64_t periods = 0;
      size_t hour = 0;
      for (const size_t end : period_ends) {
        Int highest;
        for (; hour < end; ++hour) {
          if (const Cell& cell = m_cells[(hour * m_width) + tres]; cell.claims.is_registered) {
            add_hour(sum, cell, is_energy);
            highest = std::max(highest.value_or(0), cell.claims.count);
          }
        }
        periods += highest ? 1 : 0;
        sum.count += highest.value_or(0);
      }
      sum.is_registered = periods > 0;
      sum.count /= std::max<int64_t>(periods, 1);
    }
    return sums;
  }

private:
  using Claim = int64_t ClusterUsage::*;

  Cell& cell(size_t hour, size_t tres) { return m_cells[(hour * m_width) + tres]; }

  void claim(size_t hour, Claim kind, const Amounts& amounts, int64_t times = 1) {
    for (size_t tres = 0; tres < m_width; ++tres) {
      cell(hour, tres).claims.*kind += amounts[tres] * times;
    }
  }

  void claim(Window span, Claim kind, const Amounts& counts, int64_t times = 1) {
    m_replay.for_each_hour(span, [&](size_t hour, Window part) { claim(hour, kind, counts, part.seconds() * times); });
  }

  void add_registrations() {
    for (const Event& event : m_replay.events()) {
      const std::string list = event.tres.value_or("");
      for (size_t tres = 0; tres < m_width && is_registration(event); ++tres) {
        const std::string& name = m_replay.tres().names()[tres];
        const Int count = name == TresSet::k_energy ? 0 : slurm::tres_count(list, name);
        if (count && name != "node") {
          m_replay.for_each_hour(span_of(event.start, event.end), [&](size_t hour, Window part) {
            cell(hour, tres).capacity += *count * part.seconds();
            cell(hour, tres).claims.count = *count;
            cell(hour, tres).claims.is_registered = true;
          });
        }
      }
    }
  }

  void add_reservations() {
    for (const Booking& booking : m_bookings) {
      const bool is_maintenance = booking.has_flag(Reservation::k_maintenance);
      for (const auto& [index, hour] : booking.hours) {
        if (!booking.has_flag(Reservation::k_ignore_jobs)) {
          claim(index, is_maintenance ? &ClusterUsage::planned_down : &ClusterUsage::allocated, hour.reserved);
        }
      }
    }
  }

  bool is_planned(int64_t state) const {
    const bool is_off = (state & k_powered_down) != 0;
    return (m_rules.all_powered_down_nodes_are_planned_down && is_off) ||
           (m_rules.cloud_and_future_nodes_are_planned_down &&
            ((state & k_base_state) == k_future || (is_off && (state & k_cloud) != 0)));
  }

  void add_node_outages() {
    for (const Event& event : m_replay.events()) {
      const Window span = span_of(event.start, event.end).clipped_to(m_replay.window());
      if (!is_node_outage(event) || span.seconds() == 0) {
        continue;
      }
      const Amounts counts = m_replay.tres().counts(event.tres.value_or(""));
      const Claim kind = is_planned(event.state.value_or(0)) ? &ClusterUsage::planned_down : &ClusterUsage::down;
      claim(span, kind, counts);
      for (const Booking& booking : m_bookings) {
        const Window shared = span.clipped_to(booking.span);
        if (shared.seconds() > 0 && booking.has_flag(Reservation::k_maintenance) && booking.holds(event.node)) {
          claim(shared, kind, counts, -1);
          claim(shared, &ClusterUsage::planned_down, counts);
        }
      }
    }
  }

  // What one thread has summed of the jobs.
  struct JobSums {
    HourlySums allocated;
    HourlySums in_outages;
    HourlySums waiting;
    Amounts counts;
  };

  // While the controller was away, all that no job used is down.
  void add_controller_outages() {
    for (const Event& event : m_replay.events()) {
      const Window span = span_of(event.start, event.end).clipped_to(m_replay.window());
      if (is_controller_outage(event) && span.seconds() > 0) {
        m_outages.push_back(span);
        claim(span, &ClusterUsage::down, m_replay.tres().counts(event.tres.value_or("")));
      }
    }
  }

  static Window whole_run(const Job& job) { return {job.run_start.value_or(0), job.run_end.value_or(0)}; }

  void add_job(const Job& job, JobSums& sums) const {
    const Window run = whole_run(job);
    m_replay.tres().count(job, sums.counts);
    sums.allocated.add(run, sums.counts);
    auto outage = std::ranges::upper_bound(m_outages, run.from, {}, &Window::to);
    for (; outage != m_outages.end() && outage->from < run.to; ++outage) {
      sums.in_outages.add(run.clipped_to(*outage), sums.counts);
    }
    const bool has_wait = job.reservation_id.value_or(0) == 0 ||
                          (m_rules.waits_count_where_jobs_are_ignored && m_ignoring_jobs.contains(*job.reservation_id));
    if (has_wait && job.eligible > 0) {
      const int64_t cpus = job.req_cpus.value_or(0) * std::max<int64_t>(job.pending_task_count.value_or(1), 1);
      sums.waiting.add(span_of(job.eligible, job.start.value_or(0) != 0 ? job.start : job.end), {&cpus, 1});
    }
  }

  void add_jobs() {
    const Window window = m_replay.window();
    JobColumns columns{&Job::run_start, &Job::run_end,  &Job::eligible,       &Job::start,
                       &Job::end,       &Job::req_cpus, &Job::reservation_id, &Job::pending_task_count};
    columns.append_range(m_replay.tres().job_columns());
    std::deque<JobSums> all_sums;
    scan_in_parallel(m_replay.snapshot(), m_replay.cluster(), window, columns, [&] {
      JobSums& sums = all_sums.emplace_back(HourlySums(window, m_width),
                                            HourlySums(window, m_outages.empty() ? 0 : m_width), HourlySums(window, 1));
      return [this, &sums](const Job& job) { add_job(job, sums); };
    });
    for (const JobSums& sums : all_sums) {
      sums.allocated.sweep([&](size_t hour, size_t tres, int64_t sum) { cell(hour, tres).claims.allocated += sum; });
      sums.in_outages.sweep([&](size_t hour, size_t tres, int64_t sum) { cell(hour, tres).claims.down -= sum; });
      sums.waiting.sweep([&](size_t hour, size_t tres, int64_t sum) { cell(hour, tres).claims.planned += sum; });
    }
    m_replay.scan_irregular_jobs({}, [&](const Job& job) { correct_for(job); });
  }

  // A reservation counts in full, and its jobs do not, unless it ignores them.
  void correct_for(const Job& job) {
    const bool is_reserved = job.reservation_id > 0;
    claim(whole_run(job), &ClusterUsage::allocated, m_replay.tres().counts(job), -1);
    for (const Window outage : m_outages) {
      claim(whole_run(job).clipped_to(outage), &ClusterUsage::down, m_replay.tres().counts(job));
    }
    if (job.eligible == 0) {
      return;
    }
    for (const Window outage : m_outages) {
      m_replay.for_each_hour(held_span(job).clipped_to(outage), [&](size_t hour, Window part) {
        // Here a suspension counts only if it fills the job's whole hour.
        Amounts busy = m_replay.tres().counts(job);
        busy[TresSet::k_cpu] *= m_replay.charged(job, m_replay.hour(hour))[TresSet::k_cpu] > 0 ? 1 : 0;
        claim(hour, &ClusterUsage::down, busy, -part.seconds());
      });
    }
    if (!is_reserved) {
      m_replay.for_each_hour(held_span(job), [&](size_t hour, Window part) {
        claim(hour, &ClusterUsage::allocated, m_replay.charged(job, part));
      });
    }
    for (auto [match, last] = m_ignoring_jobs.equal_range(job.reservation_id.value_or(-1)); match != last; ++match) {
      claim(held_span(job).clipped_to(match->second), &ClusterUsage::allocated, m_replay.tres().counts(job));
    }
    if (const auto energy = m_replay.tres().find(TresSet::k_energy); energy && !is_reserved) {
      m_replay.for_each_hour(held_span(job), [&](size_t hour, Window) {
        cell(hour, *energy).claims.allocated += job.energy_joules.value_or(0);
      });
    }
  }

  const Replay& m_replay;
  const ClusterRules& m_rules;
  size_t m_width;
  std::vector<Booking> m_bookings;
  std::multimap<int64_t, Window> m_ignoring_jobs;
  std::vector<Window> m_outages; // In order.
  std::vector<Cell> m_cells;
};

} // namespace

CalendarUnit rollup_unit(Window window, const Zone& zone) {
  const auto fits = [&](CalendarUnit unit) {
    return period_around(window.from, unit, zone).from == window.from &&
           period_around(window.to, unit, zone).from == window.to;
  };
  if (window.seconds() < k_day || window.to > now() || !fits(CalendarUnit::day)) {
    return CalendarUnit::hour;
  }
  return fits(CalendarUnit::month) ? CalendarUnit::month : CalendarUnit::day;
}

std::vector<ClusterUsage> cluster_usage(const Replay& replay, CalendarUnit unit, const ClusterRules& rules) {
  return replay.hour_count() == 0 ? std::vector<ClusterUsage>(replay.tres().size()) : Hours(replay, rules).totals(unit);
}

Amounts cluster_capacity(const Replay& replay) {
  Amounts capacity;
  for (const Event& event : replay.events()) {
    const int64_t seconds = span_of(event.start, event.end).clipped_to(replay.window()).seconds();
    if (is_registration(event) && seconds > 0) {
      add(capacity, replay.tres().counts(event.tres.value_or("")), seconds);
    }
  }
  return capacity;
}

} // namespace tresor::slurm_rules
