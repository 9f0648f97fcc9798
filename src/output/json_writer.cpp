#include "base/text.hpp"
#include "output/buffered_writer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace tresor {
namespace {

void append_value(std::string& json, const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    append_json_string(json, *text);
  } else if (const auto* number = std::get_if<int64_t>(&value)) {
    json += fmt::format_int(*number).c_str();
  } else if (const auto* moment = std::get_if<Moment>(&value)) {
    json.append("\"").append(moment->zone->iso(moment->instant)).append("\"");
  } else if (const auto* real = std::get_if<double>(&value); real != nullptr && std::isfinite(*real)) {
    json += fmt::to_string(*real);
  } else if (const auto* flag = std::get_if<bool>(&value)) {
    json += *flag ? "true" : "false";
  } else {
    json += "null";
  }
}

// One object a line, so that the output also suits grep and head.
class JsonWriter : public BufferedWriter {
public:
  using BufferedWriter::BufferedWriter;

  void columns(std::span<const Column> columns) override {
    for (const Column& column : columns) {
      std::string& key = m_keys.emplace_back();
      if (!column.key.empty()) {
        append_json_string(key, column.key);
        key += ':';
      }
    }
  }

  void row(std::span<const Value> values) override {
    std::string& json = buffer();
    json += std::exchange(m_has_rows, true) ? ",\n{" : "[\n{";
    for (size_t i = 0; i < values.size(); ++i) {
      if (!m_keys[i].empty()) {
        json.append(json.back() == '{' ? "" : ",").append(m_keys[i]);
        append_value(json, values[i]);
      }
    }
    json += '}';
    pass_on_if_large();
  }

private:
  void close() override { buffer() += m_has_rows ? "\n]\n" : "[]\n"; }

  std::vector<std::string> m_keys;
  bool m_has_rows = false;
};

} // namespace

void append_json_string(std::string& json, std::string_view text) {
  json += '"';
  while (!text.empty()) {
    const auto is_plain = [](char byte) { return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\'; };
    const auto plain = static_cast<size_t>(std::ranges::find_if_not(text, is_plain) - text.begin());
    const size_t length = plain > 0 ? plain : utf8_length(text);
    const auto last = static_cast<unsigned char>(text[std::max<size_t>(length, 1) - 1]);
    if (plain > 0 || length > 2 || (length == 2 && (text[0] != '\xc2' || last >= 0xa0))) {
      json += text.substr(0, length);
    } else if (last == '"' || last == '\\') {
      json += {'\\', text[0]};
    } else {
      json += fmt::format("\\u{:04x}", length == 0 ? 0xfffd : last); // Controls, C1 included.
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  json += '"';
}

std::unique_ptr<TableWriter> make_json_writer(const OutputStyle& style, TextSink out, TextSink notes) {
  return std::make_unique<JsonWriter>(style, std::move(out), std::move(notes));
}

} // namespace tresor
