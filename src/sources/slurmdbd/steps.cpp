#include "sources/slurmdbd/steps.hpp"

#include "slurm/hostlist.hpp"
#include "slurm/job_id.hpp"
#include "sources/slurmdbd/codes.hpp"

#include <cmath>

namespace tresor::sources::slurmdbd {

StepMapping::StepMapping(const Rows& rows, TresNames& tres, Arena& arena)
    : m_rows(rows), m_arena(arena), m_cells(rows, tres, arena),
      m_numbers(rows, {{&model::Step::het_component, "step_het_comp"},
                       {&model::Step::cancelled_by, "kill_requid"},
                       {&model::Step::exit_status, "exit_code"},
                       {&model::Step::alloc_cpus, "cpus_alloc"},
                       {&model::Step::alloc_nodes, "nodes_alloc"},
                       {&model::Step::tasks, "task_cnt"}}),
      m_times(rows, {{&model::Step::start, "time_start"}, {&model::Step::end, "time_end"}}),
      m_texts(rows, {{&model::Step::name, "step_name"},
                     {&model::Step::submit_line, "submit_line"},
                     {&model::Step::container, "container"},
                     {&model::Step::work_dir, "cwd"},
                     {&model::Step::std_in, "std_in"},
                     {&model::Step::std_out, "std_out"},
                     {&model::Step::std_err, "std_err"}}),
      m_tres_lists(rows, {{&model::Step::tres_alloc, "tres_alloc"},
                          {&model::Step::in_average, "tres_usage_in_ave"},
                          {&model::Step::in_max, "tres_usage_in_max"},
                          {&model::Step::in_max_task, "tres_usage_in_max_taskid"},
                          {&model::Step::in_min, "tres_usage_in_min"},
                          {&model::Step::in_min_task, "tres_usage_in_min_taskid"},
                          {&model::Step::in_total, "tres_usage_in_tot"},
                          {&model::Step::out_average, "tres_usage_out_ave"},
                          {&model::Step::out_max, "tres_usage_out_max"},
                          {&model::Step::out_max_task, "tres_usage_out_max_taskid"},
                          {&model::Step::out_min, "tres_usage_out_min"},
                          {&model::Step::out_min_task, "tres_usage_out_min_taskid"},
                          {&model::Step::out_total, "tres_usage_out_tot"}}),
      m_node_lists(rows, {{&model::Step::in_max_node, "tres_usage_in_max_nodeid"},
                          {&model::Step::in_min_node, "tres_usage_in_min_nodeid"},
                          {&model::Step::out_max_node, "tres_usage_out_max_nodeid"},
                          {&model::Step::out_min_node, "tres_usage_out_min_nodeid"}}),
      m_frequencies(rows, {{&model::Step::req_frequency_min, "req_cpufreq_min"},
                           {&model::Step::req_frequency_max, "req_cpufreq"},
                           {&model::Step::req_frequency_governor, "req_cpufreq_gov"}}) {
  const auto add = [&](std::string_view name, double scale, std::string_view extreme, std::string_view stem,
                       Text model::Step::* average_field, std::array<Text model::Step::*, 3> extreme_fields) {
    const std::string first = fmt::format("{}_{}", extreme, stem);
    if (rows.column(first) && !rows.column("tres_usage_in_ave")) {
      m_old_measures.push_back({name,
                                scale,
                                average_field,
                                extreme_fields,
                                rows.column(fmt::format("ave_{}", stem)),
                                {rows.column(first), rows.column(first + "_task"), rows.column(first + "_node")}});
    }
  };
  // In the order of a TRES list.
  const std::array most_in{&model::Step::in_max, &model::Step::in_max_task, &model::Step::in_max_node};
  add("cpu", 1000, "min", "cpu", &model::Step::in_average,
      {&model::Step::in_min, &model::Step::in_min_task, &model::Step::in_min_node});
  add("fs/disk", 1 << 20, "max", "disk_read", &model::Step::in_average, most_in);
  add("fs/disk", 1 << 20, "max", "disk_write", &model::Step::out_average,
      {&model::Step::out_max, &model::Step::out_max_task, &model::Step::out_max_node});
  add("mem", 1 << 10, "max", "rss", &model::Step::in_average, most_in);
  add("pages", 1, "max", "pages", &model::Step::in_average, most_in);
  add("vmem", 1 << 10, "max", "vsize", &model::Step::in_average, most_in);
}

void StepMapping::read(model::Step& step, Instant suspended_since) {
  step.id = read_id();
  m_numbers.fill(step, [&](Column column) { return m_rows.number(column); });
  m_times.fill(step, [&](Column column) { return m_rows.time(column); });
  m_texts.fill(step, [&](Column column) { return m_cells.text(column); });
  read_lists(m_tres_lists, nullptr, step);
  m_frequencies.fill(step, [&](Column column) { return kept_name(column, frequency_name); });
  step.state = m_cells.state(m_state);
  step.node_list = m_cells.node_list(m_node_list);
  step.suspended = m_cells.suspended(m_suspended, suspended_since, step.end.value_or(0));
  step.time_limit_minutes = m_cells.time_limit(m_time_limit);
  step.layout = kept_name(m_layout, layout_name);
  step.cpu_frequency_khz = measured(m_frequency);
  step.energy_joules = measured(m_energy);
  read_cpu_time(step);

  // A heterogeneous step numbers its nodes across components, and sacct prints this for a number past its own list.
  const TresNames::NameOfCount name_of = [&](size_t index) -> Text {
    return node_name(step.node_list.value_or(""), index).value_or("(null)");
  };
  read_lists(m_node_lists, name_of, step);
  read_usage_before_tres(step);
}

// Most of a step's lists repeat another of them.
void StepMapping::read_lists(const Binding<model::Step, Text>& lists, const TresNames::NameOfCount& name_of,
                             model::Step& step) {
  m_translations.clear();
  lists.fill(step, [&](Column column) {
    const std::string_view stored = m_rows.text(column).value_or("");
    const auto known = std::ranges::find(m_translations, stored, &Translation::stored);
    return known != m_translations.end() ? known->named
                                         : m_translations.emplace_back(stored, *m_cells.tres(column, name_of)).named;
  });
}

int64_t StepMapping::read_id() const {
  const Int stored = m_rows.bits(m_id);
  if (!stored) {
    throw BadRow("the step has no id_step");
  }
  // Up to 20.02 the batch step was -2 and the extern step -1.
  const int64_t id = static_cast<int32_t>(*stored);
  if (id == -2) {
    return slurm::k_batch_step;
  }
  return id == -1 ? slurm::k_extern_step : id;
}

void StepMapping::read_cpu_time(model::Step& step) const {
  const auto microseconds = [&](Column whole, Column fraction) -> Int {
    const Int seconds = m_rows.number(whole);
    const int64_t rest = m_rows.number(fraction).value_or(0);
    const bool is_possible = seconds >= 0 && seconds < k_max_time && rest >= 0 && rest < k_max_time;
    return is_possible ? Int(*seconds * 1'000'000 + rest) : std::nullopt;
  };
  step.user_cpu_us = microseconds(m_user_seconds, m_user_microseconds);
  step.system_cpu_us = microseconds(m_system_seconds, m_system_microseconds);
  if (step.user_cpu_us && step.system_cpu_us) {
    step.total_cpu_us = *step.user_cpu_us + *step.system_cpu_us;
  }
}

void StepMapping::read_usage_before_tres(model::Step& step) {
  for (const OldMeasure& measure : m_old_measures) {
    const auto append = [&](Text model::Step::* field, const auto& value) {
      if (value) {
        step.*field = m_arena.keep(
            fmt::format("{}{}{}={}", (step.*field).value_or(""), step.*field ? "," : "", measure.tres, *value));
      }
    };
    append(measure.average_field, measured(measure.average, measure.scale));
    if (const Int extreme = measured(measure.extreme[0], measure.scale)) {
      const Int node = m_rows.number(measure.extreme[2]);
      append(measure.extreme_fields[0], extreme);
      append(measure.extreme_fields[1], m_rows.number(measure.extreme[1]));
      append(measure.extreme_fields[2],
             node ? node_name(step.node_list.value_or(""), static_cast<size_t>(*node)) : std::nullopt);
    }
  }
}

Text StepMapping::node_name(std::string_view node_list, size_t index) {
  if (node_list != m_expanded_list) {
    m_expanded_list = node_list;
    m_expanded_nodes = slurm::expand_hostlist(node_list).value_or(std::vector<std::string>());
  }
  return index < m_expanded_nodes.size() ? Text(m_expanded_nodes[index]) : std::nullopt;
}

Text StepMapping::kept_name(Column column, std::string (*name_of)(int64_t)) const {
  return m_rows.bits(column).transform([&](int64_t code) { return m_arena.keep(name_of(code)); });
}

Int StepMapping::measured(Column column, double scale) const {
  // A column of floats rounds the 32-bit "unset" up to 2^32.
  const auto value = m_rows.real(column);
  if (!value || *value < 0 || *value * scale > 9e18 || (*value >= k_unset && *value <= k_infinite + 1)) {
    return std::nullopt;
  }
  return std::llround(*value * scale);
}

} // namespace tresor::sources::slurmdbd
