#include "compat/sreport/page.hpp"

#include <fmt/format.h>

namespace tresor::compat::sreport {
namespace {

constexpr Release k_marks_cut_usage{23, 2};

} // namespace

Page::Page(Session& session, const Request& request, std::span<const FieldSpec> specs, std::string_view usual)
    : m_session(session), m_window(request.window()), m_time_format(session.context, now()) {
  std::vector<std::string> format = request.list(Key::format);
  if (format.empty()) {
    append_list(format, usual);
  }
  for (const std::string& text : format) {
    const FormatEntry entry = parse_format_entry(text);
    const auto spec = std::ranges::find_if(
        specs, [&](const FieldSpec& candidate) { return abbreviates(entry.name, candidate.name, candidate.shortest); });
    if (spec == specs.end()) {
      session.complain(fmt::format(" Unknown field '{}'", entry.name));
      continue;
    }
    const int width = session.unit.has_both() && spec->width_with_percent != 0 ? spec->width_with_percent : spec->width;
    add_column(spec->field, std::string(spec->heading), entry.width.value_or(0) != 0 ? *entry.width : width,
               spec->shape);
  }
}

bool Page::has(Field field) const {
  return std::ranges::contains(m_entries, field, &Entry::field);
}

void Page::add_column(Field field, std::string heading, int width, Shape shape) {
  m_entries.push_back({field, shape, {std::move(heading), width}});
}

void Page::fit(Field field, int64_t largest_seconds) {
  constexpr int k_narrowest = 8;
  constexpr int k_percent_width = 9;
  const int digits = static_cast<int>(std::to_string(largest_seconds).size());
  for (Entry& entry : m_entries) {
    if (entry.field == field) {
      entry.column.width = std::max(digits, k_narrowest) + (m_session.unit.has_both() ? k_percent_width : 0);
    }
  }
}

std::string Page::period() const {
  return fmt::format("{} - {}", time_text(m_window.from), time_text(m_window.to - 1));
}

std::string Page::period_with_length() const {
  return fmt::format("{} ({} secs)", period(), m_window.seconds());
}

std::string Page::usage_line(bool is_of_cpus) const {
  const std::string_view subject = is_of_cpus ? "CPU " : "TRES ";
  return fmt::format("Usage reported in {}{}", m_session.unit.seconds == 0 ? "" : subject, m_session.unit.name);
}

RowWriter& Page::writer() {
  if (!m_writer) {
    std::vector<SlurmColumn> columns;
    columns.reserve(m_entries.size());
    for (const Entry& entry : m_entries) {
      columns.push_back(entry.column);
    }
    m_writer.emplace(m_session.context.console(), m_session.style, std::move(columns));
  }
  return *m_writer;
}

void Page::begin(std::string_view banner) {
  if (m_session.style.has_header) {
    writer().raw(fmt::format("{0:-<80}\n{1}\n{0:-<80}\n", "", banner));
    writer().header();
  }
}

void Page::row(const std::function<Cell(Field field)>& cell_of) {
  for (const Entry& entry : m_entries) {
    Cell cell = cell_of(entry.field);
    write_cell(entry, cell ? std::move(*cell) : filler(entry.shape));
  }
}

std::string Page::filler(Shape shape) const {
  if (m_session.release >= k_marks_cut_usage) {
    return "";
  }
  switch (shape) {
  case Shape::usage:
    return m_session.unit.format(0, 0);
  case Shape::number:
    return "0";
  case Shape::duration:
    return format_duration(0);
  case Shape::text:
  case Shape::time:
    break;
  }
  return "";
}

void Page::write_cell(const Entry& entry, std::string text) {
  const auto width = static_cast<size_t>(std::abs(entry.column.width));
  const bool is_fixed = m_session.style.layout == RowStyle::Layout::fixed;
  const bool marks = m_session.release >= k_marks_cut_usage;
  if (entry.shape == Shape::time && text.size() > width && (is_fixed || !marks)) {
    text = marks ? std::string(width, '#') : text.substr(0, width);
  }
  writer().buffer() += text;
  if (entry.shape == Shape::number || entry.shape == Shape::duration) {
    writer().end_cell(Overflow::spills);
  } else {
    writer().end_cell(entry.shape == Shape::usage && !marks ? Overflow::cut : Overflow::marked);
  }
}

} // namespace tresor::compat::sreport
