#include "usage/slurm_rules/cluster_usage.hpp"

#include "derive/slurm_hours.hpp"
#include "slurm/node_state.hpp"
#include "slurm/tres.hpp"
#include "usage/slurm_rules/reservations.hpp"

namespace tresor::usage::slurm_rules {
namespace {

// The claims on one TRES in one hour, before they are cut to its capacity.
struct HourOfTres {
  int64_t capacity = 0;
  ClusterUsage claims;
};

// Slurm fills the capacity in this order: allocated, down, planned down, planned. The rest is idle.
void add_hour(ClusterUsage& sum, const HourOfTres& cell, bool is_energy) {
  int64_t remaining = cell.capacity;
  const auto take = [&](int64_t claim) {
    const int64_t given = std::clamp<int64_t>(claim, 0, remaining);
    remaining -= given;
    return given;
  };
  sum.allocated += is_energy ? cell.claims.allocated : take(cell.claims.allocated);
  sum.down += take(cell.claims.down);
  sum.planned_down += take(cell.claims.planned_down);
  const int64_t planned = take(cell.claims.planned);
  sum.planned += planned;
  sum.overcommitted += is_energy ? cell.claims.allocated : cell.claims.planned - planned;
  sum.idle += remaining;
}

class HourlyUsage {
public:
  HourlyUsage(const Replay& replay, const ClusterRules& rules)
      : m_replay(replay), m_rules(rules), m_width(replay.tres().size()), m_reservations(hourly_reservations(replay)),
        m_cells(replay.hour_count() * m_width) {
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
          if (const HourOfTres& cell = m_cells[(hour * m_width) + tres]; cell.claims.is_registered) {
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
  using UsageMember = int64_t ClusterUsage::*;

  HourOfTres& cell(size_t hour, size_t tres) { return m_cells[(hour * m_width) + tres]; }

  void claim(size_t hour, UsageMember kind, const Amounts& amounts, int64_t times = 1) {
    for (size_t tres = 0; tres < m_width; ++tres) {
      cell(hour, tres).claims.*kind += amounts[tres] * times;
    }
  }

  void claim(Window span, UsageMember kind, const Amounts& counts, int64_t times = 1) {
    m_replay.for_each_hour(span, [&](size_t hour, Window part) { claim(hour, kind, counts, part.seconds() * times); });
  }

  void add_registrations() {
    for (const model::Event& event : m_replay.events()) {
      const std::string list = event.tres.value_or("");
      for (size_t tres = 0; tres < m_width && event.is_registration(); ++tres) {
        const std::string& name = m_replay.tres().names()[tres];
        const Int count = name == TresSet::k_energy ? 0 : slurm::tres_count(list, name);
        if (count && name != "node") {
          m_replay.for_each_hour(event.span(), [&](size_t hour, Window part) {
            cell(hour, tres).capacity += *count * part.seconds();
            cell(hour, tres).claims.count = *count;
            cell(hour, tres).claims.is_registered = true;
          });
        }
      }
    }
  }

  void add_reservations() {
    for (const HourlyReservation& hourly : m_reservations) {
      const bool is_maintenance = hourly.reservation.has_flag(model::Reservation::k_maintenance);
      for (const auto& [index, hour] : hourly.hours) {
        if (!hourly.reservation.has_flag(model::Reservation::k_ignore_jobs)) {
          claim(index, is_maintenance ? &ClusterUsage::planned_down : &ClusterUsage::allocated, hour.reserved);
        }
      }
    }
  }

  bool is_planned(int64_t state) const {
    using namespace slurm::node_state;
    const bool is_off = (state & k_powered_down) != 0;
    return (m_rules.all_powered_down_nodes_are_planned_down && is_off) ||
           (m_rules.cloud_and_future_nodes_are_planned_down &&
            ((state & k_base) == k_future || (is_off && (state & k_cloud) != 0)));
  }

  void add_node_outages() {
    for (const model::Event& event : m_replay.events()) {
      const Window span = event.span().clipped_to(m_replay.window());
      if (!is_node_outage(event) || span.seconds() == 0) {
        continue;
      }
      const Amounts counts = m_replay.tres().counts(event.tres.value_or(""));
      const UsageMember kind = is_planned(event.state.value_or(0)) ? &ClusterUsage::planned_down : &ClusterUsage::down;
      claim(span, kind, counts);
      for (const HourlyReservation& hourly : m_reservations) {
        const Window shared = span.clipped_to(hourly.span);
        if (shared.seconds() > 0 && hourly.reservation.has_flag(model::Reservation::k_maintenance) &&
            hourly.holds(event.node)) {
          claim(shared, kind, counts, -1);
          claim(shared, &ClusterUsage::planned_down, counts);
        }
      }
    }
  }

  // While the controller was away, all that no job used is down.
  void add_controller_outages() {
    for (const model::Event& event : m_replay.events()) {
      if (event.is_controller_outage()) {
        claim(event.span(), &ClusterUsage::down, m_replay.tres().counts(event.tres.value_or("")));
      }
    }
  }

  void add_jobs() {
    using Hour = model::HourlyTotals::Hour;
    const Window window = m_replay.window();
    model::HourlyTotals totals(window);
    m_replay.snapshot().read_summaries(m_replay.cluster(), window,
                                       derive::SlurmHours(m_replay.facts(), model::HourGrid(window.from)),
                                       [&](std::string_view summary) { totals.add(summary); });
    const auto add = [&](std::string_view series, size_t tres, UsageMember kind, int64_t sign = 1,
                         int64_t Hour::* measure = &Hour::sum) {
      for (size_t index = 0; const Hour& hour : totals.series(series)) {
        cell(index++, tres).claims.*kind += sign * hour.*measure;
      }
    };
    for (size_t tres = 0; tres < m_width; ++tres) {
      const std::string& name = m_replay.tres().names()[tres];
      add(derive::SlurmHours::allocated(name), tres, &ClusterUsage::allocated);
      add(derive::SlurmHours::busy_without_controller(name), tres, &ClusterUsage::down, -1);
      if (name == TresSet::k_energy) {
        add(derive::SlurmHours::k_energy, tres, &ClusterUsage::allocated, 1, &Hour::count_at_end);
      }
    }
    add(derive::SlurmHours::k_waiting, TresSet::k_cpu, &ClusterUsage::planned);
    if (m_rules.waits_count_where_jobs_are_ignored) {
      add(derive::SlurmHours::k_waiting_where_ignored, TresSet::k_cpu, &ClusterUsage::planned);
    }
  }

  const Replay& m_replay;
  const ClusterRules& m_rules;
  size_t m_width;
  std::vector<HourlyReservation> m_reservations;
  std::vector<HourOfTres> m_cells;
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
  return replay.hour_count() == 0 ? std::vector<ClusterUsage>(replay.tres().size())
                                  : HourlyUsage(replay, rules).totals(unit);
}

Amounts cluster_capacity(const Replay& replay) {
  Amounts capacity;
  for (const model::Event& event : replay.events()) {
    const int64_t seconds = event.span().clipped_to(replay.window()).seconds();
    if (event.is_registration() && seconds > 0) {
      add(capacity, replay.tres().counts(event.tres.value_or("")), seconds);
    }
  }
  return capacity;
}

} // namespace tresor::usage::slurm_rules
