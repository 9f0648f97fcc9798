// Compares with slurmctld's counters, by replaying how it charges jobs.
#include "model/counters.hpp"
#include "base/calendar.hpp"
#include "base/text.hpp"
#include "derive/inventory.hpp"
#include "doctor/reconcile/comparison.hpp"
#include "model/run.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"
#include "usage/slurm_rules/limits.hpp"

#include <cmath>

#include <fmt/format.h>

namespace tresor::doctor::reconcile {
namespace {

Instant last_reset(std::string_view period, Instant moment, const Zone& zone) {
  const std::string name = lower(period);
  if (name == "weekly") {
    // Slurm's week begins on Sunday.
    const Instant monday = period_around(moment + k_day, CalendarUnit::week, zone).from;
    return period_around(monday - 1, CalendarUnit::day, zone).from;
  }
  std::optional<CalendarUnit> unit;
  if (name.ends_with("ly")) {
    unit = name == "daily" ? CalendarUnit::day : parse_calendar_unit(name.substr(0, name.size() - 2));
  }
  return unit ? period_around(moment, *unit, zone).from : k_min_time;
}

// The controller's settings when the counters were read, or Slurm's defaults.
struct PrioritySettings {
  PrioritySettings(const model::KeyValues& keys, Instant seen, const Zone& zone)
      : half_life(slurm::parse_time_span(keys.get("PriorityDecayHalfLife").value_or("7-0")).value_or(0)),
        calc_period(slurm::parse_time_span(keys.get("PriorityCalcPeriod").value_or("5")).value_or(0)),
        reset(last_reset(keys.get("PriorityUsageResetPeriod").value_or(""), seen, zone)),
        counts(keys.get("PriorityType") != "priority/basic"), charges_tails(usage::enforces(keys, "limits")) {}

  int64_t half_life;
  int64_t calc_period;
  Instant reset;
  bool counts;
  bool charges_tails;
};

// How far the replay can be off, because slurmctld charges and decays in steps.
struct Tolerance {
  Amounts decay;
  Amounts tails;
  Amounts running;
};

class CounterReplay {
public:
  CounterReplay(const Comparison& comparison, Window window, TableSink& notes)
      : m_comparison(comparison), m_window(window), m_inventory(comparison.facts()), m_tree(comparison.facts()),
        m_priority(configuration(notes), window.to, comparison.cluster.zone()),
        m_differences(comparison.differences()) {
    for (const model::Qos& qos : comparison.facts().all<model::Qos>()) {
      m_qos[qos.name.value_or("")] = qos;
    }
    comparison.scan(window, {}, {&model::Job::qos, &model::Job::partition},
                    [&](const model::Job& job) { add_job(job); });
    if (comparison.is_by_account()) {
      m_differences.add_subtrees(m_tree);
    }
  }

  // A user has a counter for each partition's association, and each is rounded down.
  Difference line(const std::string& subject, size_t tres, std::span<const model::Counter> counters) {
    Difference line = m_differences.lines_of(subject)[tres];
    for (const model::Counter& counter : counters) {
      const Int minutes = slurm::tres_count(counter.used_minutes.value_or(""), m_comparison.tres.names()[tres]);
      line.slurm += minutes.value_or(0) * k_minute;
    }
    Tolerance& tolerance = m_tolerances[subject];
    const auto bound = [&](const Amounts& amounts) { return amounts.empty() ? 0 : amounts[tres]; };
    line.absorb(Cause::rounding, (1 - k_minute) * std::ssize(counters), 0);
    line.absorb(Cause::freshness, -bound(tolerance.running), 0);
    line.absorb(Cause::job_tails, -bound(tolerance.tails), 0);
    line.absorb(Cause::decay, -bound(tolerance.decay), bound(tolerance.decay));
    if (line.unexplained() != 0) {
      line.remark = line.unexplained() < 0 ? "RawUsage set by hand, or lost state files" : "jobs that the store lacks";
    }
    return line;
  }

private:
  model::KeyValues configuration(TableSink& notes) const {
    const derive::Configuration* known = m_inventory.configuration(m_window.to);
    if (known == nullptr) {
      notes.note("Slurm's defaults are assumed for decay and resets: import `scontrol show config`.");
    }
    return known != nullptr ? known->keys : model::KeyValues();
  }

  void add_job(const model::Job& job) {
    const int64_t run = model::seconds_run(job, m_window);
    const std::string own = m_comparison.own_subject(job);
    const std::string label = model::job_label(job);
    const Amounts counts = m_comparison.tres.counts(job);
    Amounts total;
    usage::slurm_rules::add(total, m_comparison.all_counts(job), run);
    Amounts recorded;
    usage::slurm_rules::add(recorded, counts, run);
    m_differences.add_jobs(own, total);
    usage::slurm_rules::add(total, recorded, -1);
    m_differences.add_cause(own, Cause::not_tracked, total, label, -1);

    const Name subject = m_comparison.slurm_subject(job);
    if (subject != own) {
      m_differences.add_cause(own, Cause::association, recorded, label, -1);
    }
    if (!subject) {
      return;
    }
    if (subject != own) {
      m_differences.add_cause(*subject, Cause::association, recorded, label);
    }
    charge(*subject, job, counts, label);
    const derive::Configuration* partition =
        m_inventory.partition(job.partition.value_or(""), job.run_start.value_or(0));
    const std::string partition_qos(partition != nullptr ? partition->keys.get("QOS").value_or("") : "");
    if (m_comparison.is_by_qos && partition_qos != subject && m_qos.contains(partition_qos)) {
      m_differences.add_cause(partition_qos, Cause::partition_qos, recorded, label);
      charge(partition_qos, job, counts, label);
    }
  }

  // Applies one rule after another to the job's seconds; each cause is what its rule changes.
  void charge(const std::string& subject, const model::Job& job, const Amounts& counts, const std::string& label) {
    const auto times = [&](double seconds) {
      Amounts amounts;
      for (const int64_t count : counts) {
        amounts.push_back(std::llround(static_cast<double>(count) * seconds));
      }
      return amounts;
    };
    auto seconds = static_cast<double>(model::seconds_run(job, m_window));
    const auto apply = [&](Cause cause, double next) {
      if (next != seconds) {
        Amounts change = times(next);
        usage::slurm_rules::add(change, times(std::exchange(seconds, next)), -1);
        m_differences.add_cause(subject, cause, change, label);
      }
    };
    const Window held = model::held_span(job).clipped_to(m_window);
    const Window counted = held.clipped_to({m_priority.reset, k_max_time});
    const double factor = usage_factor(job);
    apply(Cause::suspension, static_cast<double>(held.seconds()));
    apply(Cause::reset, static_cast<double>(counted.seconds()));
    apply(Cause::not_counted, m_priority.counts ? seconds : 0);
    apply(Cause::usage_factor, seconds * factor);
    const double rate = decay_rate(subject);
    const double step = rate * static_cast<double>(m_priority.calc_period);
    if (rate > 0 && seconds > 0) {
      const auto left_from = [&](Instant moment) {
        return std::exp(-rate * static_cast<double>(m_window.to - moment));
      };
      apply(Cause::decay, factor * (left_from(counted.to) - left_from(counted.from)) / rate);
    }

    const double tail = std::min(seconds, factor * static_cast<double>(m_priority.calc_period));
    const bool is_running = counted.to >= m_window.to;
    for (const std::string& above : m_comparison.is_by_account() ? m_tree.path(subject) : std::vector{subject}) {
      Tolerance& tolerance = m_tolerances[above];
      usage::slurm_rules::add(tolerance.decay, times(seconds * std::expm1(std::min(step, 1.0))));
      usage::slurm_rules::add(is_running ? tolerance.running : tolerance.tails,
                              times(is_running || !m_priority.charges_tails ? tail : 0));
    }
  }

  double usage_factor(const model::Job& job) const {
    const auto qos = m_qos.find(job.qos.value_or(""));
    return qos == m_qos.end() ? 1 : usage::usage_factor_of(qos->second);
  }

  // Per second. Slurm takes the logarithm of 2 to three places.
  double decay_rate(const std::string& subject) const {
    constexpr double k_per_half_life = 693.0 / 1000;
    const auto qos = m_comparison.is_by_qos ? m_qos.find(subject) : m_qos.end();
    const bool is_spared = qos != m_qos.end() && (qos->second.flags.value_or(0) & model::Qos::k_no_decay) != 0;
    return is_spared || m_priority.half_life <= 0 ? 0 : k_per_half_life / static_cast<double>(m_priority.half_life);
  }

  const Comparison& m_comparison;
  Window m_window;
  derive::Inventory m_inventory;
  usage::AccountTree m_tree;
  PrioritySettings m_priority;
  std::map<std::string, model::Qos, std::less<>> m_qos;
  Differences m_differences;
  std::map<std::string, Tolerance> m_tolerances;
};

} // namespace

std::optional<Differences> against_counters(const Comparison& comparison, Window window, TableSink& notes) {
  std::vector<model::Counter> counters = comparison.facts().all<model::Counter>();
  std::erase_if(counters, [&](const model::Counter& counter) {
    return counter.subject != (comparison.is_by_qos ? model::Counter::k_qos : model::Counter::k_association) ||
           counter.user.value_or("").empty() == comparison.is_by_user;
  });
  if (counters.empty()) {
    return std::nullopt;
  }
  const Instant seen = std::ranges::max(counters, {}, &model::Counter::seen_at).seen_at.value_or(0);
  const Zone& zone = comparison.cluster.zone();
  notes.note(fmt::format("The figures run up to {}, when the counters were read.", zone.local_iso(seen)));
  if (comparison.cluster.as_of < seen) {
    notes.note(fmt::format("The store's jobs end earlier, at {}.", zone.local_iso(comparison.cluster.as_of)));
  }
  CounterReplay replay(comparison, {window.from, std::max(seen, window.from + 1)}, notes);
  Differences differences = comparison.differences();
  std::map<std::string, std::vector<model::Counter>> by_subject;
  for (const model::Counter& counter : counters) {
    if (counter.seen_at == seen) {
      const std::string name = counter.name.value_or("");
      by_subject[comparison.is_by_user ? user_subject(name, *counter.user) : name].push_back(counter);
    }
  }
  for (const auto& [subject, own] : by_subject) {
    for (size_t tres = 0; tres < comparison.tres.size(); ++tres) {
      differences.lines_of(subject)[tres] = replay.line(subject, tres, own);
    }
  }
  return differences;
}

} // namespace tresor::doctor::reconcile
