#include "sources/sacct_json/objects.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/job_id.hpp"
#include "slurm/request.hpp"
#include "slurm/state.hpp"
#include "slurm/tres.hpp"
#include "slurm/values.hpp"
#include "sources/printed_time.hpp"
#include "sources/slurmdbd/codes.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>
#include <simdjson.h>

namespace tresor::sources::sacct_json {
namespace {

constexpr int64_t k_no_value = UINT32_MAX - 1;
constexpr int64_t k_largest_count = int64_t{1} << 62;

// A value that may be missing, in any of the forms that the releases give it.
class Value {
public:
  Value() = default;
  explicit Value(simdjson::dom::element element) : m_element(element) {}

  bool exists() const { return m_element.has_value(); }
  bool is_null() const { return m_element && m_element->is_null(); }
  bool is_object() const { return m_element && m_element->is_object(); }
  bool is_true() const { return m_element && m_element->is_bool() && m_element->get_bool().value_unsafe(); }

  Value operator[](std::string_view key) const {
    simdjson::dom::element member;
    return m_element && m_element->at_key(key).get(member) == simdjson::SUCCESS ? Value(member) : Value();
  }

  // A single value counts as a list of one.
  std::vector<Value> items() const {
    std::vector<Value> found;
    if (simdjson::dom::array array; m_element && m_element->get(array) == simdjson::SUCCESS) {
      for (const simdjson::dom::element item : array) {
        found.emplace_back(item);
      }
    } else if (m_element && !is_null()) {
      found.push_back(*this);
    }
    return found;
  }

  Text text() const {
    std::string_view text = "";
    return is_null() || (m_element && m_element->get(text) == simdjson::SUCCESS) ? Text(text) : std::nullopt;
  }

  // Plain, or an object with "set", "infinite" and "number".
  Int number() const {
    if (is_object()) {
      return (*this)["set"].is_true() && !(*this)["infinite"].is_true() ? (*this)["number"].number() : std::nullopt;
    }
    if (int64_t number = 0; m_element && m_element->get(number) == simdjson::SUCCESS) {
      return number;
    }
    if (uint64_t bits = 0; m_element && m_element->get(bits) == simdjson::SUCCESS) {
      return static_cast<int64_t>(bits);
    }
    // Tools such as jq and pandas rewrite numbers as floating point.
    if (double real = 0; m_element && m_element->get(real) == simdjson::SUCCESS && real == std::trunc(real)) {
      return std::abs(real) < static_cast<double>(k_largest_count) ? static_cast<int64_t>(real) : k_largest_count;
    }
    return std::nullopt;
  }

  // Without Slurm's marks for "unset", in 64 bits and in 32.
  Int count() const { return number() >= 0 && number() < k_largest_count ? number() : std::nullopt; }
  Int small() const { return number() >= 0 && number() < k_no_value ? number() : std::nullopt; }

private:
  std::optional<simdjson::dom::element> m_element;
};

// A number that usage depends on is never passed over.
Int checked(const Value& object, std::string_view key) {
  const Value value = object[key];
  if (value.exists() && !value.is_null() && !value.is_object() && !value.number()) {
    throw Error("\"{}\" is not a whole number", key);
  }
  return value.small();
}

Int moment(const Value& times, std::string_view key) {
  if (const Int seconds = times[key].number(); seconds > UINT32_MAX) {
    return std::min(*seconds, k_latest_printable_time);
  }
  return times[key].exists() ? Int(checked(times, key).value_or(0)) : std::nullopt;
}

Int length_of(const Value& times, std::string_view key) {
  const Int seconds = checked(times, key);
  return seconds && slurm::is_possible_run(*seconds) ? seconds : std::nullopt;
}

Int microseconds(const Value& time) {
  const Int seconds = time["seconds"].count();
  constexpr int64_t k_most = int64_t{1} << 42;
  return seconds && seconds < k_most ? Int(*seconds * 1'000'000 + time["microseconds"].count().value_or(0))
                                     : std::nullopt;
}

Int time_limit(const Value& limit) {
  const bool is_unlimited = limit["infinite"].is_true() || limit.number() == UINT32_MAX || limit.number() == -1;
  return is_unlimited ? model::k_unlimited : limit.small();
}

// Up to 22.05 every exit code is given as 0, so there a 0 holds only for what completed.
Int exit_status(const Value& exit, bool is_completed) {
  const Int signal = exit["signal"]["id"].exists() ? exit["signal"]["id"].small() : exit["signal"]["signal_id"].small();
  if (signal > 0) {
    return *signal & 0x7f;
  }
  if (!is_completed && !exit["return_code"].is_object() && exit["return_code"].number() == 0) {
    return std::nullopt;
  }
  // Some releases give the wait status itself.
  return exit["return_code"].small().transform([](int64_t code) { return code > 255 ? code & 0xffff : code << 8; });
}

// From 23.11 a list, in which a flag such as REQUEUED hides the state beside it.
Text state_of(const Value& state) {
  const slurm::State* found = nullptr;
  const std::vector<Value> names = state.items();
  for (const Value& name : names) {
    const slurm::State* known = slurm::find_state(name.text().value_or(""));
    found = known != nullptr && (found == nullptr || known->code > found->code) ? known : found;
  }
  if (found == nullptr && !names.empty()) {
    throw Error("{} is not a job state", in_quotes(names.front().text().value_or("")));
  }
  return found != nullptr ? Text(found->name) : std::nullopt;
}

Int flags_of(const Value& flags) {
  int64_t bits = 0;
  for (const Value& flag : flags.items()) {
    bits |= slurm::parse_job_flags(flag.text().value_or("")).value_or(0);
  }
  return flags.exists() ? Int(bits) : std::nullopt;
}

// "2917.batch" from 23.11, an object in 23.02, and a name or number before.
std::optional<slurm::StepId> step_id(const Value& step) {
  const Value id = step["id"].is_object() ? step["id"]["step_id"] : step["id"];
  std::optional<slurm::StepId> found;
  if (const Int number = id.number()) {
    found = slurm::StepId{static_cast<int32_t>(*number)};
  } else if (const Text text = id.text()) {
    found = slurm::parse_job_id(fmt::format("0.{}", text->substr(text->rfind('.') + 1))).value_or({}).step;
  }
  if (found && !found->het_component) {
    found->het_component =
        step["id"].is_object() ? step["id"]["step_het_component"].small() : step["het"]["component"].small();
  }
  return found;
}

// Up to 22.05 the figure comes without its unit, which only the total can show.
std::optional<slurm::MemoryRequest> memory_request(const Value& required, const model::Job& job) {
  using Per = slurm::MemoryRequest::Per;
  if (const Int mib = required["memory_per_cpu"].count(); mib > 0) {
    return slurm::MemoryRequest{*mib, Per::cpu};
  }
  if (const Int mib = required["memory_per_node"].count()) {
    return slurm::MemoryRequest{*mib, Per::node};
  }
  const Int total = slurm::tres_count(job.tres_req.value_or(""), "mem");
  const int64_t mib = required["memory"].small().value_or(0);
  if (!total) {
    return std::nullopt;
  }
  const auto is_share_of = [&](Int parts) { return mib > 0 && *total % mib == 0 && *total / mib == parts; };
  const bool is_per_cpu = is_share_of(job.req_cpus);
  if (is_per_cpu == is_share_of(job.req_nodes)) {
    return slurm::MemoryRequest{*total};
  }
  return slurm::MemoryRequest{mib, is_per_cpu ? Per::cpu : Per::node};
}

class JobMapper {
public:
  explicit JobMapper(Arena& arena) : m_arena(arena) {}

  Text text(const Value& value) {
    return value.text().transform([&](auto text) { return m_arena.keep(text); });
  }

  model::Job job(const Value& from) {
    model::Job job;
    job.origin = model::origin::k_json;
    set_ids(from, job);
    set_owner(from, job);
    set_texts(from, job);
    job.state = state_of(from["state"]["current"]);
    job.reason = text(from["state"]["reason"]);
    job.exit_status = exit_status(from["exit_code"], job.state == "COMPLETED");
    job.derived_exit_status = exit_status(from["derived_exit_code"], false);
    job.flags = flags_of(from["flags"]);
    job.priority = from["priority"].number() == UINT32_MAX ? UINT32_MAX : from["priority"].small();
    job.restarts = from["restart_cnt"].small();
    job.segment_size = from["segment_size"].small();

    const Value time = from["time"];
    job.submit = moment(time, "submission");
    job.eligible = moment(time, "eligible");
    set_times(time, job);
    if (!job.time_limit_minutes && time["limit"].is_object()) {
      job.time_limit_minutes = model::k_partition_limit;
    }
    // Up to 22.05, and without steps, the sums are zeros.
    if (job.total_cpu_us == 0) {
      job.total_cpu_us = job.user_cpu_us = job.system_cpu_us = std::nullopt;
    }

    job.tres_alloc = tres(from["tres"]["allocated"]);
    job.tres_req = tres(from["tres"]["requested"]);
    job.node_list = from["nodes"].text() == "None assigned" ? "" : text(from["nodes"]);
    job.alloc_nodes = job.start > 0 && job.node_list != "" ? from["allocation_nodes"].small() : std::nullopt;
    job.req_cpus = from["required"]["CPUs"].small();
    job.req_nodes = slurm::tres_count(job.tres_req.value_or(""), "node");
    if (const auto request = memory_request(from["required"], job)) {
      job.req_mem = m_arena.keep(slurm::format_memory_request(*request));
    }
    if (const std::string_view script = from["script"].text().value_or(""); !script.empty()) {
      job.script_options = m_arena.keep(slurm::script_options(script));
    }
    return job;
  }

  model::Step step(const Value& from) {
    model::Step step;
    step.origin = model::origin::k_json;
    if (const auto id = step_id(from["step"])) {
      step.id = id->number;
      step.het_component = id->het_component;
    }
    step.name = text(from["step"]["name"]);
    step.state = state_of(from["state"]);
    step.exit_status = exit_status(from["exit_code"], step.state == "COMPLETED");
    set_times(from["time"], step);
    step.node_list = text(from["nodes"]["range"]);
    step.alloc_nodes = from["nodes"]["count"].small();
    step.tasks = from["tasks"]["count"].small();
    step.layout = text(from["task"]["distribution"]);
    step.energy_joules = from["statistics"]["energy"]["consumed"].count();
    step.submit_line = text(from["submit_line"].exists() ? from["submit_line"] : from["step"]["submit_line"]);
    step.std_in = text(from["step"]["stdin"]);
    step.std_out = text(from["step"]["stdout"]);
    step.std_err = text(from["step"]["stderr"]);

    step.tres_alloc = tres(from["tres"]["allocated"]);
    const Value in = from["tres"]["requested"];
    const Value out = from["tres"]["consumed"];
    step.in_average = tres(in["average"]);
    step.in_total = tres(in["total"]);
    step.out_average = tres(out["average"]);
    step.out_total = tres(out["total"]);
    std::tie(step.in_max, step.in_max_node, step.in_max_task) = extreme(in["max"]);
    std::tie(step.in_min, step.in_min_node, step.in_min_task) = extreme(in["min"]);
    std::tie(step.out_max, step.out_max_node, step.out_max_task) = extreme(out["max"]);
    std::tie(step.out_min, step.out_min_node, step.out_min_task) = extreme(out["min"]);
    return step;
  }

private:
  void set_ids(const Value& from, model::Job& job) {
    job.id = job.base_id = checked(from, "job_id");
    if (!job.id || !from["time"].is_object()) {
      throw Error("the job has no \"job_id\" or no \"time\", as those of sacct --json have");
    }
    if (const Value array = from["array"]; array["job_id"].small() > 0) {
      job.base_id = array["job_id"].small();
      job.array_task = array["task_id"].small();
      const std::string_view tasks = array["task"].text().value_or("");
      if (!job.array_task && !tasks.empty()) {
        job.pending_tasks = m_arena.keep(slurmdbd::tasks_of_mask(tasks).value_or(std::string(tasks)));
        job.pending_task_count = slurm::count_tasks(*job.pending_tasks);
      }
      if (const Int most = array["limits"]["max"]["running"]["tasks"].small(); most > 0) {
        job.most_running_tasks = most;
      }
    } else if (from["het"]["job_id"].small() > 0) {
      job.base_id = from["het"]["job_id"].small();
      job.het_offset = from["het"]["job_offset"].small();
    }
    job.db_index = slurm::parse_sluid(from["sluid"].text().value_or(""));
    job.original_sluid = slurm::parse_sluid(from["original_sluid"].text().value_or(""));
  }

  // A name is blank where sacct could not look it up.
  Text name(const Value& value) { return value.text() == "" ? std::nullopt : text(value); }

  void set_owner(const Value& from, model::Job& job) {
    job.user = name(from["user"]).or_else([&] { return name(from["association"]["user"]); });
    job.group = name(from["group"]);
    job.account = name(from["account"]).or_else([&] { return name(from["association"]["account"]); });
    job.association_id = from["association"]["id"].small();
    job.partition = text(from["partition"]);
    job.qos = name(from["qos"]);
    job.qos_requested = text(from["qosreq"]);
    job.reservation_id = from["reservation"]["id"].small();
    job.reservation = job.reservation_id == 0 ? "" : name(from["reservation"]["name"]);
    job.reservation_requested = text(from["reservation"]["requested"]);
    if (const Text wckey = from["wckey"]["wckey"].text()) {
      const bool is_default = std::ranges::contains(from["wckey"]["flags"].items(), "ASSIGNED_DEFAULT", &Value::text);
      job.wckey = m_arena.keep(fmt::format("{}{}", is_default && !wckey->starts_with('*') ? "*" : "", *wckey));
    }
  }

  void set_texts(const Value& from, model::Job& job) {
    static constexpr auto k_texts = std::to_array<std::pair<std::string_view, Text model::Job::*>>({
        {"name", &model::Job::name},
        {"constraints", &model::Job::constraints},
        {"licenses", &model::Job::licenses},
        {"extra", &model::Job::extra},
        {"working_directory", &model::Job::work_dir},
        {"submit_line", &model::Job::submit_line},
        {"stdin", &model::Job::std_in},
        {"stdout", &model::Job::std_out},
        {"stderr", &model::Job::std_err},
        {"container", &model::Job::container},
        {"failed_node", &model::Job::failed_node},
        {"block", &model::Job::block_id},
        {"exclusive", &model::Job::exclusive},
        {"oversubscribe", &model::Job::oversubscribe},
    });
    for (const auto& [key, member] : k_texts) {
      job.*member = text(from[key]);
    }
    job.comment = text(from["comment"]["job"]);
    job.admin_comment = text(from["comment"]["administrator"]);
    job.system_comment = text(from["comment"]["system"]);
    job.mcs_label = text(from["mcs"]["label"]);
  }

  template <typename Record>
  static void set_times(const Value& time, Record& record) {
    record.start = moment(time, "start");
    record.end = moment(time, "end");
    record.elapsed = length_of(time, "elapsed");
    record.suspended = length_of(time, "suspended");
    record.time_limit_minutes = time_limit(time["limit"]);
    record.user_cpu_us = microseconds(time["user"]);
    record.system_cpu_us = microseconds(time["system"]);
    record.total_cpu_us = microseconds(time["total"]);
  }

  // With each entry's count, node or task. Entries without a count are unset.
  Text tres(const Value& list, std::string_view key = "count") {
    std::vector<std::string> entries;
    for (const Value& entry : list.items()) {
      const std::string_view type = entry["type"].text().value_or("");
      const std::string_view detail = entry["name"].text().value_or("");
      checked(entry, "count");
      const Value value = entry[key];
      if (type.empty() || !entry["count"].count() ||
          (!value.count() && (key != "node" || value.text().value_or("").empty()))) {
        continue;
      }
      std::string name = detail.empty() ? std::string(type) : fmt::format("{}/{}", type, detail);
      if (name.find_first_of(",=") != std::string::npos) {
        throw Error("{} is not the name of a TRES", in_quotes(name));
      }
      entries.push_back(
          std::move(name.append("=").append(value.count() ? std::to_string(*value.count()) : *value.text())));
    }
    std::ranges::sort(entries);
    return entries.empty() ? Text() : m_arena.keep(fmt::to_string(fmt::join(entries, ",")));
  }

  std::tuple<Text, Text, Text> extreme(const Value& list) {
    return {tres(list), tres(list, "node"), tres(list, "task")};
  }

  Arena& m_arena;
};

} // namespace

struct ObjectParser::State {
  Value parse(std::string_view json) {
    simdjson::dom::element root;
    auto error = parser.parse(json.data(), json.size()).get(root);
    if (error == simdjson::UTF8_ERROR) {
      error = parser.parse(repair_utf8(json)).get(root); // Slurm passes on the bytes of a name as they are.
    }
    if (error != simdjson::SUCCESS) {
      throw Error("the JSON is malformed ({})", simdjson::error_message(error));
    }
    return Value(root);
  }

  simdjson::dom::parser parser;
};

ObjectParser::ObjectParser() : m_state(std::make_unique<State>()) {}
ObjectParser::~ObjectParser() = default;

ObjectParser::ClusterJob ObjectParser::job(std::string_view json, Arena& arena) {
  const Value root = m_state->parse(json);
  JobMapper mapper(arena);
  return {.cluster = mapper.text(root["cluster"]).value_or(""),
          .job = mapper.job(root),
          .is_old_format = !root["time"]["limit"].is_object() && !root["submit_line"].exists()};
}

model::Step ObjectParser::step(std::string_view json, Arena& arena) {
  return JobMapper(arena).step(m_state->parse(json));
}

std::string ObjectParser::release(std::string_view json) {
  const Value meta = m_state->parse(json);
  const std::string_view release = meta[meta["Slurm"].exists() ? "Slurm" : "slurm"]["release"].text().value_or("");
  return std::string(release.substr(0, release.find_first_not_of("0123456789.")));
}

std::vector<std::string> ObjectParser::errors(std::string_view json) {
  std::vector<std::string> descriptions;
  for (const Value& error : m_state->parse(json).items()) {
    const std::string_view description = error["description"].text().value_or("");
    descriptions.emplace_back(description.empty() ? error["error"].text().value_or("unknown") : description);
  }
  return descriptions;
}

} // namespace tresor::sources::sacct_json
