#include "usage/jobs/measured_fields.hpp"

#include "model/run.hpp"

#include <fmt/format.h>

namespace tresor::usage {
namespace {

using OfUse = std::function<Value(const model::Job& job, const MeasuredUse& use)>;

JobField field_of_use(Column column, std::string about, OfUse value) {
  model::JobColumns columns = JobMeasurements::columns();
  columns.insert(columns.end(), {&model::Job::mem_mib, &model::Job::time_limit_minutes});
  return {.column = std::move(column),
          .about = std::move(about),
          .columns = std::move(columns),
          .of_job = [of_use = std::move(value)](const FieldContext& context, const model::Job& job) {
            return of_use(job, context.measurements().of(job));
          }};
}

// `used` as a share of count × factor.
Value share_of_allocated(const Int& used, const Int& count, double factor) {
  return used && count > 0 && factor > 0 ? Value(static_cast<double>(*used) / (static_cast<double>(*count) * factor))
                                         : Value();
}

double run_of(const model::Job& job) {
  return static_cast<double>(job.run_seconds.value_or(0));
}

Value measured_share(const model::Job& job, const MeasuredUse& use) {
  return use.gpu_mean && job.gpus > 0
             ? Value(use.gpu_mean->measured_seconds / (static_cast<double>(*job.gpus) * run_of(job)))
             : Value();
}

Value mean_of_each_gpu(const FieldContext& context, const model::Job& job) {
  std::string list;
  for (const model::NodeSummary& node : context.measurements().monitored(job).gpus_by_node) {
    for (const model::GpuSummary& gpu : node.gpus) {
      if (gpu.mean_percent) {
        list += fmt::format("{}{}:{}={:.1f}%", list.empty() ? "" : " ", node.name, gpu.name, *gpu.mean_percent);
      }
    }
  }
  return list.empty() ? Value() : list;
}

Value jobstats_status(const model::Job& job, const MeasuredUse& use) {
  if (use.has_damaged_summary) {
    return std::string("damaged");
  }
  if ((use.sources & measurement_source::k_jobstats) != 0) {
    return std::string("used");
  }
  return job.admin_comment.value_or("").contains(model::k_jobstats_mark) ? Value(std::string("empty")) : Value();
}

} // namespace

std::vector<JobField> efficiency_fields() {
  using enum ColumnType;
  using Job = const model::Job&;
  using Use = const MeasuredUse&;
  return {
      field_of_use({"cpu_efficiency", "CPU use", ratio}, "CPU time used, as a share of that allocated",
                   [](Job job, Use use) { return share_of_allocated(use.cpu_used_us, job.cpus, run_of(job) * 1e6); }),
      field_of_use({"mem_peak_efficiency", "Memory peak", ratio},
                   "The peak of its memory, as a share of that allocated",
                   [](Job job, Use use) { return share_of_allocated(use.mem_peak_mib, job.mem_mib, 1); }),
      field_of_use({"gpu_peak_efficiency", "GPU peak", ratio}, "The peak of its GPUs' use, as Slurm measured it",
                   [](Job job, Use use) { return share_of_allocated(use.gpu_peak_percent, job.gpus, 100); }),
      field_of_use({"gpu_mean_efficiency", "GPU mean", ratio}, "The mean use of its GPUs, over the time measured",
                   [](Job, Use use) { return use.gpu_mean ? Value(use.gpu_mean->fraction()) : Value(); }),
      field_of_use({"gpu_measured_share", "GPU hours measured", ratio},
                   "The share of its GPU hours that the mean covers", measured_share),
      field_of_use({"gpus_unused", "Unused GPUs", count}, "Its GPUs whose mean use is 0",
                   [](Job, Use use) { return value_of(use.gpus_unused); }),
      {.column = {"gpu_means", "Mean of each GPU"},
       .about = "The mean use of each GPU, as NODE:GPU=PERCENT",
       .columns = JobMeasurements::columns(),
       .of_job = mean_of_each_gpu},
      field_of_use({"gpu_energy_joules", "GPU joules", count}, "Its share of the energy of its GPUs",
                   [](Job, Use use) { return value_of(use.gpu_joules); }),
      field_of_use({"gpu_energy_share", "GPU energy measured", ratio},
                   "The share of its GPU hours that gpu_energy_joules is of",
                   [](Job, Use use) { return use.gpu_joules ? Value(use.gpu_energy_share) : Value(); }),
      field_of_use({"time_limit_efficiency", "Time limit used", ratio},
                   "The time that a finished job ran, as a share of its own limit",
                   [](Job job, Use) {
                     const bool has_run = job.run_seconds > 0 && !model::is_open(job);
                     return has_run ? share_of_allocated(job.run_seconds, job.time_limit_minutes, k_minute) : Value();
                   }),
      field_of_use({"measurement_source", "Measured by"}, "Which of slurm, jobstats and prometheus measured it",
                   [](Job, Use use) { return source_names(use.sources); }),
      field_of_use({"jobstats", "Jobstats"},
                   "Jobstats' summary: used; damaged; or empty, if it holds nothing about this attempt",
                   jobstats_status),
  };
}

} // namespace tresor::usage
