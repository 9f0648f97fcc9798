#include "base/text.hpp"
#include "usage/hardware/dimensions.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <simdjson.h>

namespace tresor::usage {
namespace {

constexpr std::string_view k_separators = " \t\r\n;,|";

constexpr auto k_comments = std::to_array<std::pair<std::string_view, Text model::Job::*>>({
    {"admin_comment", &model::Job::admin_comment},
    {"comment", &model::Job::comment},
    {"system_comment", &model::Job::system_comment},
    {"extra", &model::Job::extra},
});

std::string text_of(simdjson::dom::element value) {
  std::string_view text;
  return value.get(text) == simdjson::SUCCESS ? std::string(text) : simdjson::minify(value);
}

// Slurm stores some texts with backticks in place of quotation marks.
std::optional<std::string> json_entry(std::string_view comment, std::string_view key) {
  thread_local simdjson::dom::parser parser;
  std::string json(comment);
  if (!json.contains('"')) {
    std::ranges::replace(json, '`', '"');
  }
  std::string path = fmt::format("/{}", key);
  std::ranges::replace(path, '.', '/');
  simdjson::dom::element root;
  simdjson::dom::element value;
  if (parser.parse(json).get(root) != simdjson::SUCCESS ||
      (root[key].get(value) != simdjson::SUCCESS && root.at_pointer(path).get(value) != simdjson::SUCCESS) ||
      value.is_null()) {
    return std::nullopt;
  }
  simdjson::dom::array list;
  if (value.get(list) != simdjson::SUCCESS) {
    return text_of(value);
  }
  std::string items;
  for (const simdjson::dom::element item : list) {
    items.append(items.empty() ? "" : ",").append(text_of(item));
  }
  return items;
}

// A comma or bar ends a value only if another entry follows, so that features=knl,quad is one value.
std::string_view take_value(std::string_view& text) {
  size_t end = 0;
  if (!text.empty() && std::string_view("\"'`").contains(text.front()) && text.substr(1).contains(text.front())) {
    end = text.find(text.front(), 1);
    const std::string_view value = text.substr(1, end - 1);
    text.remove_prefix(end + 1);
    return value;
  }
  for (end = std::min(text.find_first_of(k_separators), text.size()); end < text.size();) {
    const size_t next = std::min(text.find_first_of(k_separators, end + 1), text.size());
    if ((text[end] != ',' && text[end] != '|') || next == end + 1 || text.substr(end, next - end).contains('=')) {
      break;
    }
    end = next;
  }
  const std::string_view value = text.substr(0, end);
  text.remove_prefix(end);
  return value;
}

std::optional<std::string> plain_entry(std::string_view comment, std::string_view key) {
  for (size_t equals = comment.find('='); equals != std::string_view::npos; equals = comment.find('=')) {
    const std::string_view before = comment.substr(0, equals);
    comment.remove_prefix(equals + 1);
    const std::string_view value = take_value(comment);
    if (before.substr(before.find_last_of(k_separators) + 1) == key) {
      return std::string(value);
    }
  }
  return std::nullopt;
}

LiftedField read_field(const Settings& table) {
  table.allow_only({"from", "key"});
  const std::string from = table.text("from").value_or("");
  const auto* const comment = std::ranges::find(k_comments, from, [](const auto& entry) { return entry.first; });
  if (comment == k_comments.end()) {
    table.refuse(fmt::format(R"(the field {} needs from = "comment", "admin_comment", "system_comment" or "extra")",
                             in_quotes(table.name())));
  }
  const auto is_taken = [&](const model::Field<model::Job>& field) { return field.name == table.name(); };
  if (std::ranges::any_of(model::fields_of<model::Job>(), is_taken) || table.name() == "jobs" ||
      table.name().ends_with("_seconds")) {
    table.refuse(
        fmt::format("reports have a column {} already; choose another name, and give key", in_quotes(table.name())));
  }
  return {table.name(), comment->second, table.text("key").value_or(table.name())};
}

} // namespace

std::optional<std::string> lift_entry(std::string_view comment, std::string_view key) {
  const size_t open = comment.find('{');
  const size_t close = comment.rfind('}');
  if (open < close && close != std::string_view::npos) {
    if (std::optional<std::string> value = json_entry(comment.substr(open, close - open + 1), key)) {
      return value;
    }
  }
  return trim(comment).starts_with('{') && trim(comment).ends_with('}') ? std::nullopt : plain_entry(comment, key);
}

Value LiftedField::of(const model::Job& job) const {
  return value_of(lift_entry((job.*comment).value_or(""), key));
}

std::vector<LiftedField> lifted_fields(const Settings& settings) {
  std::vector<LiftedField> fields;
  for (const Settings& table : settings.section("fields").children()) {
    fields.push_back(read_field(table));
  }
  return fields;
}

std::vector<Dimension> lifted_dimensions(const Settings& settings) {
  std::vector<Dimension> lifted;
  for (const LiftedField& field : lifted_fields(settings)) {
    lifted.push_back({field.name, {field.name, field.name}, [field](ClassifierContext&) {
                        return classify_whole_jobs({field.comment},
                                                   [field](const model::Job& job) { return field.of(job); });
                      }});
  }
  return lifted;
}

} // namespace tresor::usage
