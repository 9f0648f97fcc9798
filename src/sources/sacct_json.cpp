#include "sources/sacct_json.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/accounting.hpp"
#include "slurm/job_id.hpp"
#include "sources/sacct_json/cursor.hpp"
#include "sources/sacct_json/objects.hpp"
#include "sources/sacct_json/old_start.hpp"
#include "sources/terminal_text.hpp"

#include <set>

namespace tresor::sources {
namespace {

using namespace sacct_json;

// A prompt or a message between or after documents.
bool is_outside_json(std::string_view line) {
  return is_prompt(line) || line.starts_with("sacct: ") ||
         (is_prose(line) && line.find_first_of("{}[]\"") == std::string_view::npos && !line.starts_with(','));
}

class JsonReader {
public:
  JsonReader(Input& input, RecordSink& sink) : m_name(input.name()), m_cursor(input), m_sink(sink) {}

  void read() {
    std::optional<int64_t> first_skipped;
    while (const auto next = m_cursor.peek()) {
      if (const int64_t line = m_cursor.line(); m_cursor.skip_line_if(is_outside_json)) {
        first_skipped = first_skipped.value_or(line);
      } else if (next == '[') {
        read_jobs();
      } else {
        read_object(true);
      }
    }
    if (first_skipped) {
      m_sink.note(fmt::format("{}:{}: skipped text outside the JSON.", m_name, *first_skipped));
    }
    if (m_has_corrected_start) {
      m_sink.note("Before 22.05.8, Slurm's JSON gives a job's eligible time as its start. Starts were derived from "
                  "End and Elapsed, or from the steps; that of a running job without steps is unknown.");
    }
    if (m_release.empty()) {
      return;
    }
    for (const std::string& cluster : m_clusters) {
      m_sink.fact(cluster, model::Property{std::string(model::property::k_slurm_release), m_release});
    }
  }

private:
  void read_jobs() {
    m_cursor.expect('[');
    for (bool is_first = true; m_cursor.has_item(']', is_first); is_first = false) {
      read_object(false);
    }
  }

  // A job is parsed without its steps, and these one by one, since there can be a great many.
  void read_object(bool may_be_reply) {
    m_cursor.expect('{');
    const int64_t line = m_cursor.line();
    bool is_reply = false;
    start_job();
    for (bool is_first = true; m_cursor.has_item('}', is_first); is_first = false) {
      const std::string key = m_cursor.take_key();
      if (may_be_reply && read_part_of_reply(key)) {
        is_reply = true;
      } else if (key == R"("steps")" && m_cursor.peek() == '[') {
        read_steps();
      } else {
        m_members.append(m_members.size() > 1 ? "," : "").append(key).append(":").append(m_cursor.take_value());
      }
      if (m_members.size() > Cursor::k_largest_value) {
        m_cursor.fail(fmt::format("the job is larger than {} MiB without its steps", Cursor::k_largest_value >> 20));
      }
    }
    if (!is_reply) {
      finish_job(line);
    }
  }

  bool read_part_of_reply(std::string_view key) {
    if (key == R"("jobs")") {
      read_jobs();
    } else if (key == R"("meta")") {
      m_release = parse_or_fail(&ObjectParser::release);
    } else if (key == R"("errors")") {
      for (const std::string& error : parse_or_fail(&ObjectParser::errors)) {
        // Up to 23.02 this is how an empty period is answered.
        if (!lower(error).contains("nothing found")) {
          m_cursor.fail(fmt::format("Slurm's reply may lack jobs, as it reports an error: {}", in_quotes(error)));
        }
      }
    } else {
      return false;
    }
    return true;
  }

  template <typename Result>
  Result parse_or_fail(Result (ObjectParser::*parse)(std::string_view)) {
    const std::string_view json = m_cursor.take_value();
    try {
      return (m_parser.*parse)(json);
    } catch (const Error& error) {
      m_cursor.fail(error.what());
    }
  }

  void start_job() {
    m_members = "{";
    m_steps.clear();
    m_arena.clear();
  }

  void read_steps() {
    int64_t next_nameless = slurm::k_first_nameless_step;
    m_cursor.expect('[');
    for (bool is_first = true; m_cursor.has_item(']', is_first); is_first = false) {
      m_cursor.peek();
      const int64_t line = m_cursor.line();
      const std::string_view json = m_cursor.take_value();
      try {
        model::Step& step = m_steps.emplace_back(m_parser.step(json, m_arena));
        step.id = step.id ? step.id : next_nameless--;
      } catch (const Error& error) {
        m_sink.bad_row(line, json, error.what());
      }
    }
  }

  void finish_job(int64_t line) {
    ObjectParser::ClusterJob parsed;
    try {
      parsed = m_parser.job(m_members.append("}"), m_arena);
    } catch (const Error& error) {
      // The rest of the job is not kept aside with it: its script may hold secrets.
      m_sink.bad_row(line, fmt::format("(the JSON object that starts on line {})", line), error.what());
      return;
    }
    if (parsed.is_old_format && correct_old_start(parsed.job, m_steps, m_release)) {
      m_has_corrected_start = true;
    }
    if (!m_clusters.contains(parsed.cluster)) {
      m_clusters.emplace(parsed.cluster);
    }
    m_sink.job(parsed.cluster, parsed.job, m_steps);
  }

  std::string m_name;
  Cursor m_cursor;
  RecordSink& m_sink;
  ObjectParser m_parser;
  Arena m_arena;
  std::string m_members;
  std::vector<model::Step> m_steps;
  std::string m_release;
  bool m_has_corrected_start = false;
  std::set<std::string, std::less<>> m_clusters;
};

} // namespace

// The jobs of squeue and scontrol have other keys. A reply without jobs is known by its frame.
bool is_sacct_json(std::string_view head, const ReadOptions& /*options*/) {
  head = trim(head);
  if (!head.starts_with('{') && !(head.starts_with('[') && trim(head.substr(1)).starts_with('{'))) {
    return false;
  }
  const bool is_reply = head.contains(R"("jobs")") || (head.contains(R"("errors")") && head.contains("slurmdb"));
  return head.contains(R"("allocation_nodes")") || head.contains(R"("submission")") ||
         (is_reply && !head.contains(R"("job_state")") && !head.contains(R"("associations")") &&
          !head.contains(R"("partitions")"));
}

void read_sacct_json(Input& input, const ReadOptions& /*options*/, RecordSink& sink) {
  JsonReader(input, sink).read();
}

} // namespace tresor::sources
