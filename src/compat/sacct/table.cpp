#include "compat/sacct/table.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/sacct/fields.hpp"
#include "compat/sacct/printing.hpp"

#include <atomic>
#include <cstdlib>
#include <deque>

namespace tresor::compat::sacct {
namespace {

[[noreturn]] void refuse_field(std::string_view name, const std::vector<SacctField>& known, Release release) {
  if (equals_ignoring_case(name, "AllocGRES") || equals_ignoring_case(name, "ReqGRES")) {
    throw CallError("{} has been removed, please use {}TRES", name, name.substr(0, name.size() - 4));
  }
  std::vector<std::string_view> names;
  names.reserve(known.size());
  for (const SacctField& field : known) {
    names.push_back(field.name);
  }
  throw CallError("Invalid field requested: {}; Slurm {} has no such field.{}", in_quotes(name), release.text(),
                  suggestion(name, names));
}

// A field that is named twice has the last width given in both places. The list ends at its first empty entry.
std::vector<SacctField> chosen_fields(const Session& session) {
  std::vector<SacctField> known = fields_in(session.release);
  std::vector<const SacctField*> chosen;
  for (std::string_view list = session.request.format; !list.empty() && !list.starts_with(',');) {
    const FormatEntry entry = parse_format_entry(take_until(list, ','));
    const bool is_all = starts_with_ignoring_case("ALL", entry.name);
    const size_t before = chosen.size();
    for (SacctField& field : known) {
      if (is_all || (chosen.size() == before && starts_with_ignoring_case(field.name, entry.name))) {
        field.width = entry.width.value_or(field.width);
        chosen.push_back(&field);
      }
    }
    if (chosen.size() == before) {
      refuse_field(entry.name, known, session.release);
    }
  }
  if (chosen.empty()) {
    throw CallError("the format names no field");
  }
  std::vector<SacctField> fields;
  fields.reserve(chosen.size());
  for (const SacctField* field : chosen) {
    fields.push_back(*field);
  }
  return fields;
}

template <typename Record>
std::vector<model::ColumnOf<Record>> columns_named(std::string_view names) {
  std::vector<model::ColumnOf<Record>> columns;
  for (const std::string_view name : words(names)) {
    if (name != "-") {
      columns.emplace_back(*std::ranges::find(model::fields_of<Record>(), name, &model::Field<Record>::name));
    }
  }
  return columns;
}

template <typename Record>
bool lacks_all(const Record& record, const std::vector<model::ColumnOf<Record>>& columns) {
  return record.origin != model::origin::k_database && !columns.empty() &&
         std::ranges::none_of(columns, [&](model::ColumnOf<Record> column) { return column->is_set(record); });
}

struct Cell {
  SacctField field;
  model::JobColumns job_inputs;
  model::StepColumns step_inputs;
  std::atomic<bool> was_lacking = false;
};

// What a table shares with its assistants.
struct TableLayout {
  TableLayout(const Session& session, const std::vector<SacctField>& fields)
      : time_format(session.context, session.present) {
    for (const SacctField& field : fields) {
      cells.emplace_back(field, columns_named<model::Job>(field.job_inputs),
                         columns_named<model::Step>(field.step_inputs));
      headings.push_back({std::string(field.name), field.width});
    }
  }

  TimeFormat time_format;
  std::deque<Cell> cells;
  std::vector<SlurmColumn> headings;
};

class Table : public Printer {
public:
  Table(Session& session, TableLayout& layout)
      : m_session(session), m_layout(layout),
        m_writer(session.context.console(), session.request.style, layout.headings) {}

  std::unique_ptr<Printer> clone_for_worker(Session& own_session) override {
    auto table = std::make_unique<Table>(own_session, m_layout);
    table->m_has_begun = true;
    table->m_writer.hold();
    return table;
  }

  void flush() override { m_writer.flush(); }

  store::JobQuery query() const override {
    store::JobQuery query;
    for (const Cell& cell : m_layout.cells) {
      query.columns.append_range(cell.job_inputs);
      query.step_columns.append_range(cell.step_inputs);
    }
    if (m_session.request.expands_arrays || m_session.request.expands_patterns) {
      query.columns.append_range(model::job_label_columns());
      query.columns.append_range(
          model::JobColumns{&model::Job::work_dir, &model::Job::user, &model::Job::uid, &model::Job::name});
      query.step_columns.append_range(model::StepColumns{&model::Step::name, &model::Step::node_list});
    }
    return query;
  }

  void print(const Entry& entry) override {
    if (!m_has_begun) {
      begin();
    }
    Row row{m_session, m_layout.time_format, m_repeats, entry, *entry.job};
    const bool is_expanded = m_session.request.expands_arrays && !entry.job->pending_tasks.value_or("").empty();
    if (entry.shows_job && is_expanded) {
      print_tasks(entry);
    } else if (entry.shows_job) {
      print_row(row);
    }
    for (const StepEntry& step : entry.steps) {
      row.step_entry = &step;
      row.step = step.step;
      print_row(row);
    }
  }

  void finish() {
    if (!m_has_begun) {
      begin();
    }
    m_writer.flush();
    std::vector<std::string_view> lacking;
    for (const Cell& cell : m_layout.cells) {
      if (cell.was_lacking) {
        lacking.push_back(cell.field.name);
      }
    }
    if (!lacking.empty()) {
      m_session.note(fmt::format("left blank where the imported files lack them: {}", fmt::join(lacking, ", ")));
    }
  }

private:
  // Waits for the first job, so that a refused selection prints nothing.
  void begin() {
    m_writer.header();
    m_has_begun = true;
  }

  void print_tasks(Entry entry) {
    model::Job task = *entry.job;
    entry.job = &task;
    for (const int64_t number : tasks_of(*task.pending_tasks)) {
      task.array_task = number;
      print_row({m_session, m_layout.time_format, m_repeats, entry, task});
    }
  }

  void print_row(const Row& row) {
    std::string& out = m_writer.buffer();
    for (Cell& cell : m_layout.cells) {
      const SacctField& field = cell.field;
      if (row.step != nullptr) {
        if (!field.step_inputs.empty() && !lacks_all(*row.step, cell.step_inputs)) {
          field.print(out, row);
        }
      } else if (lacks_all(row.job, cell.job_inputs)) {
        if (!cell.was_lacking) {
          cell.was_lacking = true;
        }
      } else if (!field.job_inputs.empty()) {
        field.print(out, row);
      }
      if (field.kind == SacctField::Kind::time) {
        fit_time(static_cast<size_t>(std::abs(field.width)));
      }
      m_writer.end_cell(field.kind == SacctField::Kind::text ? Overflow::marked : Overflow::spills);
    }
  }

  // Early releases cut a time to its width even between delimiters; later ones blot out one that does not fit.
  void fit_time(size_t width) {
    std::string& out = m_writer.buffer();
    const std::string_view time = std::string_view(out).substr(m_writer.cell_start());
    const bool is_early = m_session.release < Release{23, 2, 1};
    if (time.size() <= width || (!is_early && m_session.request.style.layout != RowStyle::Layout::fixed)) {
      return;
    }
    const bool is_cut = is_early || time == "Unknown" || time == "None";
    out.resize(m_writer.cell_start() + (is_cut ? width : 0));
    out.append(is_cut ? 0 : width, '#');
  }

  Session& m_session;
  TableLayout& m_layout;
  PrintCache m_repeats;
  RowWriter m_writer;
  bool m_has_begun = false;
};

} // namespace

void print_table(Session& session, std::span<Source> sources) {
  TableLayout layout(session, chosen_fields(session));
  Table table(session, layout);
  print_jobs(session, sources, table);
  table.finish();
}

} // namespace tresor::compat::sacct
