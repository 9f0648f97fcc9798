#include "store/segments/rollups.hpp"

#include "base/error.hpp"
#include "model/plausibility.hpp"
#include "store/catalogue/catalogue.hpp"
#include "store/segments/parallel_writes.hpp"
#include "store/segments/parquet_files.hpp"
#include "store/snapshot.hpp"

namespace tresor::store {
namespace {

constexpr size_t k_most_held_numbers = size_t{2} << 20;

constexpr std::array<std::string_view, 4> k_subjects{"cluster", "association", "wckey", "qos"};
constexpr int64_t k_cluster_subject = 0;
constexpr int64_t k_qos_subject = 3;

// A period of Slurm's totals, and the length of time that one file covers.
struct Period {
  std::string_view name;
  int64_t file_seconds;
};
constexpr std::array<Period, 3> k_periods{{{"hour", 7 * k_day}, {"day", 128 * k_day}, {"month", 2048 * k_day}}};

// Rows of other subjects than the cluster have only the first measure.
constexpr std::array k_measures{&model::Rollup::allocated_seconds,    &model::Rollup::count,
                                &model::Rollup::down_seconds,         &model::Rollup::planned_down_seconds,
                                &model::Rollup::idle_seconds,         &model::Rollup::planned_seconds,
                                &model::Rollup::overcommitted_seconds};

const std::vector<parquet::Column> k_columns{{"subject", true},
                                             {"start"},
                                             {"id"},
                                             {"qos_id"},
                                             {"tres", true},
                                             {"as_of"},
                                             {"allocated_seconds"},
                                             {"count"},
                                             {"down_seconds"},
                                             {"planned_down_seconds"},
                                             {"idle_seconds"},
                                             {"planned_seconds"},
                                             {"overcommitted_seconds"}};
constexpr parquet::WriterOptions k_rollup_file_options{.rows_per_group = 49152, .codec = parquet::Codec::zstd};
constexpr size_t k_as_of_column = 5;
constexpr size_t k_first_measure_column = 6;

// The catalogue's entry for a file.
struct RollupFile {
  static constexpr std::string_view k_table = "rollup_files";
  Name period;
  Int start;
  Int end;
  Name name;

  void describe(model::FactFields& fields) {
    fields.key("period", period).key("start", start).add("end", end).add("name", name);
  }
};

// While it waits to be merged, a rollup is a key of three numbers and then its measures.
using Key = std::array<int64_t, 3>;
constexpr int k_half = 32;

int64_t subject_of(const int64_t* packed) {
  return packed[0] >> k_half;
}

size_t measure_count(const int64_t* packed) {
  return subject_of(packed) == k_cluster_subject ? k_measures.size() : 1;
}

size_t packed_size(const int64_t* packed) {
  return std::tuple_size_v<Key> + measure_count(packed);
}

void pack(const model::Rollup& rollup, std::vector<std::string>& tres_names, std::vector<int64_t>& numbers) {
  const auto halves = [](int64_t high, int64_t low) { return high << k_half | (low & UINT32_MAX); };
  const auto tres = static_cast<size_t>(std::ranges::find(tres_names, *rollup.tres) - tres_names.begin());
  if (tres == tres_names.size()) {
    tres_names.emplace_back(*rollup.tres);
  }
  const int64_t subject = std::ranges::find(k_subjects, *rollup.subject) - k_subjects.begin();
  numbers.push_back(halves(subject, static_cast<int64_t>(tres)));
  numbers.push_back(halves(rollup.id.value_or(0), rollup.qos_id.value_or(0)));
  numbers.push_back(*rollup.start);
  for (const auto measure : std::span(k_measures).first(subject == k_cluster_subject ? k_measures.size() : 1)) {
    numbers.push_back((rollup.*measure).value_or(0));
  }
}

struct Entry {
  const int64_t* packed;
  Instant as_of;

  Key key() const { return {packed[0], packed[1], packed[2]}; }
};

void write_entry(const Entry& entry, const std::vector<std::string>& tres_names, parquet::Writer& writer) {
  const int64_t* packed = entry.packed;
  const int64_t subject = subject_of(packed);
  writer.set(0, k_subjects.at(static_cast<size_t>(subject)));
  writer.set(1, packed[2]);
  if (subject != k_cluster_subject) {
    writer.set(2, packed[1] >> k_half & UINT32_MAX);
  }
  if (subject == k_qos_subject) {
    writer.set(3, packed[1] & UINT32_MAX);
  }
  set_text(writer, 4, tres_names[static_cast<size_t>(packed[0] & UINT32_MAX)]);
  writer.set(k_as_of_column, entry.as_of);
  for (size_t measure = 0; measure < measure_count(packed); ++measure) {
    writer.set(k_first_measure_column + measure, packed[std::tuple_size_v<Key> + measure]);
  }
  writer.end_row();
}

template <typename OnRow>
void read_file_rows(const Catalogue& catalogue, const RollupFile& file, Window window, OnRow on_row) {
  for (parquet::Reader reader = open_parquet(catalogue.checked_file(*file.name)); reader.next_batch();) {
    std::vector<const parquet::Values*> columns;
    columns.reserve(k_columns.size());
    for (const parquet::Column& column : k_columns) {
      columns.push_back(&reader.values(reader.find_column(column.name)));
    }
    for (size_t row = 0; row < reader.rows(); ++row) {
      if (!window.contains(columns[1]->numbers[row])) {
        continue;
      }
      model::Rollup rollup{.subject = columns[0]->text(row),
                           .period = *file.period,
                           .start = columns[1]->number(row),
                           .id = columns[2]->number(row),
                           .qos_id = columns[3]->number(row),
                           .tres = columns[4]->text(row)};
      for (size_t measure = 0; measure < k_measures.size(); ++measure) {
        rollup.*k_measures[measure] = columns[k_first_measure_column + measure]->number(row);
      }
      on_row(rollup, columns[k_as_of_column]->numbers[row]);
    }
  }
}

// Sorts them by key, and keeps the one with the latest as-of time for each. On a tie, the last entry wins.
void keep_latest(std::vector<Entry>& entries) {
  // A database gives the rows of one subject and TRES together, and in order.
  std::map<std::pair<int64_t, int64_t>, std::vector<Entry>> all_series;
  auto series = all_series.end();
  for (const Entry& entry : entries) {
    if (const std::pair key(entry.packed[0], entry.packed[1]); series == all_series.end() || series->first != key) {
      series = all_series.try_emplace(key).first;
    }
    series->second.push_back(entry);
  }
  entries.clear();
  const auto order = [](const Entry& entry) { return std::pair(entry.packed[2], entry.as_of); };
  for (auto& [key, own] : all_series) {
    if (!std::ranges::is_sorted(own, {}, order)) {
      std::ranges::stable_sort(own, {}, order);
    }
    for (const Entry& entry : own) {
      (!entries.empty() && entries.back().key() == entry.key() ? entries.back() : entries.emplace_back()) = entry;
    }
  }
}

// All the rows for one file, packed.
struct FileContent {
  std::vector<int64_t> stored;
  std::vector<Instant> stored_as_of;
  std::vector<int64_t> given;
  Instant given_as_of = 0;
  std::vector<std::string> tres_names;
};

FileRecord write_merged(DataFileWriter file, const FileContent& content) {
  std::vector<Entry> entries;
  for (size_t place = 0; place < content.stored.size(); place += packed_size(&content.stored[place])) {
    entries.push_back({&content.stored[place], content.stored_as_of[entries.size()]});
  }
  for (size_t place = 0; place < content.given.size(); place += packed_size(&content.given[place])) {
    entries.push_back({&content.given[place], content.given_as_of});
  }
  keep_latest(entries);
  return write_parquet(std::move(file), k_columns, k_rollup_file_options, [&](parquet::Writer& writer) {
    for (const Entry& entry : entries) {
      write_entry(entry, content.tres_names, writer);
    }
  });
}

} // namespace

void RollupStaging::add(const model::Rollup& rollup) {
  const auto period =
      static_cast<size_t>(std::ranges::find(k_periods, *rollup.period, &Period::name) - k_periods.begin());
  const int64_t length = k_periods.at(period).file_seconds;
  if (const std::pair key(period, *rollup.start / length * length);
      m_last_file == nullptr || m_last_file->first != key) {
    m_last_file = &*m_files.try_emplace(key).first;
  }
  std::vector<int64_t>& held = m_last_file->second.held;
  m_held_numbers -= held.size();
  pack(rollup, m_tres_names, held);
  m_held_numbers += held.size();
  if (m_held_numbers >= k_most_held_numbers) {
    flush();
  }
}

void RollupStaging::flush() {
  for (auto& [key, rows] : m_files) {
    if (const std::vector<int64_t> held = std::exchange(rows.held, {}); !held.empty()) {
      const std::string_view bytes(reinterpret_cast<const char*>(held.data()), held.size() * sizeof(int64_t));
      m_file.write(bytes);
      rows.written.emplace_back(m_file_size, held.size());
      m_file_size += std::ssize(bytes);
    }
  }
  m_held_numbers = 0;
}

std::vector<int64_t> RollupStaging::numbers_of(const FileRows& rows) const {
  std::vector<int64_t> numbers;
  for (const auto& [offset, count] : rows.written) {
    numbers.resize(numbers.size() + count);
    m_file.read_at(offset, reinterpret_cast<char*>(std::span(numbers).last(count).data()), count * sizeof(int64_t));
  }
  numbers.insert(numbers.end(), rows.held.begin(), rows.held.end());
  return numbers;
}

void RollupStaging::merge_into(Catalogue& catalogue, int64_t cluster, Instant as_of) {
  model::WritableFacts& facts = catalogue.facts(cluster);
  const std::vector<RollupFile> files = facts.all<RollupFile>();
  const Instant latest_possible = now() + model::k_future_tolerance;
  ParallelWrites writing(catalogue);
  for (const auto& [key, rows] : m_files) {
    const Period& period = k_periods[key.first];
    RollupFile file{.period = Name(period.name), .start = key.second, .end = key.second + period.file_seconds};
    FileContent content{.given = numbers_of(rows), .given_as_of = as_of};
    for (const RollupFile& old : files) {
      if (old.period == file.period && old.start == file.start) {
        read_file_rows(catalogue, old, {}, [&](const model::Rollup& rollup, Instant seen) {
          pack(rollup, m_tres_names, content.stored);
          // A time past the clock is wrong, and would beat every later total.
          content.stored_as_of.push_back(seen > latest_possible ? 0 : seen);
        });
        catalogue.retire_file(*old.name);
      }
    }
    content.tres_names = m_tres_names;
    file.name = catalogue.new_file_stem() + "-rollups.parquet";
    facts.put(file, k_max_time);
    writing.start([writer = catalogue.data_folder().create(*file.name), owned = std::move(content)]() mutable {
      return write_merged(std::move(writer), owned);
    });
  }
  writing.finish();
}

void retire_rollup_files(Catalogue& catalogue, int64_t cluster) {
  for (const RollupFile& file : catalogue.facts(cluster).all<RollupFile>()) {
    catalogue.retire_file(*file.name);
  }
}

void Snapshot::scan_rollups(const Cluster& cluster, std::string_view period, Window window,
                            const std::function<void(const model::Rollup&)>& on_rollup) const {
  for (const RollupFile& file : facts(cluster).all<RollupFile>()) {
    if (file.period == period && window.clipped_to({*file.start, *file.end}).seconds() > 0) {
      read_file_rows(*m_catalogue, file, window,
                     [&](const model::Rollup& rollup, Instant /*as_of*/) { on_rollup(rollup); });
    }
  }
}

} // namespace tresor::store
