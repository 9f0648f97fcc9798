#pragma once

#include "sources/slurmdbd/binding.hpp"

namespace tresor::sources::slurmdbd {

// Maps the current row of a step table.
class StepMapping {
public:
  // The steps' text goes into the arena.
  StepMapping(const Rows& rows, TresNames& tres, Arena& arena);

  // `suspended_since` is the start of the job's open suspension, or 0. Throws BadRow.
  void read(model::Step& step, Instant suspended_since);

private:
  int64_t read_id() const;
  void read_lists(const Binding<model::Step, Text>& lists, const TresNames::NameOfCount& name_of, model::Step& step);
  void read_cpu_time(model::Step& step) const;
  void read_usage_before_tres(model::Step& step);
  Text node_name(std::string_view node_list, size_t index);
  Text kept_name(Column column, std::string (*name_of)(int64_t)) const;
  Int measured(Column column, double scale = 1) const;

  const Rows& m_rows;
  Arena& m_arena;
  CellReader m_cells;
  Binding<model::Step, Int> m_numbers;
  Binding<model::Step, Int> m_times;
  Binding<model::Step, Text> m_texts;
  Binding<model::Step, Text> m_tres_lists;
  Binding<model::Step, Text> m_node_lists;
  Binding<model::Step, Text> m_frequencies;

  Column m_id = m_rows.column("id_step");
  Column m_state = m_rows.column("state");
  Column m_node_list = m_rows.column("nodelist");
  Column m_suspended = m_rows.column("time_suspended");
  Column m_time_limit = m_rows.column("timelimit");
  Column m_layout = m_rows.column("task_dist");
  Column m_user_seconds = m_rows.column("user_sec");
  Column m_user_microseconds = m_rows.column("user_usec");
  Column m_system_seconds = m_rows.column("sys_sec");
  Column m_system_microseconds = m_rows.column("sys_usec");
  Column m_frequency = m_rows.column("act_cpufreq");
  Column m_energy = m_rows.column("consumed_energy");

  // Up to Slurm 17.11 each measurement had four columns of its own.
  struct OldMeasure {
    std::string_view tres;
    double scale;
    Text model::Step::* average_field;
    std::array<Text model::Step::*, 3> extreme_fields; // The value, its task and its node.
    Column average;
    std::array<Column, 3> extreme;
  };
  std::vector<OldMeasure> m_old_measures;

  struct Translation {
    std::string_view stored;
    std::string_view named;
  };
  std::vector<Translation> m_translations;

  std::string m_expanded_list;
  std::vector<std::string> m_expanded_nodes;
};

} // namespace tresor::sources::slurmdbd
