#include "sources/sacct_text.hpp"

#include "base/error.hpp"
#include "base/threads.hpp"
#include "sources/controller/readers.hpp"
#include "sources/sacct_text/records.hpp"
#include "sources/terminal_text.hpp"

#include <algorithm>
#include <exception>
#include <mutex>
#include <thread>

namespace tresor::sources {
namespace {

using namespace sacct_text;

constexpr size_t k_head_size = size_t{256} << 10;
constexpr size_t k_block_size = size_t{1} << 20;

// Why a text without a usable header is refused, if it looks like sacct's.
std::optional<std::string> find_obstacle(std::string_view head) {
  head = trim(head);
  const std::string_view line = take_line(head);
  const auto layout = layout_of_header(line, take_line(head));
  if (layout && layout->columns.size() > 1 && !layout->has_job_id()) {
    return "the header has neither JobID nor JobIDRaw, so jobs cannot be told apart; add JobID to sacct -o, or give "
           "sacctmgr the option -P";
  }
  if (line.contains("JobID") && std::cmp_greater_equal(std::ranges::count(line, '|'), k_most_columns)) {
    return fmt::format("the header has more than {} columns", k_most_columns);
  }
  const auto names = words(line);
  if (std::ranges::contains(names, "JobID") && names.size() > 1 &&
      std::ranges::all_of(names, [](std::string_view name) { return column_named(name, true).is_known; })) {
    return "fixed-width output needs the line of dashes under its header; better, export with sacct -P";
  }
  if (line.contains('|') && (line.contains("|TimeStart") || line.contains("|Share|") || line.contains("|GrpTRES"))) {
    return "this table of sacctmgr lacks a column that names its rows, such as Account, User, Name or NodeName";
  }
  if (!layout && (line.contains('|') || slurm::parse_job_id(names.empty() ? "" : names.front()))) {
    return "there is no header; if this is the output of sacct -n, name its fields with --columns";
  }
  return std::nullopt;
}

// Whether the text starts with the header of another export. Free text can hold a line of field names too, so a row
// that fits must follow, unless that export is empty.
bool starts_other_export(std::string_view text, const Layout& current) {
  const std::string_view line = without_byte_order_mark(take_line(text));
  if (trim(line) == current.header) {
    return false;
  }
  std::string_view next = take_line(text);
  const auto layout = layout_of_header(line, next);
  // A long delimiter was chosen so that no user's text can pass for part of the table.
  if (!layout || !layout->has_job_id() || layout->columns.size() < 2 ||
      (current.delimiter.size() > 1 && layout->delimiter != current.delimiter)) {
    return false;
  }
  while ((trim(next).empty() || trim(next) == layout->ruler) && !text.empty()) {
    next = take_line(text);
  }
  return trim(next).empty() || trim(next) == layout->ruler || is_prompt(next) || Row(*layout).read(next) ||
         layout_of_header(next, take_line(text));
}

// Cuts one export into blocks of whole jobs, which threads can read on their own.
class BlockSource {
public:
  BlockSource(Input& input, int64_t first_line, const Layout& layout)
      : m_input(input), m_layout(layout), m_row(layout), m_line(first_line) {}

  int64_t next_line() const { return m_line; }

  // Returns the number of the block's first line. The block is empty at the end.
  int64_t take(std::string& block) {
    for (size_t size = k_block_size;; size *= 2) {
      const std::string_view buffered = m_input.peek(size + k_head_size);
      const std::string_view text = buffered.substr(0, size);
      size_t end = text.size() < size ? text.size() : find_boundary(text);
      if (end == 0 && size >= Input::k_longest_line) {
        end = text.rfind('\n') + 1;
        if (end == 0) {
          throw Error("{}:{}: the line is longer than {} MiB", m_input.name(), m_line, Input::k_longest_line >> 20);
        }
      }
      if (end > 0 || text.empty()) {
        const int64_t first_line = m_line;
        block = text.substr(0, pass_lines(buffered, end));
        m_input.skip(block.size());
        return first_line;
      }
    }
  }

private:
  // Counts the lines up to `end` or the header of another export, and returns where it stopped.
  size_t pass_lines(std::string_view text, size_t end) {
    size_t start = 0;
    for (; start < end; ++m_line) {
      const size_t line_end = std::min(text.find('\n', start), end);
      const std::string_view line = text.substr(start, line_end - start);
      // Every row has a digit, which makes this test cheap.
      const bool may_be_header = std::ranges::none_of(line, [](char c) { return c >= '0' && c <= '9'; });
      if (may_be_header && m_line > m_layout.header_line && starts_other_export(text.substr(start), m_layout)) {
        break;
      }
      start = std::min(line_end + 1, end);
    }
    return start;
  }

  // The start of the last job's line that follows a whole row, or 0.
  size_t find_boundary(std::string_view text) {
    bool precedes_job = false;
    for (size_t end = text.rfind('\n'); end != std::string_view::npos && end > 0;) {
      const size_t previous_end = text.rfind('\n', end - 1);
      std::string_view line = text.substr(previous_end + 1, end - previous_end);
      line = take_line(line);
      if (!line.empty()) {
        const bool is_row = m_row.read(line);
        if (is_row && precedes_job) {
          return end + 1;
        }
        precedes_job = is_row && m_row.is_surely_a_job();
      }
      end = previous_end;
    }
    return 0;
  }

  Input& m_input;
  const Layout& m_layout;
  Row m_row;
  int64_t m_line;
};

// Reads the blocks on two threads. Of several failures, the one that comes first in the file is reported.
class ParallelReading {
public:
  ParallelReading(Input& input, int64_t first_line, const Layout& layout, RecordSink& sink)
      : m_layout(layout), m_sink(sink), m_blocks(input, first_line, layout) {}

  Remarks run(bool is_large) {
    {
      const std::jthread second = is_large && worker_threads() > 1 ? std::jthread([this] { work(); }) : std::jthread();
      work();
    }
    if (m_failure) {
      std::rethrow_exception(m_failure);
    }
    return m_remarks;
  }

  int64_t next_line() const { return m_blocks.next_line(); }

private:
  void work() {
    Remarks remarks;
    int64_t first_line = 0;
    try {
      RecordBuilder builder(m_layout, remarks, m_sink);
      for (std::string block; take(block, first_line);) {
        builder.read(block, first_line);
      }
    } catch (...) {
      const std::scoped_lock lock(m_mutex);
      if (!m_failure || first_line < m_failed_line) {
        m_failure = std::current_exception();
        m_failed_line = first_line;
      }
    }
    const std::scoped_lock lock(m_mutex);
    m_remarks.add(remarks);
  }

  bool take(std::string& block, int64_t& first_line) {
    const std::scoped_lock lock(m_mutex);
    if (m_failure || std::exchange(m_is_over, true)) {
      return false;
    }
    first_line = INT64_MAX; // A failure to read comes after every row that was read.
    first_line = m_blocks.take(block);
    m_is_over = block.empty();
    return !m_is_over;
  }

  const Layout& m_layout;
  RecordSink& m_sink;
  std::mutex m_mutex;
  BlockSource m_blocks;
  bool m_is_over = false;
  Remarks m_remarks;
  std::exception_ptr m_failure;
  int64_t m_failed_line = 0;
};

// Reports what the header and the first row show about the whole file.
void survey(const Layout& layout, std::string_view head, int64_t first_line, Remarks& remarks, RecordSink& sink) {
  constexpr size_t k_time_with_minutes = 16;
  report_columns(layout, sink);
  Row row(layout);
  std::string_view rest = head;
  for (int64_t line = first_line; !rest.empty(); ++line) {
    if (!row.read(take_line(rest))) {
      continue;
    }
    for (size_t i = 0; i < layout.columns.size(); ++i) {
      const std::string_view printed = trim(row.printed(i));
      if (layout.columns[i].type == CellType::time && printed.contains(':') && printed.size() <= k_time_with_minutes &&
          std::ranges::count(printed, ':') == 1) {
        remarks.add(Remark::no_seconds, line);
      }
    }
    report_release(layout, head, row.cluster(), sink);
    return;
  }
}

std::string_view lines_above_header(std::string_view head, const Layout& layout) {
  std::string_view table = head;
  for (int64_t line = 1; line < layout.header_line; ++line) {
    take_line(table);
  }
  return head.substr(0, head.size() - table.size());
}

// A header applies to the rows below it. Any above it have the columns that were given.
std::optional<Layout> layout_of_rows_above(std::string_view head, const Layout& header,
                                           std::span<const std::string> columns) {
  std::string_view above = lines_above_header(head, header);
  Layout given = guess_layout(above, columns);
  for (Row row(given); !above.empty();) {
    if (row.read(take_line(above))) {
      return given;
    }
  }
  return std::nullopt;
}

// A job's epilogue often prints scontrol show job above its sacct table. Returns how many lines that took.
int64_t read_epilogue(Input& input, const Layout& layout, const ReadOptions& options, RecordSink& sink) {
  const std::string_view above = lines_above_header(input.peek(k_head_size), layout);
  if (!is_scontrol(above, options)) {
    return 0;
  }
  Input part = Input::of_text(input.name(), std::string(above));
  read_scontrol(part, options, sink);
  input.skip(above.size());
  return layout.header_line - 1;
}

} // namespace

bool has_sacct_header(std::string_view head, const ReadOptions& /*options*/) {
  return find_header(head).has_value();
}

bool may_be_sacct_text(std::string_view head, const ReadOptions& options) {
  return !options.columns.empty() || find_obstacle(head);
}

void read_sacct_text(Input& input, const ReadOptions& options, RecordSink& sink) {
  std::string_view head = input.peek(k_head_size).substr(0, k_head_size);
  auto layout = find_header(head);
  if (!layout && options.columns.empty()) {
    throw Error("{}:1: {}", input.name(), find_obstacle(head).value_or("there is no header"));
  }
  if (!layout) {
    layout = guess_layout(head, options.columns);
  } else if (!options.columns.empty() && layout->header_line > 1) {
    layout = layout_of_rows_above(head, *layout, options.columns).value_or(*layout);
  }
  for (int64_t line = 1; layout;) {
    learn_usual_words(head, *layout);
    Remarks remarks;
    survey(*layout, head, line, remarks, sink);
    line += line == 1 ? read_epilogue(input, *layout, options, sink) : 0;
    const bool is_large = input.peek(k_block_size).size() >= k_block_size;
    ParallelReading reading(input, line, *layout, sink);
    try {
      remarks.add(reading.run(is_large));
    } catch (const UnusableHeader& problem) {
      throw Error("{}:{}", input.name(), problem.what());
    }
    remarks.report(input.name(), sink);

    // Whatever is left starts with another header.
    line = reading.next_line();
    const std::string_view rest = input.peek(k_head_size);
    input.skip(rest.size() - without_byte_order_mark(rest).size());
    head = input.peek(k_head_size).substr(0, k_head_size);
    layout = find_header(head);
    if (layout) {
      layout->header_line = line;
    } else if (!head.empty()) {
      throw Error("{}:{}: this header cannot be read; import each export from a file of its own", input.name(), line);
    }
  }
}

} // namespace tresor::sources
