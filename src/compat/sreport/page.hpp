#pragma once

#include "compat/slurm_time.hpp"
#include "compat/sreport/request.hpp"

#include <functional>

namespace tresor::compat::sreport {

enum class Field {
  account,
  allocated,
  associations,
  cluster,
  down,
  duration,
  end,
  energy,
  flags,
  id,
  idle,
  job_count,
  login,
  name,
  node_count,
  nodes,
  overcommitted,
  partition,
  planned,
  planned_down,
  proper_name,
  qos,
  reported,
  share,
  size,
  start,
  total,
  total_time,
  tres_count,
  tres_name,
  tres_time,
  used,
  wckey,
};

// What a column holds, which decides how it is cut and what it shows in a report that has no value for it.
enum class Shape { text, usage, number, duration, time };

struct FieldSpec {
  std::string_view name; // In Format=.
  size_t shortest = 1;
  Field field = Field::cluster;
  std::string_view heading;
  int width = 0;
  Shape shape = Shape::text;
  int width_with_percent = 0; // For SecPer and the like, if it differs.
};

// One report's banner and table.
class Page {
public:
  using Cell = std::optional<std::string>;

  // Takes the fields of Format=, else the usual ones.
  Page(Session& session, const Request& request, std::span<const FieldSpec> specs, std::string_view usual);

  bool has(Field field) const;
  void add_column(Field field, std::string heading, int width, Shape shape);

  // Makes the field as wide as Slurm does for a usage of so many seconds, whatever the format says.
  void fit(Field field, int64_t largest_seconds);

  // "FROM - TO", and the same with "(N secs)".
  std::string period() const;
  std::string period_with_length() const;

  // "Usage reported in CPU Minutes".
  std::string usage_line(bool is_of_cpus) const;
  std::string time_text(Instant moment) const { return m_time_format(moment); }

  void begin(std::string_view banner);
  void row(const std::function<Cell(Field field)>& cell_of);
  void end() { writer().flush(); }

private:
  struct Entry {
    Field field;
    Shape shape;
    SlurmColumn column;
  };

  RowWriter& writer();
  std::string filler(Shape shape) const;
  void write_cell(const Entry& entry, std::string text);

  const Session& m_session;
  Window m_window;
  TimeFormat m_time_format;
  std::vector<Entry> m_entries;
  std::optional<RowWriter> m_writer;
};

} // namespace tresor::compat::sreport
