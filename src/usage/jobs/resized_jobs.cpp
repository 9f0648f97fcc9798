#include "usage/jobs/resized_jobs.hpp"

#include "base/arena.hpp"
#include "derive/measurements.hpp"
#include "derive/plausible_measurements.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

namespace tresor::usage {
namespace {

constexpr std::string_view k_resizing = "RESIZING";

// A component or task has a raw id of its own, which an export may lack.
int64_t identity_of(const model::Job& job) {
  return job.id.value_or(job.base_id.value_or(0));
}

store::Condition has_identity_in(const std::vector<int64_t>& ids) {
  return store::any_of(
      {store::is_in(&model::Job::id, ids),
       store::all_of({store::negated(store::is_set(&model::Job::id)), store::is_in(&model::Job::base_id, ids)})});
}

Int scaled(const Int& amount, __int128_t part, __int128_t whole) {
  return amount && whole > 0 ? Int(static_cast<int64_t>(*amount * part / whole)) : Int();
}

// The records of one resized job, in order.
struct ResizedJob {
  std::vector<model::Job> records; // Only their numbers may be read, since their texts were borrowed.
  std::map<std::tuple<Int, Int, Int>, model::Step> steps;
  Arena arena;
  bool is_over = false;

  void add(const model::Job& job, std::span<const model::Step> own_steps) {
    records.push_back(job);
    is_over = job.state != k_resizing && model::is_finished(job.state, job.end);
    // A step that is listed under several records is kept once, as the latest shows it.
    for (model::Step step : own_steps) {
      for (Text* text : {&step.state, &step.in_total, &step.in_max, &step.in_average}) {
        *text = text->transform([&](std::string_view borrowed) { return arena.keep(borrowed); });
      }
      steps[{step.id, step.het_component, step.start}] = step;
    }
  }

  // Measures the records as one job of their largest size.
  model::Job measured_whole() const {
    model::Job whole;
    for (const model::Job& record : records) {
      whole.cpus = std::max(whole.cpus, record.cpus);
      whole.gpus = std::max(whole.gpus, record.gpus);
      whole.nodes = std::max(whole.nodes, record.nodes);
      whole.run_seconds = whole.run_seconds.value_or(0) + record.run_seconds.value_or(0);
      whole.mem_mib = std::max(whole.mem_mib, record.mem_mib);
      if (steps.empty() && record.total_cpu_us) {
        whole.total_cpu_us = whole.total_cpu_us.value_or(0) + *record.total_cpu_us;
      }
    }
    std::vector<model::Step> all;
    all.reserve(steps.size());
    for (const auto& [key, step] : steps) {
      all.push_back(step);
    }
    if (is_over) {
      derive::derive_measurements(whole, all);
      derive::drop_implausible_measurements(whole, all);
    }
    whole.energy_used_joules = energy_joules();
    return whole;
  }

  // Records that show the same figure have it from one step, so it counts once.
  Int energy_joules() const {
    std::set<int64_t> figures;
    for (const model::Job& record : records) {
      if (record.energy_used_joules) {
        figures.insert(*record.energy_used_joules);
      }
    }
    return figures.empty() ? Int() : Int(std::reduce(figures.begin(), figures.end()));
  }
};

} // namespace

model::JobColumns ResizedJobs::columns() {
  return {&model::Job::id,     &model::Job::base_id,  &model::Job::start,
          &model::Job::submit, &model::Job::db_index, &model::Job::original_sluid};
}

ResizedJobs::ResizedJobs(const store::Snapshot& snapshot, const Scope& scope, Window window)
    : m_snapshot(snapshot), m_cluster(scope.cluster) {
  const store::JobFilter filter{.condition = store::equals(&model::Job::state, std::string(k_resizing)),
                                .alive = window,
                                .ids = scope.filter.ids,
                                .includes_hidden = true};
  snapshot.scan(scope.cluster, {.filter = filter, .columns = {&model::Job::id, &model::Job::base_id, &model::Job::end}},
                [&](const model::Job& job, std::span<const model::Step> /*steps*/) {
                  if (job.end > 0) {
                    m_resizes.emplace(identity_of(job), *job.end);
                  }
                  return true;
                });
}

bool ResizedJobs::has_id_of(const model::Job& job) const {
  const auto next = m_resizes.lower_bound({identity_of(job), k_min_time});
  return next != m_resizes.end() && next->first == identity_of(job);
}

bool ResizedJobs::continues_earlier_record(const model::Job& job) const {
  // From Slurm 26.05 the record's SLUID shows the resize, even if the earlier record was not imported.
  const bool has_new_sluid = job.original_sluid.value_or(0) != 0 && job.db_index && job.db_index != job.original_sluid;
  return job.start &&
         ((has_new_sluid && job.start == job.submit) || m_resizes.contains({identity_of(job), *job.start}));
}

store::Condition ResizedJobs::may_continue_earlier_record() const {
  return store::any_of({store::is_set(&model::Job::original_sluid), has_identity_in(ids())});
}

std::vector<int64_t> ResizedJobs::ids() const {
  return m_resizes | std::views::keys | std::ranges::to<std::vector>();
}

void ResizedJobs::pool_measurements() {
  const std::vector<int64_t> resized_ids = ids();
  const store::Condition has_id = has_identity_in(resized_ids);
  const store::JobQuery query{.filter = {.condition = store::all_of({has_id, store::at_least(&model::Job::start, 1)}),
                                         .ids = resized_ids,
                                         .includes_hidden = true},
                              .columns = {&model::Job::state, &model::Job::start, &model::Job::end,
                                          &model::Job::run_seconds, &model::Job::cpus, &model::Job::gpus,
                                          &model::Job::nodes, &model::Job::mem_mib, &model::Job::total_cpu_us,
                                          &model::Job::energy_used_joules},
                              .step_columns = derive::measured_step_columns()};

  const auto finish = [&](const ResizedJob& job) {
    const model::Job whole = job.measured_whole();
    const auto cpu_seconds = [](const model::Job& record) {
      return __int128_t{record.cpus.value_or(0)} * record.run_seconds.value_or(0);
    };
    const auto node_seconds = [](const model::Job& record) {
      return __int128_t{record.nodes.value_or(1)} * record.run_seconds.value_or(0);
    };
    __int128_t all_cpu_seconds = 0;
    __int128_t all_node_seconds = 0;
    for (const model::Job& record : job.records) {
      all_cpu_seconds += cpu_seconds(record);
      all_node_seconds += node_seconds(record);
    }
    for (const model::Job& record : job.records) {
      (*m_measured)[{identity_of(record), *record.start}] = {
          .cpu_used_us = scaled(whole.cpu_used_us, cpu_seconds(record), all_cpu_seconds),
          .mem_peak_mib = scaled(whole.mem_peak_mib, record.mem_mib.value_or(1), whole.mem_mib.value_or(1)),
          .gpu_peak_percent = scaled(whole.gpu_peak_percent, record.gpus.value_or(0), whole.gpus.value_or(0)),
          .gpu_mem_peak_mib = whole.gpu_mem_peak_mib,
          .gpu_util_zero = whole.gpu_util_zero,
          .energy_used_joules = scaled(whole.energy_used_joules, node_seconds(record), all_node_seconds)};
    }
  };
  std::map<int64_t, ResizedJob> open;
  m_snapshot.scan(m_cluster, query, [&](const model::Job& job, std::span<const model::Step> steps) {
    const int64_t id = identity_of(job);
    if (job.state == k_resizing || (open.contains(id) && open[id].records.back().end == job.start)) {
      open[id].add(job, steps);
      if (job.state != k_resizing) {
        finish(open.extract(id).mapped());
      }
    }
    return true;
  });
}

void ResizedJobs::share_measurements(model::Job& job) {
  if (!has_id_of(job) || !job.start) {
    return;
  }
  if (!m_measured) {
    m_measured.emplace();
    pool_measurements();
  }
  if (const auto found = m_measured->find({identity_of(job), *job.start}); found != m_measured->end()) {
    job.cpu_used_us = found->second.cpu_used_us;
    job.mem_peak_mib = found->second.mem_peak_mib;
    job.gpu_peak_percent = found->second.gpu_peak_percent;
    job.gpu_mem_peak_mib = found->second.gpu_mem_peak_mib;
    job.gpu_util_zero = found->second.gpu_util_zero;
    job.energy_used_joules = found->second.energy_used_joules;
  }
}

} // namespace tresor::usage
