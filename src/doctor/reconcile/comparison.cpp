#include "doctor/reconcile/comparison.hpp"

#include "base/text.hpp"
#include "model/resources.hpp"
#include "model/run.hpp"
#include "usage/slurm_rules/charges.hpp"

#include <fmt/format.h>

namespace tresor::reconcile {
namespace {

constexpr char k_user_separator = '\n';

void add_own_totals(const Comparison& comparison, Window window, Differences& differences) {
  JobColumns by = comparison.tres.group_columns();
  by.emplace_back(comparison.is_by_qos ? &Job::qos : &Job::account);
  if (comparison.is_by_user) {
    by.insert(by.end(), {&Job::user, &Job::uid});
  }
  Amounts amounts;
  comparison.snapshot.aggregate(comparison.cluster, {.alive = window}, by, std::array{window.from, window.to},
                                [&](const Job& group, size_t, const UsageTotals& totals) {
                                  Usage usage = totals.usage;
                                  for (const AllocatedResource& resource : k_allocated_resources) {
                                    if (resource.recovered_seconds != nullptr) {
                                      usage.*resource.recovered_seconds = 0;
                                    }
                                  }
                                  Job as_recorded = group;
                                  as_recorded.recovered = 0;
                                  comparison.tres.measure(as_recorded, usage, amounts);
                                  differences.add_jobs(comparison.own_subject(group), amounts);
                                });
}

void add_usage_missing_in_slurm(const Comparison& comparison, Window window, Window rolled, Differences& differences) {
  const Condition condition = any_of({at_least(&Job::recovered, 1), negated(at_least(&Job::run_start, rolled.from)),
                                      at_least(&Job::run_end, rolled.to + 1)});
  comparison.scan(window, condition, {}, [&](const Job& job) {
    const int64_t inside = seconds_run(job, rolled);
    Amounts outside;
    slurm_rules::add(outside, comparison.all_counts(job), inside - seconds_run(job, window));
    Amounts recovered;
    slurm_rules::add(recovered, comparison.tres.counts(job), inside);
    slurm_rules::add(recovered, comparison.all_counts(job), -inside);
    differences.add_cause(comparison.own_subject(job), Cause::not_rolled_up, outside, job_label(job));
    differences.add_cause(comparison.own_subject(job), Cause::not_tracked, recovered, job_label(job));
  });
}

Cause cause_of_single_job(slurm_rules::Charge::Kind kind) {
  switch (kind) {
  case slurm_rules::Charge::Kind::suspect:
    return Cause::suspect_records;
  case slurm_rules::Charge::Kind::suspension:
    return Cause::suspension;
  default:
    return Cause::never_eligible;
  }
}

void add_charge(const Comparison& comparison, const slurm_rules::Charge& charge, Differences& differences) {
  const Name subject = comparison.slurm_subject(charge.job);
  if (charge.kind == slurm_rules::Charge::Kind::run) {
    if (const std::string own = comparison.own_subject(charge.job); own != subject) {
      const std::string whose = fmt::format("user {}", charge.job.user.value_or("unknown"));
      differences.add_cause(own, Cause::association, charge.amounts, whose, -1);
      if (subject) {
        differences.add_cause(*subject, Cause::association, charge.amounts, whose);
      }
    }
  } else if (subject && charge.kind == slurm_rules::Charge::Kind::unused_reservation) {
    const slurm_rules::Payer payer = comparison.payers.of(charge.job).value_or(slurm_rules::Payer());
    differences.add_cause(*subject, Cause::unused_reservation, charge.amounts,
                          fmt::format("{}{}{}", charge.reservation, payer.user.empty() ? "" : " for " + payer.user,
                                      payer.partition.empty() ? "" : " in " + payer.partition));
  } else if (subject) {
    differences.add_cause(*subject, cause_of_single_job(charge.kind), charge.amounts, job_label(charge.job));
  }
}

} // namespace

std::string user_subject(std::string_view account, std::string_view user) {
  return fmt::format("{}{}{}", account, k_user_separator, user);
}

std::pair<std::string_view, std::string_view> account_and_user(std::string_view subject) {
  return split_once(subject, k_user_separator);
}

std::string Comparison::own_subject(const Job& job) const {
  if (is_by_user) {
    return user_subject(job.account.value_or(""), logins.of(job).value_or(""));
  }
  return std::string((is_by_qos ? job.qos : job.account).value_or(""));
}

Name Comparison::slurm_subject(const Job& job) const {
  return payers.of(job).transform([&](const slurm_rules::Payer& payer) {
    if (is_by_user) {
      return user_subject(payer.account, payer.user);
    }
    return is_by_qos ? payers.qos_of(job, payer) : payer.account;
  });
}

JobColumns Comparison::subject_columns() const {
  JobColumns columns = slurm_rules::Payers::columns();
  if (is_by_qos) {
    columns.emplace_back(&Job::qos);
  }
  if (is_by_user) {
    columns.emplace_back(&Job::uid);
  }
  return columns;
}

Amounts Comparison::all_counts(const Job& job) const {
  Job as_recorded = job;
  as_recorded.recovered = 0;
  return tres.counts(as_recorded);
}

void Comparison::scan(Window window, Condition condition, JobColumns extra,
                      const std::function<void(const Job&)>& on_job) const {
  for (const JobColumns& more : {subject_columns(), recorded_tres_columns(), held_columns(), job_label_columns()}) {
    extra.append_range(more);
  }
  const JobFilter filter{.condition = all_of({std::move(condition), equals(&Job::started, 1)}), .alive = window};
  snapshot.scan(cluster, {.filter = filter, .columns = std::move(extra)}, [&](const Job& job, auto) {
    on_job(job);
    return true;
  });
}

void add_sreport_rules(const Comparison& comparison, Window window, Window rolled, Differences& differences) {
  const slurm_rules::Replay replay(comparison.snapshot, comparison.cluster, rolled, comparison.tres);
  add_own_totals(comparison, window, differences);
  add_usage_missing_in_slurm(comparison, window, replay.window(), differences);
  replay_charges(replay, comparison.subject_columns(), job_label_columns(),
                 [&](const slurm_rules::Charge& charge) { add_charge(comparison, charge, differences); });
}

} // namespace tresor::reconcile
