#pragma once

#include "base/arena.hpp"
#include "slurm/job_id.hpp"
#include "sources/sacct_text/clock_change.hpp"
#include "sources/sacct_text/forgery.hpp"
#include "sources/sacct_text/scanner.hpp"

#include <string>
#include <vector>

namespace tresor::sources::sacct_text {

// Makes jobs and steps of rows, and gives each job to the sink with the steps that follow it.
class RecordBuilder {
public:
  RecordBuilder(const Layout& layout, Remarks& remarks, RecordSink& sink);

  // Reads whole lines, the first of which has the given number.
  void read(std::string_view text, int64_t first_line);

private:
  // What JobID and JobIDRaw say, as far as sacct left them whole.
  struct Identity {
    std::optional<slurm::JobId> label;
    Int raw;
    bool is_step = false;
    std::optional<slurm::StepId> step;
  };

  const Row& row() const { return m_scanner.row(); }
  std::string_view keep(std::string_view text);
  Identity identify();
  void identify_cut(Identity& identity);
  bool has_user() const;
  bool looks_like_a_step() const;
  void enter_cluster();
  std::optional<std::string> sign_of_forgery(const Identity& identity);

  template <typename Record>
  void copy_cells(const std::vector<std::pair<size_t, const model::Field<Record>*>>& fields, Record& record);
  template <typename Record>
  void copy_outcome(Record& record);
  Zone::Readings readings_of(Role role);
  Resolution resolve_times(const MomentReadings& readings, const Durations& durations);

  void add_job(const Identity& identity);
  void settle_counts();
  void add_step(const Identity& identity);
  void add_measurements(model::Step& step);
  bool has_ids_of_job(const Identity& identity) const;
  bool lies_within_job(const model::Step& step) const;
  void flush();

  const Layout& m_layout;
  Remarks& m_remarks;
  RecordSink& m_sink;
  Scanner m_scanner;
  ForgeryCheck m_forgery{m_layout};
  std::vector<std::pair<size_t, const model::Field<model::Job>*>> m_job_fields; // By column.
  std::vector<std::pair<size_t, const model::Field<model::Step>*>> m_step_fields;
  std::vector<size_t> m_measurements; // Columns, in the order of their entries in a list.
  std::optional<size_t> m_db_index_column;
  bool m_has_alloc_tres = false;

  std::string_view m_text;
  std::string m_cluster;
  const Zone* m_zone = nullptr;
  Arena m_arena;
  std::string m_list;

  bool m_has_job = false;
  model::Job m_job;
  Identity m_identity;
  std::string_view m_printed_id;
  std::vector<model::Step> m_steps;
  int64_t m_next_nameless_step = slurm::k_first_nameless_step;
};

} // namespace tresor::sources::sacct_text
