#include "bank/pricing/demand.hpp"

#include "base/text.hpp"
#include "model/suspect.hpp"
#include "slurm/request.hpp"
#include "slurm/state.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"

namespace tresor::bank {
namespace {

JobFilter unfinished_jobs(const Tariff& tariff) {
  std::vector<std::string> states;
  for (const slurm::State& state : slurm::states()) {
    if (!state.is_final) {
      states.emplace_back(state.name);
    }
  }
  const Condition has_no_end = all_of({negated(is_set(&Job::state)), negated(at_least(&Job::end, 1))});
  return {.condition = all_of({tariff.condition(), any_of({is_in(&Job::state, states), has_no_end})}),
          .only_unfinished = true};
}

// Where Slurm does not track GPUs, a waiting job's request for them is only in its options.
int64_t untracked_gpus(const Job& job) {
  const auto submission = slurm::parse_submit_line(job.submit_line.value_or(""), job.script_options.value_or(""));
  if (!submission) {
    return 0;
  }
  const size_t component = std::min<size_t>(job.het_offset.value_or(0), submission->components.size() - 1);
  return slurm::total_of(submission->components[component].gpu_counts(job.nodes.value_or(1)));
}

Job as_if_started(Job job) {
  allocate(job, job.tres_req.value_or(""));
  job.cpus = job.cpus ? job.cpus : job.req_cpus;
  if (job.gpus == 0) {
    const int64_t gpus = untracked_gpus(job);
    job.gpus = gpus > 0 || job.tres_req ? Int(gpus) : Int();
  }
  return job;
}

} // namespace

Int time_limit_seconds(const Job& job, const Inventory& inventory, Instant moment) {
  Int minutes = job.time_limit_minutes;
  if (minutes.value_or(k_partition_limit) < 0) {
    const Configuration* partition = inventory.partition(split_once(job.partition.value_or(""), ',').first, moment);
    minutes = partition == nullptr ? Int() : slurm::parse_time_limit(partition->keys.get("MaxTime").value_or(""));
  }
  return minutes.value_or(k_unlimited) < 0 ? Int() : *minutes * k_minute;
}

void allocate(Job& job, std::string_view tres) {
  job.tres_alloc = tres;
  job.other_tres = tres;
  job.cpus = slurm::tres_count(tres, "cpu");
  job.gpus = slurm::gpu_count(tres).value_or(0);
  job.mem_mib = slurm::tres_count(tres, "mem");
  job.nodes = slurm::tres_count(tres, "node");
  job.billing = slurm::tres_count(tres, "billing");
}

std::vector<Demand> demands(const Bank& bank, std::span<const Budget* const> budgets) {
  return demands(bank, budgets, bank.clusters());
}

std::vector<Demand> demands(const Bank& bank, std::span<const Budget* const> budgets,
                            std::span<const Cluster> clusters) {
  std::vector<Demand> found(budgets.size());
  for (const Cluster& cluster : clusters) {
    const Tariff tariff(bank, cluster, budgets, bank.ledger().rates());
    if (tariff.charges_nothing()) {
      continue;
    }
    const Inventory inventory(bank.facts(cluster));
    const JobColumns columns = joined({tariff.columns(),
                                       allocation_columns(),
                                       {&Job::started, &Job::run_start, &Job::run_seconds, &Job::time_limit_minutes,
                                        &Job::partition, &Job::tres_req, &Job::req_cpus, &Job::pending_task_count,
                                        &Job::het_offset, &Job::submit_line, &Job::script_options, &Job::suspect}});
    const auto add = [&](const Job& stored, std::span<const Step> /*steps*/) {
      const bool is_running = stored.started == 1;
      if (stored.run_start.value_or(is_running ? k_max_time : k_min_time) > bank.now() ||
          spoils(stored.suspect, SuspectPart::run_time)) {
        return true;
      }
      const Job job = is_running ? stored : as_if_started(stored);
      const Int limit = time_limit_seconds(job, inventory, bank.now());
      const int64_t seconds = limit ? std::max<int64_t>(*limit - job.run_seconds.value_or(0), 0) : 1;
      const int64_t copies = is_running ? 1 : std::max<int64_t>(job.pending_task_count.value_or(1), 1);
      const Tariff::Match match = tariff.match(job, bank.now());
      for (const size_t index : match.budgets) {
        const Cost cost = tariff.cost(match, index, usage_for(allocation_of(job), seconds), bank.now());
        if (budgets[index]->start > bank.now()) {
          continue;
        }
        if (cost.incomplete_jobs(count_job(job)) > 0 || (!limit && cost.amount > 0)) {
          found[index].unbounded_jobs += copies;
        }
        (is_running ? found[index].held : found[index].queued) += limit ? cost.amount * copies : 0;
      }
      return true;
    };
    bank.site().snapshot.scan(cluster, {.filter = unfinished_jobs(tariff), .columns = columns}, add);
  }
  return found;
}

} // namespace tresor::bank
