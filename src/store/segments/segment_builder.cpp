#include "store/segments/segment_builder.hpp"

#include "model/packed_job.hpp"
#include "model/suspect.hpp"
#include "store/db/parquet_writer.hpp"

#include <algorithm>

namespace tresor::store {
namespace {

// Added to each job's packed size. This bounds the rows of a segment whose records are tiny.
constexpr int64_t k_weight_of_a_job = 128;

// Steps are wide, and mostly read for a few jobs.
constexpr int64_t k_steps_per_row_group = 12288;

void include(Window& window, const Int& moment) {
  if (moment.value_or(0) != 0) {
    window = {std::min(window.from, *moment), std::max(window.to, *moment)};
  }
}

template <typename Record>
std::vector<model::ColumnOf<Record>> columns_in(const model::FieldSet& set) {
  std::vector<model::ColumnOf<Record>> columns;
  set.for_each([&](size_t place) { columns.emplace_back(model::fields_of<Record>()[place]); });
  return columns;
}

template <typename Record>
std::string names_of(const std::vector<model::ColumnOf<Record>>& columns) {
  std::string names = " ";
  for (const model::ColumnOf<Record>& column : columns) {
    names.append(column->name).append(" ");
  }
  return names;
}

template <typename Record>
std::vector<ParquetColumn> schema_of(const std::vector<model::ColumnOf<Record>>& columns) {
  std::vector<ParquetColumn> schema{{"job_row"}};
  for (const model::ColumnOf<Record>& column : columns) {
    schema.push_back({column->name, column->text != nullptr});
  }
  return schema;
}

template <typename Record>
void fill(RowBuilder& row, size_t job_row, const std::vector<model::ColumnOf<Record>>& columns, const Record& record) {
  size_t cell = 0;
  row.set(cell, Int(job_row));
  for (const model::ColumnOf<Record>& column : columns) {
    if (column->number) {
      row.set(++cell, record.*(column->number));
    } else {
      row.set_borrowed(++cell, record.*(column->text));
    }
  }
}

} // namespace

SegmentBucket bucket_of(const model::Job& job) {
  if (job.stub) {
    return {SegmentKind::stubs};
  }
  // A row with neither State nor End will never be seen to finish.
  if (!model::is_finished(job.state, job.end) && (job.state || job.end)) {
    return {SegmentKind::unfinished};
  }
  const Instant moment = job.submit.value_or(0) != 0 ? *job.submit : job.run_start.value_or(0);
  const CalendarTime date = to_calendar(WallTime{moment});
  return {SegmentKind::finished, moment == 0 ? 0 : date.year * 100 + date.month};
}

SegmentBuilder::SegmentBuilder(int64_t cluster, SegmentBucket bucket)
    : m_segment{.cluster = cluster, .bucket = bucket} {}

void SegmentBuilder::add(const model::Job& job, model::StepRange steps) {
  m_packed.clear();
  model::pack(job, steps, m_packed);
  m_records.emplace_back(order_of(job), m_arena.keep(m_packed));

  m_segment.jobs += 1;
  m_segment.steps += std::ssize(steps);
  m_segment.undated_jobs += job.run_start ? 0 : 1;
  m_segment.weight += std::ssize(m_packed) + k_weight_of_a_job;
  m_segment.ids.include(job.id);
  m_segment.base_ids.include(job.base_id);
  m_segment.first_submit = std::min(m_segment.first_submit, job.submit.value_or(0));
  for (const auto time :
       {&model::Job::submit, &model::Job::start, &model::Job::end, &model::Job::run_start, &model::Job::run_end}) {
    include(m_segment.lives, job.*time);
  }
  if (job.submit.value_or(0) == 0 && job.eligible > 0) { // Without Submit, the wait starts at Eligible.
    m_segment.lives.from = std::min(m_segment.lives.from, *job.eligible);
  }
  if (job.suspect == model::suspect::k_runaway) { // The verdict depends on the configuration when it was last seen.
    include(m_segment.lives, job.as_of);
  }
  include(m_segment.runs, job.run_start);
  include(m_segment.runs, job.run_end);
  m_job_fields.add(model::set_fields(job));
  for (const model::Step& step : steps) {
    m_step_fields.add(model::set_fields(step));
  }
}

Segment SegmentBuilder::close(std::string name) {
  m_segment.name = std::move(name);
  m_segment.job_columns = names_of(columns_in<model::Job>(m_job_fields));
  m_segment.step_columns = names_of(columns_in<model::Step>(m_step_fields));
  return m_segment;
}

std::vector<FileRecord> SegmentBuilder::write(const DataFolder& folder) {
  std::ranges::sort(m_records);
  std::vector<FileRecord> files{write_jobs(folder.create(m_segment.jobs_file()))};
  if (m_segment.steps > 0) {
    files.push_back(write_steps(folder.create(m_segment.steps_file())));
  }
  return files;
}

FileRecord SegmentBuilder::write_jobs(DataFileWriter file) const {
  const model::JobColumns columns = columns_in<model::Job>(m_job_fields);
  model::Job job;
  size_t next = 0;
  return write_parquet(file, schema_of(columns), [&](RowBuilder& row) {
    if (next == m_records.size()) {
      return false;
    }
    model::unpack(m_records[next].second, job);
    fill(row, next++, columns, job);
    return true;
  });
}

FileRecord SegmentBuilder::write_steps(DataFileWriter file) const {
  const model::StepColumns columns = columns_in<model::Step>(m_step_fields);
  model::Job job;
  model::StepList steps;
  size_t next_job = 0;
  model::StepRange::Iterator step = steps.begin();
  return write_parquet(
      file, schema_of(columns),
      [&](RowBuilder& row) {
        for (; step == steps.end(); step = steps.begin()) {
          if (next_job == m_records.size()) {
            return false;
          }
          model::unpack(m_records[next_job++].second, job, steps);
        }
        fill(row, next_job - 1, columns, *step);
        ++step;
        return true;
      },
      k_steps_per_row_group);
}

} // namespace tresor::store
