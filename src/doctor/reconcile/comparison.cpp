#include "doctor/reconcile/comparison.hpp"

#include "base/text.hpp"
#include "model/resources.hpp"
#include "model/run.hpp"
#include "usage/slurm_rules/charges.hpp"

#include <fmt/format.h>

namespace tresor::doctor::reconcile {
namespace {

constexpr char k_user_separator = '\n';

void add_own_totals(const Comparison& comparison, Window window, Differences& differences) {
  model::JobColumns by = comparison.tres.group_columns();
  by.emplace_back(comparison.is_by_qos ? &model::Job::qos : &model::Job::account);
  if (comparison.is_by_user) {
    by.insert(by.end(), {&model::Job::user, &model::Job::uid});
  }
  Amounts amounts;
  comparison.snapshot.aggregate(comparison.cluster, {.alive = window}, by, std::array{window.from, window.to},
                                [&](const model::Job& group, size_t, const model::UsageTotals& totals) {
                                  model::Usage usage = totals.usage;
                                  for (const model::AllocatedResource& resource : model::k_allocated_resources) {
                                    if (resource.recovered_seconds != nullptr) {
                                      usage.*resource.recovered_seconds = 0;
                                    }
                                  }
                                  model::Job as_recorded = group;
                                  as_recorded.recovered = 0;
                                  comparison.tres.measure(as_recorded, usage, amounts);
                                  differences.add_jobs(comparison.own_subject(group), amounts);
                                });
}

void add_usage_missing_in_slurm(const Comparison& comparison, Window window, Window rolled, Differences& differences) {
  const store::Condition condition = store::any_of(
      {store::at_least(&model::Job::recovered, 1), store::negated(store::at_least(&model::Job::run_start, rolled.from)),
       store::at_least(&model::Job::run_end, rolled.to + 1)});
  comparison.scan(window, condition, {}, [&](const model::Job& job) {
    const int64_t inside = model::seconds_run(job, rolled);
    Amounts outside;
    usage::slurm_rules::add(outside, comparison.all_counts(job), inside - model::seconds_run(job, window));
    Amounts recovered;
    usage::slurm_rules::add(recovered, comparison.tres.counts(job), inside);
    usage::slurm_rules::add(recovered, comparison.all_counts(job), -inside);
    differences.add_cause(comparison.own_subject(job), Cause::not_rolled_up, outside, model::job_label(job));
    differences.add_cause(comparison.own_subject(job), Cause::not_tracked, recovered, model::job_label(job));
  });
}

Cause cause_of_single_job(usage::slurm_rules::Charge::Kind kind) {
  switch (kind) {
  case usage::slurm_rules::Charge::Kind::suspect:
    return Cause::suspect_records;
  case usage::slurm_rules::Charge::Kind::suspension:
    return Cause::suspension;
  default:
    return Cause::never_eligible;
  }
}

void add_charge(const Comparison& comparison, const usage::slurm_rules::Charge& charge, Differences& differences) {
  const Name subject = comparison.slurm_subject(charge.job);
  if (charge.kind == usage::slurm_rules::Charge::Kind::run) {
    if (const std::string own = comparison.own_subject(charge.job); own != subject) {
      const std::string whose = fmt::format("user {}", charge.job.user.value_or("unknown"));
      differences.add_cause(own, Cause::association, charge.amounts, whose, -1);
      if (subject) {
        differences.add_cause(*subject, Cause::association, charge.amounts, whose);
      }
    }
  } else if (subject && charge.kind == usage::slurm_rules::Charge::Kind::unused_reservation) {
    const usage::slurm_rules::Payer payer = comparison.payers.of(charge.job).value_or(usage::slurm_rules::Payer());
    differences.add_cause(*subject, Cause::unused_reservation, charge.amounts,
                          fmt::format("{}{}{}", charge.reservation, payer.user.empty() ? "" : " for " + payer.user,
                                      payer.partition.empty() ? "" : " in " + payer.partition));
  } else if (subject) {
    differences.add_cause(*subject, cause_of_single_job(charge.kind), charge.amounts, model::job_label(charge.job));
  }
}

} // namespace

std::string user_subject(std::string_view account, std::string_view user) {
  return fmt::format("{}{}{}", account, k_user_separator, user);
}

std::pair<std::string_view, std::string_view> account_and_user(std::string_view subject) {
  return split_once(subject, k_user_separator);
}

std::string Comparison::own_subject(const model::Job& job) const {
  if (is_by_user) {
    return user_subject(job.account.value_or(""), logins.of(job).value_or(""));
  }
  return std::string((is_by_qos ? job.qos : job.account).value_or(""));
}

Name Comparison::slurm_subject(const model::Job& job) const {
  return payers.of(job).transform([&](const usage::slurm_rules::Payer& payer) {
    if (is_by_user) {
      return user_subject(payer.account, payer.user);
    }
    return is_by_qos ? payers.qos_of(job, payer) : payer.account;
  });
}

model::JobColumns Comparison::subject_columns() const {
  model::JobColumns columns = usage::slurm_rules::Payers::columns();
  if (is_by_qos) {
    columns.emplace_back(&model::Job::qos);
  }
  if (is_by_user) {
    columns.emplace_back(&model::Job::uid);
  }
  return columns;
}

Amounts Comparison::all_counts(const model::Job& job) const {
  model::Job as_recorded = job;
  as_recorded.recovered = 0;
  return tres.counts(as_recorded);
}

void Comparison::scan(Window window, store::Condition condition, model::JobColumns extra,
                      const std::function<void(const model::Job&)>& on_job) const {
  for (const model::JobColumns& more :
       {subject_columns(), model::recorded_tres_columns(), model::held_columns(), model::job_label_columns()}) {
    extra.append_range(more);
  }
  const store::JobFilter filter{
      .condition = store::all_of({std::move(condition), store::equals(&model::Job::started, 1)}), .alive = window};
  snapshot.scan(cluster, {.filter = filter, .columns = std::move(extra)}, [&](const model::Job& job, auto) {
    on_job(job);
    return true;
  });
}

void add_sreport_rules(const Comparison& comparison, Window window, Window rolled, Differences& differences) {
  const usage::slurm_rules::Replay replay(comparison.snapshot, comparison.cluster, rolled, comparison.tres);
  add_own_totals(comparison, window, differences);
  add_usage_missing_in_slurm(comparison, window, replay.window(), differences);
  replay_charges(replay, comparison.subject_columns(), model::job_label_columns(),
                 [&](const usage::slurm_rules::Charge& charge) { add_charge(comparison, charge, differences); });
}

} // namespace tresor::doctor::reconcile
