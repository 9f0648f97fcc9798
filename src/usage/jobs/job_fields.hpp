// The fields of `tresor jobs`.
#pragma once

#include "usage/jobs/job_measurements.hpp"
#include "usage/query/grouping.hpp"
#include "usage/query/logins.hpp"

#include <functional>

namespace tresor {

// What a field needs beside the record.
struct FieldContext {
  FieldContext(const Site& site, const Scope& selected);

  const Snapshot& snapshot;
  const Scope& scope;
  const Zone& zone;
  Logins logins;
  Grouping::Keys keys;

  // What the scope selects of the job's usage; nothing if it selects none of the job. Reads usage_columns().
  std::optional<Usage> usage_of(const Job& job) const;
  JobColumns usage_columns() const;

  JobMeasurements& measurements() const;

private:
  mutable std::optional<JobMeasurements> m_measurements;
};

struct JobField {
  Column column;
  std::string about;
  JobColumns columns; // What the functions read.
  std::function<Value(const FieldContext& context, const Job& job)> of_job;

  StepColumns step_columns;
  std::function<Value(const FieldContext& context, const Job& job, const Step& step)>
      of_step; // If unset, the field is unknown for steps.

  JobColumns sorts_as; // Empty if the store cannot sort by it.
};

// All fields: first the computed and renamed ones, then the other recorded fields as they are stored.
std::vector<JobField> job_fields(const Settings& settings);

// Accepts a key, or a column name of sacct. `all` is every field. Throws CallError, with a suggestion.
std::vector<JobField> find_job_fields(const Settings& settings, const std::vector<std::string>& names);

} // namespace tresor
