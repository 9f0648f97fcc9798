#include "usage/jobs/job_fields.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/run.hpp"
#include "model/wait.hpp"
#include "slurm/job_id.hpp"
#include "slurm/tres.hpp"
#include "usage/hardware/dimensions.hpp"
#include "usage/jobs/wait_phases.hpp"
#include "usage/query/scope_aggregation.hpp"

#include <algorithm>

namespace tresor {
namespace {

using Context = const FieldContext&;

ColumnType type_of(FieldKind kind, bool is_number) {
  switch (kind) {
  case FieldKind::time:
    return ColumnType::time;
  case FieldKind::seconds:
    return ColumnType::duration;
  case FieldKind::mib:
    return ColumnType::mib;
  case FieldKind::count:
  case FieldKind::microseconds:
    return ColumnType::count;
  default:
    return is_number ? ColumnType::id : ColumnType::text;
  }
}

// Slurm marks energy that was not measured with a negative count, which the store keeps for the drop-in sacct.
std::string without_unset(std::string_view tres) {
  std::vector<slurm::TresEntry> entries = slurm::tres_entries(tres);
  std::erase_if(entries, [](const slurm::TresEntry& entry) { return entry.count < 0; });
  return slurm::format_tres(std::move(entries));
}

template <typename Record>
Value stored_value(Context context, ColumnOf<Record> column, const Record& record) {
  if (column->kind == FieldKind::time) {
    return moment_of(record.*(column->number), context.zone);
  }
  if (column->kind == FieldKind::tres) {
    if (const std::string_view tres = (record.*(column->text)).value_or(""); tres.contains("=-")) {
      return without_unset(tres);
    }
  }
  return column->number ? value_of(record.*(column->number)) : value_of(record.*(column->text));
}

// A step shows its own field of the same name, if it has one.
JobField stored(std::string key, std::string heading, JobColumn column) {
  JobField field{{std::move(key), std::move(heading), type_of(column->kind, column->number != nullptr)},
                 std::string(column->about),
                 {column},
                 [column](Context context, const Job& job) { return stored_value(context, column, job); }};
  field.sorts_as = {column};
  const auto step_fields = fields_of<Step>();
  const auto twin = std::ranges::find(step_fields, column->name, &Field<Step>::name);
  if (twin != step_fields.end() && column->name != "id") {
    field.step_columns = {*twin};
    field.of_step = [own = StepColumn(*twin)](Context context, const Job&, const Step& step) {
      return stored_value(context, own, step);
    };
  }
  return field;
}

JobField inherited(JobField field) {
  field.of_step = [of_job = field.of_job](Context context, const Job& job, const Step&) {
    return of_job(context, job);
  };
  return field;
}

JobField with_step(JobField field, StepColumns columns, const std::function<Value(const Step&)>& of_step) {
  field.step_columns = std::move(columns);
  field.of_step = [of_step](Context, const Job&, const Step& step) { return of_step(step); };
  return field;
}

JobField allocated(std::string key, std::string heading, JobColumn column, std::string_view tres,
                   Int Step::* fallback = nullptr) {
  return with_step(stored(std::move(key), std::move(heading), column),
                   {&Step::tres_alloc, &Step::alloc_cpus, &Step::alloc_nodes}, [tres, fallback](const Step& step) {
                     const std::string_view list = step.tres_alloc.value_or("");
                     const Int count = tres == slurm::k_gpu ? slurm::gpu_count(list) : slurm::tres_count(list, tres);
                     return value_of(count || !fallback ? count : step.*fallback);
                   });
}

JobField seconds_in_window() {
  JobColumns columns = run_columns();
  columns.emplace_back(&Job::started);
  return {{"seconds_in_window", "In window", ColumnType::duration},
          "Time run within the window",
          columns,
          [](Context context, const Job& job) {
            return job.run_seconds ? Value(seconds_run(job, context.scope.window)) : Value();
          }};
}

// The field is cut to the window and to the selected shares, so that its rows add up to what `usage` says.
JobField used(const AllocatedResource& resource) {
  JobColumns columns = run_columns();
  columns.emplace_back(resource.recorded);
  const std::string noun = upper(resource.noun.substr(0, 1)).append(resource.noun.substr(1));
  return {resource.column(), noun + " × time run within the window", columns,
          [&resource](Context context, const Job& job) -> Value {
            if (!job.run_seconds || !(job.*resource.recorded)) {
              return {};
            }
            if (context.scope.share_filters.empty()) {
              return *(job.*resource.recorded) * seconds_run(job, context.scope.window);
            }
            return context.usage_of(job).value_or(Usage()).*resource.seconds;
          }};
}

JobField measured(JobField field, Int Job::* member) {
  field.columns = JobMeasurements::columns();
  field.of_job = [member](Context context, const Job& job) {
    std::optional<Job> copy;
    return value_of(context.measurements().completed(job, copy).*member);
  };
  return field;
}

JobField measured(const std::string& name, Int Job::* member) {
  return measured(stored(name, name, member), member);
}

// ReqMem is for each CPU, for each node, or in all.
Int requested_mib(const Job& job) {
  const std::string_view text = job.req_mem.value_or("");
  if (!text.ends_with('c') && !text.ends_with('n')) {
    return parse_int(text) > 0 ? parse_int(text) : Int();
  }
  const Int each = parse_int(text.substr(0, text.size() - 1));
  const Int units = text.ends_with('c') ? job.req_cpus : job.req_nodes;
  int64_t mib = 0;
  return each > 0 && units && !__builtin_mul_overflow(*each, *units, &mib) ? Int(mib) : Int();
}

// A ReqTRES without GPUs means 0 only where Slurm tracks them, so the requested GPUs are then unknown.
JobField requested(Column column, std::string_view noun, std::string_view tres, Int Job::* own_column = nullptr) {
  JobColumns columns{&Job::tres_req, &Job::req_mem, &Job::req_cpus, &Job::req_nodes};
  return {std::move(column), fmt::format("{} asked for", noun), columns, [=](Context, const Job& job) {
            const std::string_view list = job.tres_req.value_or("");
            const Int count = tres == slurm::k_gpu ? slurm::gpu_count(list) : slurm::tres_count(list, tres);
            if (count || tres == slurm::k_gpu) {
              return value_of(count);
            }
            return value_of(own_column != nullptr ? job.*own_column : requested_mib(job));
          }};
}

Value time_limit(Context /*context*/, const Job& job) {
  return job.time_limit_minutes >= 0 ? Value(*job.time_limit_minutes * k_minute) : Value();
}

// The later records of a resized job did not wait.
JobField of_wait(JobField field) {
  field.columns.append_range(ResizedJobs::columns());
  field.of_job = [of_job = field.of_job](Context context, const Job& job) {
    return context.measurements().resized_jobs().continues_earlier_record(job) ? Value() : of_job(context, job);
  };
  return field;
}

Value waited(Context /*context*/, const Job& job) {
  if (job.suspect && std::ranges::contains(causes_of_unknown_waits(), *job.suspect)) {
    return {};
  }
  const Int end = end_of_wait(job);
  return end && job.submit > 0 && end >= job.submit ? Value(*end - *job.submit) : Value();
}

JobField wait_phase(std::string key, std::string heading, std::string about, Int WaitPhases::* phase) {
  return of_wait({.column = {std::move(key), std::move(heading), ColumnType::duration},
                  .about = std::move(about),
                  .columns = wait_phase_columns(),
                  .of_job = [phase](Context, const Job& job) { return value_of(wait_phases_of(job).*phase); }});
}

Value exit_code(const Int& status) {
  return status ? Value(fmt::format("{}:{}", (*status >> 8) & 0xff, *status & 0x7f)) : Value();
}

JobField job_id() {
  return {{"job_id", "Job"},
          "The id as sacct prints it",
          job_label_columns(),
          [](Context, const Job& job) { return job_label(job); },
          {&Step::id, &Step::het_component},
          [](Context, const Job& job, const Step& step) { return step_label(job, step); },
          {&Job::base_id, &Job::array_task, &Job::id}};
}

std::vector<JobField> report_fields() {
  using enum ColumnType;
  std::vector<JobField> fields{
      inherited(
          {{"cluster", "Cluster"}, "The cluster", {}, [](Context c, const Job&) { return c.scope.cluster.name; }}),
      job_id(),
      with_step({{"step", "Step"}, "The step's id; empty for a job", {}, [](Context, const Job&) { return Value(); }},
                {&Step::id, &Step::het_component},
                [](const Step& step) { return slurm::format_step_id({*step.id, step.het_component}); }),
      inherited(stored("raw_id", "Raw id", &Job::id)),
      inherited({.column = {"user", "User"},
                 .about = "The user's login",
                 .columns = {&Job::user, &Job::uid},
                 .of_job = [](Context context, const Job& job) { return value_of(context.logins.of(job)); },
                 .sorts_as = {&Job::user}}),
      inherited(stored("account", "Account", &Job::account)),
      inherited(stored("partition", "Partition", &Job::partition)),
      inherited(stored("qos", "QOS", &Job::qos)),
      stored("name", "Name", &Job::name),
      stored("state", "State", &Job::state),
      stored("suspect", "Suspect", &Job::suspect),
      stored("submit", "Submit", &Job::submit),
      stored("eligible", "Eligible", &Job::eligible),
      stored("start", "Start", &Job::start),
      stored("end", "End", &Job::end),
      with_step(stored("elapsed_seconds", "Elapsed", &Job::run_seconds),
                {&Step::start, &Step::end, &Step::elapsed, &Step::suspended, &Step::state, &Step::as_of},
                [](const Step& step) { return value_of(seconds_run(step)); }),
      stored("suspended_seconds", "Suspended", &Job::suspended),
      allocated("nodes", "Nodes", &Job::nodes, "node", &Step::alloc_nodes),
      allocated("cpus", "CPUs", &Job::cpus, "cpu", &Step::alloc_cpus),
      allocated("gpus", "GPUs", &Job::gpus, slurm::k_gpu),
      stored("gpus_source", "Source of GPUs", &Job::gpus_source),
      allocated("mem_mib", "Memory", &Job::mem_mib, "mem"),
      stored("mem_source", "Source of memory", &Job::mem_source),
      stored("node_list", "Node list", &Job::node_list),
      stored("features_requested", "Features asked for", &Job::constraints),
      stored("features_used", "Features used", &Job::features_used),
      wait_phase("held_seconds", "Held", "Time from submission until it was eligible", &WaitPhases::held_seconds),
      wait_phase("queued_seconds", "Queued", "Time from then until it got its nodes, or so far",
                 &WaitPhases::queued_seconds),
      stored("configuring_seconds", "Configuring", &Job::configuring_seconds),
      with_step({.column = {"exit_code", "Exit"},
                 .about = "Exit code and signal, as CODE:SIGNAL",
                 .columns = {&Job::exit_status},
                 .of_job = [](Context, const Job& job) { return exit_code(job.exit_status); },
                 .sorts_as = {&Job::exit_status}},
                {&Step::exit_status}, [](const Step& step) { return exit_code(step.exit_status); }),
      with_step(measured(stored("mem_peak_mib", "Peak memory", &Job::mem_peak_mib), &Job::mem_peak_mib),
                {&Step::in_total, &Step::in_max},
                [](const Step& step) {
                  const Int bytes = slurm::tres_count(step.in_total.value_or(step.in_max.value_or("")), "mem");
                  return bytes ? Value(*bytes >> 20) : Value();
                }),
      measured("cpu_used_us", &Job::cpu_used_us),
      measured("gpu_peak_percent", &Job::gpu_peak_percent),
      measured("gpu_mem_peak_mib", &Job::gpu_mem_peak_mib),
      requested({"requested_nodes", "Requested nodes", count}, "Nodes", "node", &Job::req_nodes),
      requested({"requested_cpus", "Requested CPUs", count}, "CPUs", "cpu", &Job::req_cpus),
      requested({"requested_gpus", "Requested GPUs", count}, "GPUs", slurm::k_gpu),
      requested({"requested_mem_mib", "Requested memory", mib}, "Memory", "mem"),
      {{"time_limit_seconds", "Time limit", duration},
       "The time limit, if it has one of its own",
       {&Job::time_limit_minutes},
       time_limit},
      of_wait({{"wait_seconds", "Waited", duration},
               "From submission to its start; without one, to its end or to when it was last seen",
               wait_columns(),
               waited}),
      seconds_in_window(),
  };
  for (const AllocatedResource& resource : k_allocated_resources) {
    fields.push_back(used(resource));
  }
  return fields;
}

bool answers_to(const JobField& field, std::string_view name) {
  if (equals_ignoring_case(field.column.key, name) ||
      (!field.sorts_as.empty() && equals_ignoring_case(field.column.heading, name)) ||
      (field.column.key == "job_id" && equals_ignoring_case(name, "JobID"))) {
    return true;
  }
  if (field.sorts_as.size() != 1) {
    return false;
  }
  // sacct's names for CPUs and nodes belong to recorded columns that `jobs` hides.
  JobColumn named = field.sorts_as[0];
  if (field.column.key == "cpus") {
    named = &Job::alloc_cpus;
  } else if (field.column.key == "nodes") {
    named = &Job::alloc_nodes;
  }
  return std::ranges::any_of(words(named->sacct_names), [&](auto alias) { return equals_ignoring_case(alias, name); });
}

} // namespace

FieldContext::FieldContext(const Site& site, const Scope& selected)
    : snapshot(site.snapshot), scope(selected), zone(selected.cluster.zone()), logins(snapshot.facts(selected.cluster)),
      keys(Grouping(site, {}).keys(selected)) {}

std::optional<Usage> FieldContext::usage_of(const Job& job) const {
  return selected_usage(keys, job, scope.window);
}

JobColumns FieldContext::usage_columns() const {
  JobColumns columns = keys.columns();
  columns.append_range(run_columns());
  columns.append_range(allocation_columns());
  return columns;
}

JobMeasurements& FieldContext::measurements() const {
  return m_measurements ? *m_measurements : m_measurements.emplace(snapshot, scope);
}

std::vector<JobField> job_fields(const Settings& settings) {
  std::vector<JobField> fields = report_fields();
  // These would repeat a field above in a rawer form, or mean nothing outside the store.
  const JobColumns hidden{&Job::elapsed,    &Job::submit_other, &Job::start_other,       &Job::stamps,
                          &Job::stub,       &Job::alloc_cpus,   &Job::alloc_nodes,       &Job::origin,
                          &Job::node_kinds, &Job::checked_at,   &Job::seen_by_controller};
  for (const JobColumn column : all_columns<Job>()) {
    const bool is_shown = std::ranges::any_of(fields, [&](const JobField& field) {
      return field.sorts_as == JobColumns{column} || field.column.key == column->name;
    });
    if (!is_shown && !std::ranges::contains(hidden, column)) {
      fields.push_back(stored(std::string(column->name), std::string(column->name), column));
    }
  }
  for (const LiftedField& lifted : lifted_fields(settings)) {
    fields.push_back(
        {{lifted.name, lifted.name}, "From the settings", {lifted.comment}, [lifted](Context, const Job& job) {
           return lifted.of(job);
         }});
  }
  return fields;
}

std::vector<JobField> find_job_fields(const Settings& settings, const std::vector<std::string>& names) {
  std::vector<JobField> known = job_fields(settings);
  std::vector<JobField> found;
  for (const std::string& name : names) {
    if (equals_ignoring_case(name, "all")) {
      return known;
    }
    auto field = std::ranges::find_if(known, [&](const JobField& f) { return f.column.key == name; });
    field = field != known.end() ? field : std::ranges::find_if(known, [&](auto& f) { return answers_to(f, name); });
    if (field == known.end()) {
      std::vector<std::string_view> keys(known.size());
      std::ranges::transform(known, keys.begin(), [](const JobField& f) { return std::string_view(f.column.key); });
      throw CallError("unknown field {}.{} 'tresor fields' lists them all.", in_quotes(name), suggestion(name, keys));
    }
    if (std::ranges::none_of(found, [&](const JobField& other) { return other.column.key == field->column.key; })) {
      found.push_back(*field);
    }
  }
  return found;
}

} // namespace tresor
