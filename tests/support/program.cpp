#include "support/program.hpp"

#include "base/error.hpp"

#include <cstdlib>

#include <simdjson.h>

namespace tresor::test {
namespace {

ProcessResult successful(ProcessResult result, const Program::Words& arguments) {
  if (result.exit_code != 0) {
    throw Error("tresor {} exits {}: {}", shell_text(arguments), result.exit_code, result.errors);
  }
  return result;
}

} // namespace

ScratchDirectory::ScratchDirectory() {
  std::string name = std::filesystem::temp_directory_path() / "tresor-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr) {
    throw Error("cannot make {}", name);
  }
  m_path = name;
}

ScratchDirectory::~ScratchDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(m_path, ignored);
}

std::string ScratchDirectory::write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories((m_path / name).parent_path());
  File::create(m_path / name).write(content);
  return m_path / name;
}

std::vector<JsonRow> parse_rows(const std::string& json) {
  simdjson::dom::parser parser;
  std::vector<JsonRow> rows;
  for (const simdjson::dom::object object : simdjson::dom::array(parser.parse(json))) {
    JsonRow& row = rows.emplace_back();
    for (const auto [key, value] : object) {
      row[std::string(key)] = value.is_string() ? std::string(std::string_view(value)) : simdjson::minify(value);
    }
  }
  return rows;
}

std::vector<std::string> column(const std::vector<JsonRow>& rows, const std::string& key) {
  std::vector<std::string> values;
  values.reserve(rows.size());
  for (const JsonRow& row : rows) {
    values.push_back(row.at(key));
  }
  return values;
}

std::string project_file(const std::string& path) {
  return Path(TRESOR_SOURCE_DIR) / path;
}

// The empty slurm.conf keeps Slurm's commands away from a cluster that this machine belongs to.
Program::Program()
    : m_environment{{"TRESOR_STORE", store()},      {"TZ", "UTC"},
                    {"TRESOR_NOW", std::nullopt},   {"TRESOR_SETTINGS", std::nullopt},
                    {"SACCT_FORMAT", std::nullopt}, {"SLURM_TIME_FORMAT", std::nullopt},
                    {"SLURM_CONF", "/dev/null"}} {}

void Program::set(const std::string& variable, const std::string& value) {
  m_environment.emplace_back(variable, value);
}

CommandLine Program::command(const Words& arguments) const {
  CommandLine line{arguments, m_environment};
  const char* instrumented = std::getenv("TRESOR_BINARY"); // A build with sanitizers.
  line.words.insert(line.words.begin(), instrumented != nullptr ? instrumented : TRESOR_BINARY);
  return line;
}

ProcessResult Program::run(const Words& arguments, const std::string& input) const {
  CommandLine line = command(arguments);
  line.input = input;
  return run_process(line);
}

ProcessResult Program::run_unread(const Words& arguments) const {
  CommandLine line = command(arguments);
  line.words.insert(line.words.begin(), {"/bin/bash", "-c", "exec > >(true); wait $!; exec \"$@\"", "-"});
  return run_process(line);
}

std::string Program::output(const Words& arguments) const {
  return successful(run(arguments), arguments).output;
}

std::vector<JsonRow> Program::rows(Words arguments) const {
  arguments.insert(arguments.end(), {"--format", "json"});
  return parse_rows(output(arguments));
}

std::string Program::import(const std::string& text, Words options) const {
  options.insert(options.begin(), "import");
  options.emplace_back("-");
  const ProcessResult result = successful(run(options, text), options);
  return result.output + result.errors;
}

} // namespace tresor::test
