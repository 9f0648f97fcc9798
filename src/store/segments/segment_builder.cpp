#include "store/segments/segment_builder.hpp"

#include "model/packed_job.hpp"
#include "model/suspect.hpp"
#include "store/segments/parquet_files.hpp"
#include "store/segments/repeated_measurements.hpp"

#include <algorithm>

namespace tresor::store {
namespace {

// Added to each job's packed size. This bounds the rows of a segment whose records are tiny.
constexpr int64_t k_weight_of_a_job = 128;

// Sums read all of a few columns of jobs, where LZ4 is fastest. Steps are wide, and mostly read for a few jobs.
constexpr parquet::WriterOptions k_job_file_options{.rows_per_group = 49152, .codec = parquet::Codec::lz4};
constexpr parquet::WriterOptions k_step_file_options{.rows_per_group = 24576, .codec = parquet::Codec::zstd};

// The records have long left the processor's cache when they are written, and are no longer in the order of memory.
constexpr size_t k_records_prefetched = 2;

void prefetch(std::string_view bytes) {
  constexpr size_t k_cache_line = 64;
  for (size_t offset = 0; offset < bytes.size(); offset += k_cache_line) {
    __builtin_prefetch(&bytes[offset]);
  }
}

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

// The columns of a file: job_row, and then the fields that any record has.
template <typename Record>
class FileColumns {
public:
  explicit FileColumns(const model::FieldSet& fields) {
    fields.for_each([&](size_t place) {
      const model::Field<Record>& field = model::fields_of<Record>()[place];
      m_columns_by_place.at(place) = schema.size();
      schema.push_back({.name = std::string(field.name), .is_text = field.text != nullptr});
    });
  }

  // Returns the end of the packed record.
  const char* write_row(parquet::Writer& writer, int64_t job_row, const char* packed) const {
    writer.set(0, job_row);
    packed = model::visit_packed<Record>(
        packed, [&](size_t place, int64_t number) { writer.set(m_columns_by_place[place], number); },
        [&](size_t place, std::string_view text) { set_text(writer, m_columns_by_place[place], text); });
    writer.end_row();
    return packed;
  }

  std::vector<parquet::Column> schema{{.name = std::string(k_job_row_column)}};

private:
  std::array<size_t, model::FieldSet::k_most_fields> m_columns_by_place{};
};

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
  m_job_fields.add(model::pack_job(job, m_packed));
  const size_t job_bytes = m_packed.size();
  for (model::Step step : steps) {
    for (const auto& [field, mean] : k_repeated_measurements) {
      if (step.*field && step.*field == step.*mean && !(step.*field)->empty()) {
        step.*field = k_same_as_mean;
      }
    }
    m_step_fields.add(model::pack_step(step, m_packed));
  }
  const std::string_view kept = m_arena.keep(m_packed);
  m_records.push_back({.order = order_of(job), .packed = kept, .job_bytes = job_bytes});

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
}

Segment SegmentBuilder::close(std::string name) {
  m_segment.name = std::move(name);
  m_segment.job_columns = names_of(columns_in<model::Job>(m_job_fields));
  m_segment.step_columns = names_of(columns_in<model::Step>(m_step_fields));
  return m_segment;
}

std::vector<FileRecord> SegmentBuilder::write(const DataFolder& folder) {
  std::ranges::sort(m_records, [](const Record& left, const Record& right) {
    const auto order = left.order <=> right.order;
    return order != 0 ? order < 0 : left.packed < right.packed;
  });
  std::vector<FileRecord> files{write_jobs(folder.create(m_segment.jobs_file()))};
  if (m_segment.steps > 0) {
    files.push_back(write_steps(folder.create(m_segment.steps_file())));
  }
  return files;
}

FileRecord SegmentBuilder::write_jobs(DataFileWriter file) const {
  const FileColumns<model::Job> columns(m_job_fields);
  return write_parquet(std::move(file), columns.schema, k_job_file_options, [&](parquet::Writer& writer) {
    for (size_t job_row = 0; job_row < m_records.size(); ++job_row) {
      const Record& later = m_records[std::min(job_row + k_records_prefetched, m_records.size() - 1)];
      prefetch(later.packed.substr(0, later.job_bytes));
      columns.write_row(writer, static_cast<int64_t>(job_row), m_records[job_row].packed.begin());
    }
  });
}

FileRecord SegmentBuilder::write_steps(DataFileWriter file) const {
  const FileColumns<model::Step> columns(m_step_fields);
  return write_parquet(std::move(file), columns.schema, k_step_file_options, [&](parquet::Writer& writer) {
    for (int64_t job_row = 0; const Record& record : m_records) {
      for (const char* step = record.packed.begin() + record.job_bytes; step != record.packed.end();) {
        step = columns.write_row(writer, job_row, step);
      }
      ++job_row;
    }
  });
}

} // namespace tresor::store
