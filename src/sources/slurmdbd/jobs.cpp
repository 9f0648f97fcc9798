#include "sources/slurmdbd/jobs.hpp"

#include "base/text.hpp"
#include "model/run.hpp"
#include "slurm/tres.hpp"
#include "sources/latest_time.hpp"
#include "sources/slurmdbd/codes.hpp"
#include "sources/slurmdbd/script_index.hpp"
#include "sources/slurmdbd/steps.hpp"

namespace tresor::sources::slurmdbd {
namespace {

// Walks a table beside the jobs, in the order of job_db_inx.
class Follower {
public:
  Follower(Rows& rows, RecordSink& sink) : m_rows(rows), m_sink(sink), m_has_row(rows.next()) {}

  template <typename OnRow>
  void for_each_of(uint64_t job_key, OnRow on_row) {
    for (; m_has_row; m_has_row = m_rows.next()) {
      try {
        const auto key = static_cast<uint64_t>(m_rows.bits(m_key).value_or(0));
        if (key > job_key) {
          return;
        }
        if (key == job_key) {
          on_row();
        } else {
          ++m_orphans;
        }
      } catch (const BadRow& fault) {
        m_rows.reject(m_sink, fault);
      }
    }
  }

  // Ends the walk, and returns how many rows had no job.
  int64_t finish() {
    for (; m_has_row; m_has_row = m_rows.next()) {
      ++m_orphans;
    }
    return m_orphans;
  }

private:
  Rows& m_rows;
  RecordSink& m_sink;
  Column m_key = m_rows.column("job_db_inx");
  bool m_has_row;
  int64_t m_orphans = 0;
};

// Maps the current row of a job table.
class JobMapping {
public:
  JobMapping(const Rows& rows, Names& names, ScriptIndex& scripts, Arena& arena)
      : m_rows(rows), m_names(names), m_scripts(scripts), m_arena(arena), m_cells(rows, names.tres, arena) {}

  void read(model::Job& job) {
    m_bits.fill(job, [&](Column column) { return m_rows.bits(column); });
    m_numbers.fill(job, [&](Column column) { return m_rows.number(column); });
    m_times.fill(job, [&](Column column) { return m_rows.time(column); });
    m_texts.fill(job, [&](Column column) { return m_cells.text(column); });
    m_tres_lists.fill(job, [&](Column column) { return m_cells.tres(column); });
    if (!job.id || !job.db_index) {
      throw BadRow("the job has no {}", job.id ? "job_db_inx" : "id_job");
    }
    job.origin = model::origin::k_database;
    job.state = m_cells.state(m_state);
    job.node_list = m_cells.node_list(m_node_list);
    job.time_limit_minutes = m_cells.time_limit(m_time_limit);
    job.reason =
        m_rows.bits(m_reason).transform([&](int64_t code) { return m_arena.keep(reason_name(code, m_reason_codes)); });
    job.req_mem = m_rows.number(m_memory).transform([&](int64_t stored) { return memory_request(stored); });
    if (const int64_t script = m_rows.bits(m_script).value_or(0); script != 0) {
      job.script_options = m_scripts.find(script);
    }
    if (const Int energy = slurm::tres_count(job.tres_alloc.value_or(""), "energy"); energy > 0) {
      job.energy_joules = energy;
    }
    read_ids(job);
    read_names(job);
  }

  // Returns the start of the suspension that is not over, or 0.
  Instant add_suspensions(model::Job& job, std::vector<Window>& spans, bool has_table) {
    std::ranges::sort(spans);
    const Instant end = job.end.value_or(0);
    const Instant stopped = m_cells.stopped_clock(m_suspended);
    if (stopped != 0 && end == 0 && (spans.empty() || spans.back().to != 0)) {
      // Without its row, all that is known is how long the job had run.
      spans = {{stopped, 0}};
    }
    const Instant open_since = !spans.empty() && spans.back().to == 0 ? spans.back().from : 0;
    job.suspended = m_cells.suspended(m_suspended, open_since, end);

    // Rows that were purged, or never dumped, must not erase those that are known.
    if (!spans.empty() || (has_table && job.suspended == 0)) {
      job.suspensions = m_arena.keep(model::format_spans(spans));
    }
    return open_since;
  }

  Instant changed() const { return m_rows.time(m_changed).value_or(0); }

private:
  // The top bit, of 32 before Slurm 17.02 and of 64 since, makes it a request for each CPU.
  std::string_view memory_request(int64_t stored) {
    const bool is_old_flag = stored > INT32_MAX && stored <= UINT32_MAX;
    const int64_t mib = stored & (is_old_flag ? INT32_MAX : INT64_MAX);
    return m_arena.keep(fmt::format("{}{}", mib, stored < 0 || is_old_flag ? 'c' : 'n'));
  }

  void read_ids(model::Job& job) {
    const int64_t array = m_rows.number(m_array).value_or(0);
    const int64_t het_job = m_rows.number(m_het_job).value_or(0);
    const int64_t leader = array != 0 ? array : het_job;
    job.base_id = leader != 0 ? leader : job.id;
    if (het_job != 0) {
      job.het_offset = m_rows.number(m_het_offset);
    }
    if (m_mask) {
      const std::string_view mask = m_rows.text(m_mask).value_or("");
      job.pending_tasks = mask.empty() ? "" : m_arena.keep(tasks_of_mask(mask).value_or(std::string(mask)));
    }
    if (array != 0 && job.pending_tasks.value_or("").empty()) {
      job.array_task = m_rows.number(m_task);
    }
  }

  void read_names(model::Job& job) const {
    if (const auto found = m_names.associations.find(job.association_id.value_or(0));
        found != m_names.associations.end()) {
      job.user = found->second.user->empty() ? Text() : *found->second.user;
      job.account = job.account.value_or("").empty() ? *found->second.account : *job.account;
    }
    if (const auto found = m_names.qos.find(job.qos_id.value_or(0)); found != m_names.qos.end()) {
      job.qos = found->second;
    } else if (job.qos_id == 0) {
      job.qos = "";
    }
    if (const auto found = m_names.reservations.find(job.reservation_id.value_or(0));
        found != m_names.reservations.end()) {
      job.reservation = *nearest(found->second, job.start > 0 ? *job.start : job.submit.value_or(0)).name;
    } else if (job.reservation_id == 0) {
      job.reservation = "";
    }
  }

  // A controller that starts cold uses the ids of reservations again.
  static const model::Reservation& nearest(const std::vector<model::Reservation>& rows, Instant moment) {
    return *std::ranges::min_element(rows, {}, [&](const model::Reservation& row) {
      return std::max<int64_t>({*row.start - moment, row.end > 0 ? moment - *row.end + 1 : 0, 0});
    });
  }

  const Rows& m_rows;
  const Names& m_names;
  ScriptIndex& m_scripts;
  Arena& m_arena;
  CellReader m_cells;

  Binding<model::Job, Int> m_bits{m_rows,
                                  {{&model::Job::db_index, "job_db_inx"},
                                   {&model::Job::original_sluid, "sluid"},
                                   {&model::Job::flags, "flags"},
                                   {&model::Job::priority, "priority"}}};
  Binding<model::Job, Int> m_numbers{m_rows,
                                     {{&model::Job::id, "id_job"},
                                      {&model::Job::pending_task_count, "array_task_pending"},
                                      {&model::Job::most_running_tasks, "array_max_tasks"},
                                      {&model::Job::uid, "id_user"},
                                      {&model::Job::gid, "id_group"},
                                      {&model::Job::association_id, "id_assoc"},
                                      {&model::Job::qos_id, "id_qos"},
                                      {&model::Job::wckey_id, "id_wckey"},
                                      {&model::Job::reservation_id, "id_resv"},
                                      {&model::Job::cancelled_by, "kill_requid"},
                                      {&model::Job::exit_status, "exit_code"},
                                      {&model::Job::derived_exit_status, "derived_ec"},
                                      {&model::Job::restarts, "restart_cnt"},
                                      {&model::Job::alloc_cpus, "cpus_alloc"},
                                      {&model::Job::alloc_nodes, "nodes_alloc"},
                                      {&model::Job::req_cpus, "cpus_req"},
                                      {&model::Job::segment_size, "segment_size"}}};
  Binding<model::Job, Int> m_times{m_rows,
                                   {{&model::Job::submit, "time_submit"},
                                    {&model::Job::eligible, "time_eligible"},
                                    {&model::Job::start, "time_start"},
                                    {&model::Job::end, "time_end"}}};
  Binding<model::Job, Text> m_texts{m_rows,
                                    {{&model::Job::account, "account"},
                                     {&model::Job::partition, "partition"},
                                     {&model::Job::qos_requested, "qos_req"},
                                     {&model::Job::wckey, "wckey"},
                                     {&model::Job::reservation_requested, "resv_req"},
                                     {&model::Job::name, "job_name"},
                                     {&model::Job::gres_alloc, "gres_alloc"},
                                     {&model::Job::gres_req, "gres_req"},
                                     {&model::Job::constraints, "constraints"},
                                     {&model::Job::licenses, "licenses"},
                                     {&model::Job::script_options, "batch_script"},
                                     {&model::Job::comment, "derived_es"},
                                     {&model::Job::admin_comment, "admin_comment"},
                                     {&model::Job::system_comment, "system_comment"},
                                     {&model::Job::extra, "extra"},
                                     {&model::Job::work_dir, "work_dir"},
                                     {&model::Job::submit_line, "submit_line"},
                                     {&model::Job::std_in, "std_in"},
                                     {&model::Job::std_out, "std_out"},
                                     {&model::Job::std_err, "std_err"},
                                     {&model::Job::container, "container"},
                                     {&model::Job::failed_node, "failed_node"},
                                     {&model::Job::mcs_label, "mcs_label"},
                                     {&model::Job::block_id, "id_block"},
                                     {&model::Job::exclusive, "exclusive"},
                                     {&model::Job::oversubscribe, "oversubscribe"}}};
  Binding<model::Job, Text> m_tres_lists{
      m_rows, {{&model::Job::tres_alloc, "tres_alloc"}, {&model::Job::tres_req, "tres_req"}}};

  Column m_changed = m_rows.column("mod_time");
  Column m_state = m_rows.column("state");
  Column m_reason = m_rows.column("state_reason_prev");
  // 25.05 and 25.11 have the same columns, and 25.05 no longer uses the one code that changed.
  slurm::ReasonCodes m_reason_codes =
      m_rows.column("resv_req") ? slurm::ReasonCodes::since_25_11 : slurm::ReasonCodes::before_25_11;
  Column m_node_list = m_rows.column("nodelist");
  Column m_time_limit = m_rows.column("timelimit");
  Column m_suspended = m_rows.column("time_suspended");
  Column m_memory = m_rows.column("mem_req");
  Column m_script = m_rows.column("script_hash_inx");
  Column m_array = m_rows.column("id_array_job");
  Column m_task = m_rows.column("id_array_task");
  Column m_mask = m_rows.column("array_task_str");
  Column m_het_job = m_rows.column("het_job_id", "pack_job_id");
  Column m_het_offset = m_rows.column("het_job_offset", "pack_job_offset");
};

} // namespace

int64_t read_jobs(const JobTables& tables, const std::string& cluster, Names& names, const Path& scratch_directory,
                  RecordSink& sink) {
  Arena arena;
  ScriptIndex scripts(tables.scripts, scratch_directory, sink);
  JobMapping job_mapping(tables.jobs, names, scripts, arena);
  const auto step_table = tables.open_steps();
  StepMapping step_mapping(*step_table, names.tres, arena);
  Follower step_rows(*step_table, sink);
  Follower suspension_rows(tables.suspensions, sink);
  const Column span_start = tables.suspensions.column("time_start");
  const Column span_end = tables.suspensions.column("time_end");

  LatestTime latest;
  std::vector<Window> spans;
  std::vector<model::Step> steps;
  tables.jobs.for_each(sink, [&] {
    arena.clear();
    spans.clear();
    steps.clear();
    model::Job job;
    job_mapping.read(job);
    latest.add(job_mapping.changed());

    const auto key = static_cast<uint64_t>(*job.db_index);
    suspension_rows.for_each_of(key, [&] {
      spans.push_back({tables.suspensions.time(span_start).value_or(0), tables.suspensions.time(span_end).value_or(0)});
      latest.add(spans.back().from);
      latest.add(spans.back().to);
    });
    const Instant suspended_since = job_mapping.add_suspensions(job, spans, tables.suspensions.exists());
    step_rows.for_each_of(key, [&] {
      model::Step step;
      step_mapping.read(step, suspended_since);
      // As in sacct, a step whose end was never recorded ends with its job.
      if (step.end == 0 && job.end > 0) {
        step.end = job.end;
        step.state = job.state;
      }
      steps.push_back(step);
    });
    sink.job(cluster, job, steps);
  });

  sink.attest(latest.value());
  return step_rows.finish();
}

} // namespace tresor::sources::slurmdbd
