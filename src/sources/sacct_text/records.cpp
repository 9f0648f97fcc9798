#include "sources/sacct_text/records.hpp"

#include "slurm/tres.hpp"
#include "slurm/values.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tresor::sources::sacct_text {
namespace {

// Nodes stamp their steps by their own clocks, and a cancelled job's steps can start while it is being ended.
constexpr int64_t k_earliest_step = -5;
constexpr int64_t k_latest_step = 60;

Int number_if_set(const Cell& cell) {
  return cell.is_set() ? Int(cell.number) : std::nullopt;
}

std::optional<slurm::StepId> named_step(std::string_view start_of_name, bool is_whole) {
  for (const int64_t number : {slurm::k_batch_step, slurm::k_extern_step, slurm::k_interactive_step}) {
    const std::string name = slurm::format_step_id({number});
    if (is_whole ? name == start_of_name : !start_of_name.empty() && name.starts_with(start_of_name)) {
      return slurm::StepId{number};
    }
  }
  return std::nullopt;
}

void set_ids(const std::optional<slurm::JobId>& label, const Int& raw, model::Job& job) {
  job.origin = model::origin::k_text;
  job.id = raw;
  if (!label) {
    return;
  }
  job.base_id = label->base;
  job.array_task = label->task;
  job.het_offset = label->het_offset;
  if (!raw && !label->task && !label->het_offset) {
    job.id = label->base;
  }
}

} // namespace

RecordBuilder::RecordBuilder(const Layout& layout, Remarks& remarks, RecordSink& sink)
    : m_layout(layout), m_remarks(remarks), m_sink(sink), m_scanner(layout, remarks, sink),
      m_has_alloc_tres(layout.has("AllocTRES")) {
  for (size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (column.role == Role::measurement) {
      m_measurements.push_back(i);
    }
    if (column.role == Role::field && column.job_field != nullptr) {
      m_job_fields.emplace_back(i, column.job_field);
      m_db_index_column = column.job_field->number == &model::Job::db_index ? i : m_db_index_column;
    }
    if (column.role == Role::field && column.step_field != nullptr) {
      m_step_fields.emplace_back(i, column.step_field);
    }
  }
  const auto list_and_entry = [&](size_t i) {
    return std::pair(model::StepColumn(layout.columns[i].list), layout.columns[i].tres);
  };
  std::ranges::sort(m_measurements, {}, list_and_entry);
  m_measurements.erase(std::ranges::unique(m_measurements, {}, list_and_entry).begin(), m_measurements.end());
}

void RecordBuilder::read(std::string_view text, int64_t first_line) {
  m_text = text;
  m_scanner.start(text, first_line);
  while (m_scanner.next()) {
    enter_cluster();
    const Identity identity = identify();
    if (!identity.label && !identity.raw) {
      m_scanner.refuse("sacct cut the job id short; export with sacct -P, or with -o JobID%30");
    } else if (identity.step && identity.step->number == 0 && !has_ids_of_job(identity) && has_user()) {
      m_scanner.refuse(
          "the id ends in .0 as a step's does, but steps have no user; save job ids as text, not as numbers");
    } else if (const std::optional<std::string> sign = sign_of_forgery(identity)) {
      m_scanner.refuse(*sign);
    } else if (identity.is_step) {
      add_step(identity);
    } else {
      add_job(identity);
    }
  }
  flush();
}

std::optional<std::string> RecordBuilder::sign_of_forgery(const Identity& identity) {
  if (!identity.is_step) {
    return m_forgery.check_job(row());
  }
  return has_ids_of_job(identity) ? m_forgery.check_step(row()) : std::nullopt;
}

// Text that is still where it was read lasts long enough.
std::string_view RecordBuilder::keep(std::string_view text) {
  const bool is_in_place =
      std::less_equal()(m_text.begin(), text.begin()) && std::less_equal()(text.end(), m_text.end());
  if (text.empty()) {
    return "";
  }
  return is_in_place ? text : m_arena.keep(text);
}

void RecordBuilder::enter_cluster() {
  const std::string_view cluster = row().cluster();
  // Old releases leave a step's cluster blank.
  if (m_zone == nullptr || (cluster != m_cluster && (!cluster.empty() || row().is_surely_a_job()))) {
    flush();
    m_cluster = cluster;
    m_zone = &m_sink.zone(m_cluster);
  }
}

RecordBuilder::Identity RecordBuilder::identify() {
  Identity identity;
  if (const Cell& raw = row().cell(Role::raw_job_id); raw.is_set()) {
    const auto id = slurm::parse_job_id(raw.text);
    identity = {std::nullopt, id->base, id->step.has_value(), id->step};
  }
  if (const Cell& label = row().cell(Role::job_id); label.is_set()) {
    identity.label = slurm::parse_job_id(label.text);
    identity.step = identity.step ? identity.step : identity.label->step;
    identity.is_step = identity.step.has_value();
  }
  if (row().has_flaws()) {
    identify_cut(identity);
  }
  return identity;
}

bool RecordBuilder::has_user() const {
  const auto user = std::ranges::find(m_layout.columns, "User", &Column::name);
  return user != m_layout.columns.end() && !row().cells()[user - m_layout.columns.begin()].text.empty();
}

// Steps have no user and no partition, and the first of a job are named for their kind.
bool RecordBuilder::looks_like_a_step() const {
  bool is_named_step = false;
  for (size_t i = 0; i < m_layout.columns.size(); ++i) {
    const std::string& name = m_layout.columns[i].name;
    if (name == "User" || name == "UID" || name == "Partition" || name == "QOS") {
      return trim(row().printed(i)).empty();
    }
    is_named_step = is_named_step || (name == "JobName" && named_step(row().cells()[i].text, true));
  }
  return is_named_step;
}

void RecordBuilder::identify_cut(Identity& identity) {
  for (const Role role : {Role::raw_job_id, Role::job_id}) {
    const Cell& cell = row().cell(role);
    if (cell.status != Cell::Status::cut) {
      continue;
    }
    const auto [job_part, step_part] = split_once(cell.text, '.');
    if (cell.text.contains("_[")) {
      m_list = fmt::format("{}...]", split_once(cell.text, '%').first);
      identity.label = slurm::parse_job_id(m_list);
    } else if (cell.text.contains('.')) {
      const auto id = slurm::parse_job_id(job_part);
      identity.is_step = true;
      identity.step = identity.step ? identity.step : named_step(step_part, false);
      if (role == Role::job_id) {
        identity.label = id;
      } else if (id) {
        identity.raw = id->base;
      }
    } else if (!identity.label && !identity.raw && role == Role::job_id && m_has_job &&
               m_printed_id.starts_with(cell.text) && looks_like_a_step()) {
      identity = {m_identity.label, m_identity.raw, true};
    }
  }
}

template <typename Record>
void RecordBuilder::copy_cells(const std::vector<std::pair<size_t, const model::Field<Record>*>>& fields,
                               Record& record) {
  const std::span<const Cell> cells = row().cells();
  for (const auto& [column, field] : fields) {
    const Cell& cell = cells[column];
    if (!cell.is_set()) {
      continue;
    }
    if (field->kind == model::FieldKind::seconds && !slurm::is_possible_run(cell.number)) {
      m_remarks.add(Remark::malformed_value, m_scanner.line(), m_layout.columns[column].name);
    } else if (field->number != nullptr) {
      record.*field->number = cell.number;
    } else if (!cell.text.empty() || field->kind != model::FieldKind::tres_places) {
      record.*field->text = keep(cell.text);
    }
  }
}

// What jobs and steps have in common.
template <typename Record>
void RecordBuilder::copy_outcome(Record& record) {
  if (const Cell& state = row().cell(Role::state); state.is_set()) {
    record.state = state.text;
    record.cancelled_by = state.detail;
  }
  if (const Cell& nodes = row().cell(Role::node_list); nodes.is_set() && !nodes.text.empty()) {
    record.node_list = equals_ignoring_case(nodes.text, "None assigned") ? "" : keep(nodes.text);
  }
  if (const Cell& tres = row().cell(Role::alloc_tres); tres.is_set() && !tres.text.empty()) {
    record.tres_alloc = keep(tres.text);
  }
  if (!record.energy_joules) {
    record.energy_joules = number_if_set(row().cell(Role::rounded_energy));
  }
}

Zone::Readings RecordBuilder::readings_of(Role role) {
  const Cell& cell = row().cell(role);
  if (!cell.is_set() || cell.number == 0) {
    return {};
  }
  if (cell.detail) {
    return {cell.number - *cell.detail, cell.number - *cell.detail};
  }
  return m_zone->readings(WallTime{cell.number});
}

Resolution RecordBuilder::resolve_times(const MomentReadings& readings, const Durations& durations) {
  const Resolution resolution = resolve(readings, durations);
  const Moments& moments = resolution.moments;
  if (resolution.length_is_in_doubt) {
    m_remarks.add(Remark::repeated_hour, m_scanner.line());
  }
  if (std::ranges::any_of(readings, &Zone::Readings::skipped)) {
    m_remarks.add(Remark::skipped_hour, m_scanner.line());
  }
  if (moments[k_start] != 0 && moments[k_end] > moments[k_start] && durations.elapsed) {
    const int64_t surplus = moments[k_end] - moments[k_start] - *durations.elapsed - durations.suspended.value_or(0);
    if (surplus == -k_hour || (surplus == k_hour && durations.suspended == 0)) {
      m_remarks.add(Remark::hour_off, m_scanner.line());
    }
  }
  return resolution;
}

void RecordBuilder::add_job(const Identity& identity) {
  flush();
  m_has_job = true;
  m_identity = identity;
  m_printed_id = keep(row().cell(Role::job_id).text);
  model::Job& job = m_job = {};
  set_ids(identity.label, identity.raw, job);
  if (identity.label && !identity.label->pending_tasks.empty()) {
    job.pending_tasks = keep(identity.label->pending_tasks);
    job.pending_task_count = slurm::count_tasks(*job.pending_tasks);
    job.most_running_tasks = identity.label->most_running;
  }
  copy_cells(m_job_fields, job);
  copy_outcome(job);
  if (const Cell& tres = row().cell(Role::alloc_tres); tres.status == Cell::Status::cut && !tres.text.empty()) {
    job.tres_alloc_part = keep(tres.text);
  }

  const Resolution times = resolve_times(
      {readings_of(Role::submit), readings_of(Role::eligible), readings_of(Role::start), readings_of(Role::end)},
      {job.elapsed, job.suspended, number_if_set(row().cell(Role::wait))});
  const auto time = [&](Role role, Moment moment) {
    return row().cell(role).is_set() ? Int(times.moments[moment]) : std::nullopt;
  };
  const auto other = [&](Moment moment) {
    return times.others[moment] != 0 ? Int(times.others[moment]) : std::nullopt;
  };
  job.submit = time(Role::submit, k_submit);
  job.eligible = time(Role::eligible, k_eligible);
  job.start = time(Role::start, k_start);
  job.end = time(Role::end, k_end);
  job.submit_other = other(k_submit);
  job.start_other = other(k_start);
  settle_counts();
}

void RecordBuilder::settle_counts() {
  model::Job& job = m_job;
  const bool got_nothing = m_has_alloc_tres && row().cell(Role::alloc_tres).status == Cell::Status::empty &&
                           job.state == "CANCELLED" && job.start == job.end && !job.node_list;
  if (job.elapsed.value_or(0) == 0 &&
      (job.start == 0 || job.node_list == "" || job.state == "PENDING" || got_nothing)) {
    // sacct prints the request in place of an allocation that never came.
    for (const auto& [given, asked] : {std::pair(&job.alloc_cpus, &job.req_cpus), {&job.alloc_nodes, &job.req_nodes}}) {
      if (!*asked && given->value_or(0) > 0) {
        *asked = *given;
      }
      given->reset();
    }
    return;
  }
  // CPUTime is the product of the CPUs and Elapsed, so it gives the one that is missing.
  const int64_t product = number_if_set(row().cell(Role::cpu_seconds)).value_or(0);
  if (product <= 0) {
    return;
  }
  const Int cpus = job.alloc_cpus ? job.alloc_cpus : slurm::tres_count(job.tres_alloc.value_or(""), "cpu");
  Int seconds = job.elapsed;
  if (!seconds && job.start > 0 && job.end > job.start) {
    seconds = *job.end - *job.start - job.suspended.value_or(0);
  }
  if (!cpus && seconds > 0 && product % *seconds == 0) {
    job.alloc_cpus = product / *seconds;
  } else if (!job.elapsed && cpus > 0 && product % *cpus == 0 && slurm::is_possible_run(product / *cpus)) {
    job.elapsed = product / *cpus;
  }
}

bool RecordBuilder::has_ids_of_job(const Identity& identity) const {
  if (!m_has_job || (identity.raw && m_identity.raw)) {
    return m_has_job && identity.raw == m_identity.raw;
  }
  const auto key = [](const slurm::JobId& id) { return std::tuple(id.base, id.task, id.het_offset); };
  return identity.label && m_identity.label && key(*identity.label) == key(*m_identity.label);
}

// In a file that was sorted, a step can follow another attempt of its job.
bool RecordBuilder::lies_within_job(const model::Step& step) const {
  if (m_db_index_column && m_job.db_index && row().cells()[*m_db_index_column].is_set()) {
    return row().cells()[*m_db_index_column].number == m_job.db_index;
  }
  const Instant start = step.start.value_or(0);
  const Instant end = m_job.end.value_or(0);
  return start == 0 || (start >= m_job.submit.value_or(m_job.start.value_or(0)) + k_earliest_step &&
                        (end == 0 || start <= std::max(end, m_job.start.value_or(0)) + k_latest_step));
}

void RecordBuilder::add_step(const Identity& identity) {
  if (!has_ids_of_job(identity)) {
    flush();
  }
  model::Step step;
  step.origin = model::origin::k_text;
  copy_cells(m_step_fields, step);
  copy_outcome(step);
  add_measurements(step);
  const auto id = identity.step ? identity.step : named_step(step.name.value_or(""), true);
  step.id = id ? id->number : m_next_nameless_step--;
  step.het_component = id ? id->het_component : std::nullopt;

  // The job's times stand in for the moments before the step's own, and bound its start from above.
  const Instant job_start = m_has_job ? m_job.start.value_or(0) : 0;
  const Instant job_end = m_has_job ? m_job.end.value_or(0) : 0;
  Zone::Readings start = readings_of(Role::start);
  if (job_end != 0 && start.later > job_end + k_latest_step) {
    start.later = start.earlier;
  }
  const Moments times =
      resolve({{{job_start, job_start}, {}, start, readings_of(Role::end)}}, {step.elapsed, step.suspended}).moments;
  step.start = row().cell(Role::start).is_set() ? Int(times[k_start]) : std::nullopt;
  step.end = row().cell(Role::end).is_set() ? Int(times[k_end]) : std::nullopt;

  if (m_has_job && lies_within_job(step)) {
    m_steps.push_back(step);
    return;
  }
  model::Job stub;
  set_ids(identity.label, identity.raw, stub);
  stub.stub = 1;
  m_sink.job(m_cluster, stub, {&step, 1});
}

// MaxRSS and its like are single entries of the TRESUsage lists, which are more exact where they are given.
void RecordBuilder::add_measurements(model::Step& step) {
  for (size_t next = 0; next < m_measurements.size();) {
    const auto list = m_layout.columns[m_measurements[next]].list;
    m_list.clear();
    for (; next < m_measurements.size() && m_layout.columns[m_measurements[next]].list == list; ++next) {
      const Column& column = m_layout.columns[m_measurements[next]];
      const Cell& cell = row().cells()[m_measurements[next]];
      if (step.*list || !cell.is_set() || (column.type == CellType::word && cell.text.empty())) {
        continue;
      }
      const fmt::format_int number(column.type == CellType::cpu_time ? cell.number / 1000 : cell.number);
      m_list.append(m_list.empty() ? "" : ",").append(column.tres).append("=");
      m_list += column.type == CellType::word ? cell.text : std::string_view(number.data(), number.size());
    }
    if (!m_list.empty()) {
      step.*list = m_arena.keep(m_list);
    }
  }
}

void RecordBuilder::flush() {
  if (m_has_job) {
    // sacct sums a job's CPU time over the steps that it lists, so -X prints zeros.
    if (m_steps.empty() && m_job.total_cpu_us.value_or(0) == 0 && m_job.user_cpu_us.value_or(0) == 0 &&
        m_job.system_cpu_us.value_or(0) == 0) {
      m_job.total_cpu_us = m_job.user_cpu_us = m_job.system_cpu_us = std::nullopt;
    }
    m_sink.job(m_cluster, m_job, m_steps);
    m_next_nameless_step = slurm::k_first_nameless_step;
  }
  m_has_job = false;
  m_steps.clear();
  m_arena.clear();
}

} // namespace tresor::sources::sacct_text
