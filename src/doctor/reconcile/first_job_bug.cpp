// Up to 19.05.6, and in 20.02.0 to 20.02.2, each hour of an association kept only the TRES that its first running job
// held, in the order of eligible times.
#include "base/calendar.hpp"
#include "doctor/reconcile/comparison.hpp"

#include <set>

namespace tresor::doctor::reconcile {
namespace {

struct Run {
  std::string label;
  Instant eligible = 0;
  Window span;
  Amounts counts;
};

// One TRES of one association in one hour.
struct HourOfTres {
  int64_t usage = 0;
  int64_t stored = 0;

  // The earliest eligible times of jobs with and without the TRES. A job that only touches the hour may or may not
  // have been looked at.
  Instant holder = k_max_time;
  Instant possible_holder = k_max_time;
  Instant other = k_max_time;
  Instant possible_other = k_max_time;

  bool must_be_lost() const { return other < possible_holder; }
  bool may_be_lost() const { return possible_other <= holder; }
  bool is_lost() const { return usage > 0 && stored == 0 && may_be_lost(); }
  bool obeys_rule() const { return usage == 0 || is_lost() || (stored >= usage && !must_be_lost()); }
};

struct AssociationRuns {
  std::string subject;
  std::vector<Run> runs;
  std::map<size_t, std::vector<HourOfTres>> hours;
};

class MonthOfRuns {
public:
  MonthOfRuns(const Comparison& comparison, Window window, Evidence evidence)
      : m_replay(comparison.snapshot, comparison.cluster, window, comparison.tres), m_evidence(evidence) {
    comparison.scan(window, store::negated(usage::slurm_rules::never_eligible()), {&model::Job::eligible},
                    [&](const model::Job& job) {
                      if (const Name subject = comparison.slurm_subject(job); subject && job.association_id) {
                        AssociationRuns& association = m_associations[*job.association_id];
                        association.subject = *subject;
                        add_run({model::job_label(job), job.eligible.value_or(0), model::held_span(job),
                                 comparison.tres.counts(job)},
                                association);
                      }
                    });
    if (evidence == Evidence::hourly_totals) {
      read_hourly_totals(comparison);
    }
  }

  void add_losses(Differences& differences) const {
    for (const auto& [id, association] : m_associations) {
      for (const Run& run : association.runs) {
        Amounts lost(run.counts.size());
        m_replay.for_each_hour(run.span, [&](size_t hour, Window part) {
          for (size_t tres = 1; tres < lost.size(); ++tres) {
            lost[tres] +=
                was_lost(association.hours.at(hour)[tres], hour, tres) ? run.counts[tres] * part.seconds() : 0;
          }
        });
        differences.add_cause(association.subject, Cause::first_job_bug, lost, run.label, -1);
      }
    }
  }

private:
  static constexpr size_t k_hours_judged_together = 24;

  void add_run(Run run, AssociationRuns& association) const {
    m_replay.for_each_hour({run.span.from - 1, run.span.to + 1}, [&](size_t hour, Window) {
      const int64_t seconds = run.span.clipped_to(m_replay.hour(hour)).seconds();
      std::vector<HourOfTres>& cells = association.hours.try_emplace(hour, run.counts.size()).first->second;
      for (size_t tres = 1; tres < cells.size(); ++tres) {
        HourOfTres& cell = cells[tres];
        const bool holds = run.counts[tres] > 0;
        Instant& possible = holds ? cell.possible_holder : cell.possible_other;
        Instant& certain = holds ? cell.holder : cell.other;
        possible = std::min(possible, run.eligible);
        certain = seconds > 0 ? std::min(certain, run.eligible) : certain;
        cell.usage += run.counts[tres] * seconds;
      }
    });
    association.runs.push_back(std::move(run));
  }

  // Rows can also be missing through damage, so the rule must hold for all associations for a day.
  void read_hourly_totals(const Comparison& comparison) {
    comparison.snapshot.scan_rollups(comparison.cluster, "hour", m_replay.window(), [&](const model::Rollup& rollup) {
      const auto association = m_associations.find(rollup.id.value_or(0));
      const std::optional<size_t> tres = comparison.tres.find(rollup.tres.value_or(""));
      if (rollup.subject == "association" && tres && association != m_associations.end()) {
        const auto hour = static_cast<size_t>((rollup.start.value_or(0) - m_replay.window().from) / k_hour);
        if (const auto cells = association->second.hours.find(hour); cells != association->second.hours.end()) {
          cells->second[*tres].stored = rollup.allocated_seconds.value_or(0);
        }
      }
    });
    for (const auto& [id, association] : m_associations) {
      for (const auto& [hour, cells] : association.hours) {
        for (size_t tres = 1; tres < cells.size(); ++tres) {
          if (!cells[tres].obeys_rule()) {
            m_unaffected_days.emplace(hour / k_hours_judged_together, tres);
          }
        }
      }
    }
  }

  bool was_lost(const HourOfTres& cell, size_t hour, size_t tres) const {
    if (m_evidence == Evidence::none) {
      return cell.must_be_lost();
    }
    return cell.is_lost() && !m_unaffected_days.contains({hour / k_hours_judged_together, tres});
  }

  usage::slurm_rules::Replay m_replay;
  Evidence m_evidence;
  std::map<int64_t, AssociationRuns> m_associations;
  std::set<std::pair<size_t, size_t>> m_unaffected_days; // With a TRES on which the bug was not at work.
};

} // namespace

void add_first_job_bug(const Comparison& comparison, Window window, Evidence evidence, Differences& differences) {
  const std::vector<Instant> edges = period_edges(window, CalendarUnit::month, comparison.cluster.zone());
  for (size_t i = 1; i < edges.size(); ++i) {
    MonthOfRuns(comparison, {edges[i - 1], edges[i]}, evidence).add_losses(differences);
  }
}

void recognise_first_job_bug(const Comparison& comparison, Window window, int64_t slack, const usage::AccountTree* tree,
                             Differences& differences) {
  if (comparison.is_by_qos || !differences.has_shortfall_beside_cpus(slack)) {
    return;
  }
  Differences predicted = comparison.differences();
  add_first_job_bug(comparison, window, Evidence::none, predicted);
  if (tree != nullptr) {
    predicted.add_subtrees(*tree);
  }
  for (auto& [subject, lines] : differences.lines()) {
    for (size_t tres = 1; tres < lines.size(); ++tres) {
      const CauseAmount& loss = predicted.lines_of(subject)[tres].share(Cause::first_job_bug);
      const int64_t shortfall = lines[tres].unexplained() + lines[tres].share(Cause::first_job_bug).seconds;
      if (shortfall < -slack && std::abs(shortfall - loss.seconds) <= slack) {
        lines[tres].share(Cause::first_job_bug) = loss;
      }
    }
  }
}

} // namespace tresor::doctor::reconcile
