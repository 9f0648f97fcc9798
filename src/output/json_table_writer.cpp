#include "base/json_writer.hpp"
#include "output/buffered_writer.hpp"

#include <utility>

namespace tresor::output {
namespace {

void write_json_cell(JsonWriter& json, std::string_view key, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    json.text(key, *text);
  } else if (const auto* number = std::get_if<int64_t>(&value)) {
    json.number(key, *number);
  } else if (const auto* moment = std::get_if<Moment>(&value)) {
    json.text(key, moment->zone->iso(moment->instant));
  } else if (const auto* real = std::get_if<double>(&value)) {
    json.real(key, *real);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    json.flag(key, *flag);
  } else {
    json.null(key);
  }
}

// One object a line, so that the output also suits grep and head.
class JsonTableWriter : public BufferedWriter {
public:
  using BufferedWriter::BufferedWriter;

  void row(std::span<const Value> values) override {
    m_line.clear();
    m_line.object("", [&] {
      for (size_t i = 0; i < values.size(); ++i) {
        if (!heads()[i].key.empty()) {
          write_json_cell(m_line, heads()[i].key, values[i]);
        }
      }
    });
    buffer().append(std::exchange(m_has_rows, true) ? ",\n" : "[\n").append(m_line.view());
    pass_on_if_large();
  }

private:
  void close() override { buffer() += m_has_rows ? "\n]\n" : "[]\n"; }

  JsonWriter m_line;
  bool m_has_rows = false;
};

} // namespace

std::unique_ptr<TableWriter> make_json_writer(const OutputStyle& style, TextSink out, TextSink notes) {
  return std::make_unique<JsonTableWriter>(style, std::move(out), std::move(notes));
}

} // namespace tresor::output
