// Compares tresor's reader, writer and filter of Parquet files with DuckDB's.
#include "store/export/parquet_copy.hpp"
#include "store/segments/computed_columns.hpp"
#include "store/segments/segment_scan.hpp"
#include "store/segments/segment_sql.hpp"
#include "support/program.hpp"

#include <random>

#include <gmock/gmock.h>

namespace tresor::store::parquet_test {
namespace {

using Cell = std::variant<std::monostate, int64_t, std::string>;
using Cells = std::vector<Cell>;

struct Sample {
  std::vector<parquet::Column> columns;
  std::vector<Cells> rows;
};

class ParquetFiles : public testing::Test {
protected:
  int64_t below(int64_t limit) { return static_cast<int64_t>(m_random() % static_cast<uint64_t>(limit)); }

  template <typename Value>
  Value pick(std::initializer_list<Value> values) {
    return values.begin()[below(std::ssize(values))];
  }

  // A column for each encoding, with each pattern of nulls.
  Sample varied_sample(int64_t rows) {
    const std::vector<std::function<Cell(int64_t row)>> makers{
        [](int64_t) { return int64_t{7}; },
        [&](int64_t) { return pick<int64_t>({INT64_MIN, -1, 0, 2000, INT64_MAX}); },
        [&](int64_t row) { return 1'700'000'000 + (row * 30) + below(600); },
        [&](int64_t row) { return static_cast<int64_t>(m_random() >> (row / 100 % 64)); },
        [](int64_t) { return ""; },
        [&](int64_t) { return fmt::format("größe{}", below(300)); },
        [&](int64_t row) { return fmt::format("{:x<{}}", row, below(300)); }};
    const std::vector<std::function<bool(int64_t row)>> patterns{[](int64_t) { return true; },
                                                                 [&](int64_t) { return below(3) > 0; },
                                                                 [](int64_t row) { return row / 1300 % 3 == 1; }};
    Sample sample{.columns = {{.name = "never"}}, .rows = std::vector<Cells>(static_cast<size_t>(rows), Cells(1))};
    for (const auto& make : makers) {
      for (const auto& is_set : patterns) {
        sample.columns.push_back({fmt::format("c{}", sample.columns.size()), make(0).index() == 2});
        for (int64_t row = 0; Cells& cells : sample.rows) {
          cells.push_back(is_set(row) ? make(row) : Cell());
          ++row;
        }
      }
    }
    return sample;
  }

  std::shared_ptr<CheckedFile> written(const std::function<FileRecord(DataFileWriter)>& write) {
    const Path path = m_folder.path() / std::to_string(++m_files);
    FileRecord record = write({path, {}});
    struct stat status{};
    ::stat(path.c_str(), &status);
    return CheckedFile::watch(path, status, std::move(record));
  }

  std::shared_ptr<CheckedFile> written(const Sample& sample, parquet::WriterOptions options) {
    const auto add_rows = [&](parquet::Writer& writer) {
      for (const Cells& cells : sample.rows) {
        for (size_t column = 0; column < cells.size(); ++column) {
          if (const auto* number = std::get_if<int64_t>(&cells[column])) {
            writer.set(column, *number);
          } else if (const auto* text = std::get_if<std::string>(&cells[column])) {
            set_text(writer, column, *text);
          }
        }
        writer.end_row();
      }
    };
    return written(
        [&](DataFileWriter file) { return write_parquet(std::move(file), sample.columns, options, add_rows); });
  }

  // Passes over some row groups, batches, columns and rows, as queries do.
  void expect_rows(const std::shared_ptr<CheckedFile>& file, const Sample& sample, bool skips) {
    size_t seen = 0;
    for (parquet::Reader reader = open_parquet(file); reader.next_batch([&] { return !skips || below(4) > 0; });) {
      if (skips && below(2) == 0) {
        parquet::RowBits rows{1};
        for (size_t row = 0; row < reader.rows(); row += static_cast<size_t>(1 + below(9))) {
          rows.at(row / 64) |= uint64_t{1} << (row % 64);
        }
        reader.narrow_to(rows);
      }
      seen += reader.rows();
      for (size_t column = 0; column < sample.columns.size(); column += skips ? static_cast<size_t>(below(4)) : 1) {
        const parquet::Values& values = reader.values(reader.find_column(sample.columns[column].name));
        for (size_t row = 0; row < reader.rows(); ++row) {
          const Cell cell = sample.columns[column].is_text ? cell_of(values.text(row)) : cell_of(values.number(row));
          ASSERT_TRUE(cell == sample.rows.at(reader.row_in_file(row))[column])
              << column << " " << reader.row_in_file(row);
        }
      }
    }
    EXPECT_TRUE(skips || seen == sample.rows.size());
  }

  Condition random_condition(int depth) {
    using model::Job;
    const auto text = [&] { return pick(k_texts); };
    const auto parts = [&] {
      std::vector<Condition> all(static_cast<size_t>(below(4)));
      std::ranges::generate(all, [&] { return random_condition(depth - 1); });
      return all;
    };
    const model::JobColumn word = pick({&Job::name, &Job::account, &Job::comment});
    const model::JobColumn number = pick({&Job::submit, &Job::started, &Job::run_seconds, &Job::gpus});
    const int64_t bound = pick<int64_t>({0, 1, 2, below(3000), INT64_MIN});
    switch (below(depth > 0 ? 16 : 10)) {
    case 0:
      return is_set(below(2) == 0 ? word : number);
    case 1:
      return is_in(word, std::vector<std::string>{text(), text()});
    case 2:
      return is_in(number, std::vector<int64_t>{bound, below(3000), 1});
    case 3:
      return less_than(number, bound);
    case 4:
      return at_least(number, bound);
    case 5:
      return contains_text(word, text());
    case 6:
      return contains_text_any_case(word, text());
    case 7:
      return lists_any(word, {text()});
    case 8:
      return is_in_any_case(word, {text(), text()});
    case 9:
      return matches_pattern(word, pick({"", "%", "_", "%_"}) + text() + pick({"", "%", "_", "%b%"}));
    case 10:
    case 11:
      return negated(random_condition(depth - 1));
    default:
      return below(2) == 0 ? all_of(parts()) : any_of(parts());
    }
  }

  // Jobs, with a column of texts that repeat and one of texts that mostly do not.
  Sample job_sample() {
    Sample sample{.columns = {{"submit"},
                              {"started"},
                              {"run_seconds"},
                              {"run_start"},
                              {"name", true},
                              {"account", true},
                              {"suspect", true}}};
    for (int64_t row = 0; row < 3000; ++row) {
      const auto sometimes = [&](Cell cell) { return below(5) > 0 ? std::move(cell) : Cell(); };
      sample.rows.push_back({row, row < 1000 ? Cell(int64_t{1}) : sometimes(below(2)),
                             sometimes(below(700) << below(12)), sometimes(row + below(700) - 10),
                             sometimes(pick(k_texts) + (below(2) == 0 ? "" : std::to_string(row))),
                             sometimes(pick(k_texts)), sometimes(pick<std::string>({"runaway", "future"}))});
    }
    return sample;
  }

  static Cell cell_of(const Int& number) { return number ? Cell(*number) : Cell(); }
  static Cell cell_of(const Text& text) { return text ? Cell(std::string(*text)) : Cell(); }
  static std::string scan_of(const CheckedFile& file) {
    return fmt::format("FROM read_parquet({})", sql_file_pattern(file.path()));
  }

private:
  static inline const std::initializer_list<std::string> k_texts{
      "", "a", "A ", "a,b", "b", "ab", "aab", "a%b", "Éa", "éa\u00a0", "İ", "i", "ΟΣ", "οσ", "\xff", "a\\b"};
  std::mt19937_64 m_random{1};
  test::ScratchDirectory m_folder;
  int m_files = 0;
};

TEST_F(ParquetFiles, AreReadAsWrittenByEitherProgram) {
  for (const auto& [rows, options] : std::initializer_list<std::pair<int64_t, parquet::WriterOptions>>{
           {1, {64, parquet::Codec::lz4}}, {130, {64, parquet::Codec::zstd}}, {7000, {6144, parquet::Codec::lz4}}}) {
    const Sample sample = varied_sample(rows);
    const std::shared_ptr<CheckedFile> ours = written(sample, options);
    size_t row = 0;
    for (Query query({scan_of(*ours)}); query.next(); ++row) {
      for (size_t column = 0; column < sample.columns.size(); ++column) {
        const Cell cell = sample.columns[column].is_text ? cell_of(query.text(column)) : cell_of(query.number(column));
        ASSERT_TRUE(cell == sample.rows.at(row)[column]) << column << " " << row;
      }
    }
    EXPECT_EQ(row, sample.rows.size());

    // The options with which stores of format 1 were written.
    const std::shared_ptr<CheckedFile> theirs = written([&](DataFileWriter file) {
      copy_to_parquet({scan_of(*ours)},
                      "COMPRESSION lz4, PARQUET_VERSION V2, ROW_GROUP_SIZE 6144, WRITE_BLOOM_FILTER false", file);
      return file.finish();
    });
    for (const bool skips : {false, true, true}) {
      expect_rows(ours, sample, skips);
      expect_rows(theirs, sample, skips);
    }
  }
}

TEST_F(ParquetFiles, AreFilteredAsInSql) {
  const std::shared_ptr<CheckedFile> file = written(job_sample(), {.rows_per_group = 1000});
  for (int round = 0; round < 300; ++round) {
    const Condition condition = random_condition(round % 4);
    Statement statement{fmt::format(
        "SELECT submit FROM (SELECT *, NULL::BIGINT AS gpus, NULL::VARCHAR AS comment {}) WHERE ", scan_of(*file))};
    append_condition(statement, condition);
    std::vector<int64_t> expected;
    for (Query query(statement); query.next();) {
      expected.push_back(*query.number(0));
    }
    std::ranges::sort(expected);
    std::vector<int64_t> found;
    RowFilter filter(condition);
    for (SegmentScan scan(file, filter); scan.next();) {
      found.append_range(std::span(scan.values(&model::Job::submit).numbers).first(scan.size()));
    }
    ASSERT_TRUE(found == expected) << statement.sql << testing::PrintToString(statement.texts);
  }
}

TEST_F(ParquetFiles, HaveTheComputedColumnsOfSql) {
  const std::shared_ptr<CheckedFile> file = written(job_sample(), {.rows_per_group = 1000});
  const Segment segment{.job_columns = " submit started run_seconds run_start suspect "};
  for (const model::JobColumn column : {&model::Job::wall_time_bucket, &model::Job::wait_bucket}) {
    Query query({fmt::format("SELECT {} {}", computed_column_sql(segment, column), scan_of(*file))});
    RowFilter filter({});
    for (SegmentScan scan(file, filter); scan.next();) {
      const parquet::Values& values = scan.values(column);
      for (size_t row = 0; row < scan.size(); ++row) {
        ASSERT_TRUE(query.next());
        ASSERT_EQ(values.number(row), query.number(0)) << column->name << " " << scan.job_row(row);
      }
    }
    EXPECT_FALSE(query.next());
  }
}

TEST_F(ParquetFiles, AreRefusedOrReadWhateverByteIsWrong) {
  const Sample sample = varied_sample(20);
  const std::string intact = read_file(written(sample, {.rows_per_group = 64})->path());
  int refused = 0;
  for (size_t place = 0; place < intact.size(); place += 5) {
    std::string bytes = intact;
    bytes[place] = static_cast<char>(bytes[place] ^ (1 << below(8)));
    try {
      parquet::Reader reader(bytes.size(), [&](size_t offset, std::span<char> buffer) {
        parquet::require_valid(offset + buffer.size() <= bytes.size());
        bytes.copy(buffer.data(), buffer.size(), offset);
      });
      while (reader.next_batch()) {
        for (const parquet::Column& column : sample.columns) {
          reader.values(reader.find_column(column.name));
        }
      }
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 20);
}

} // namespace
} // namespace tresor::store::parquet_test
