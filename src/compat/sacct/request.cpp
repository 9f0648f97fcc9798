#include "compat/sacct/request.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "compat/option_reader.hpp"
#include "slurm/values.hpp"

#include <algorithm>
#include <array>

namespace tresor::compat::sacct {
namespace {

constexpr std::string_view k_default_format = "JobID,JobName,Partition,Account,AllocCPUS,State,ExitCode";
constexpr std::string_view k_brief_format = "JobID,State,ExitCode,";
constexpr std::string_view k_long_format =
    "JobID,JobIDRaw,JobName,Partition,MaxVMSize,MaxVMSizeNode,MaxVMSizeTask,AveVMSize,MaxRSS,MaxRSSNode,MaxRSSTask,"
    "AveRSS,MaxPages,MaxPagesNode,MaxPagesTask,AvePages,MinCPU,MinCPUNode,MinCPUTask,AveCPU,NTasks,AllocCPUS,Elapsed,"
    "State,ExitCode,AveCPUFreq,ReqCPUFreqMin,ReqCPUFreqMax,ReqCPUFreqGov,ReqMem,ConsumedEnergy,MaxDiskRead,"
    "MaxDiskReadNode,MaxDiskReadTask,AveDiskRead,MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,AveDiskWrite,ReqTRES,"
    "AllocTRES,TRESUsageInAve,TRESUsageInMax,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,TRESUsageInMinNode,"
    "TRESUsageInMinTask,TRESUsageInTot,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,TRESUsageOutAve,"
    "TRESUsageOutTot";
constexpr size_t k_usual_task_list = 64;

// A request, and the options that settle a part of it only together.
struct Draft : Request {
  bool is_brief = false;
  bool is_long = false;
  std::optional<int64_t> least_minutes;
  std::optional<int64_t> most_minutes;
};

// Slurm drops quotes around a name, and empty names unless there is no other.
void add_names(Request::Names& names, std::string_view list) {
  const size_t before = names.size();
  for (std::string_view name : split(list, ',')) {
    if (name.size() > 1 && (name.front() == '"' || name.front() == '\'') && name.back() == name.front()) {
      name = name.substr(1, name.size() - 2);
    }
    if (!name.empty()) {
      names.emplace_back(name);
    }
  }
  if (names.size() == before) {
    names.emplace_back();
  }
}

template <Request::Names Request::* List>
void names(Draft& draft, std::string_view value) {
  add_names(draft.*List, value);
}

template <auto Member, auto Value = true>
void set(Draft& draft, std::string_view /*value*/) {
  draft.*Member = Value;
}

template <auto Member>
void keep(Draft& draft, std::string_view value) {
  draft.*Member = std::string(value);
}

template <RowStyle::Layout Layout>
void layout(Draft& draft, std::string_view /*value*/) {
  draft.style.layout = Layout;
}

// Clusters of a federation are separate here, as they are for a sacct outside one.
void no_effect(Draft& /*draft*/, std::string_view /*value*/) {}

void users(Draft& draft, std::string_view value) {
  draft.all_users = value == "-1";
  if (!draft.all_users) {
    add_names(draft.users, value);
  }
}

void clusters(Draft& draft, std::string_view value) {
  draft.all_clusters = value == "-1" || equals_ignoring_case(value, "all");
  if (!draft.all_clusters) {
    add_names(draft.clusters, lower(value));
  }
}

// SLUID or SLUID.STEP.
std::optional<slurm::JobId> parse_sluid_id(std::string_view text) {
  const size_t dot = std::min(text.find('.'), text.size());
  const Int sluid = text.starts_with('s') ? slurm::parse_sluid(text.substr(0, dot)) : std::nullopt;
  const auto with_step = slurm::parse_job_id(fmt::format("1{}", text.substr(dot)));
  return sluid && with_step ? std::optional(slurm::JobId{.base = *sluid, .step = with_step->step}) : std::nullopt;
}

void jobs(Draft& draft, std::string_view value) {
  for (const std::string_view text : split(value, ',')) {
    if (const auto by_sluid = parse_sluid_id(trim(text))) {
      draft.jobs.push_back(*by_sluid);
      draft.sluids.push_back(by_sluid->base);
      draft.newer_options.emplace_back("jobs=SLUID", Release{26, 5});
      continue;
    }
    const auto id = slurm::parse_job_id(trim(text));
    if (!text.empty() && (!id || !id->pending_tasks.empty())) {
      throw CallError("Bad job/step specified: {}", printable(text));
    }
    if (id && id->base != 0) {
      draft.jobs.push_back(*id);
    }
  }
}

void states(Draft& draft, std::string_view value) {
  Request::Names given;
  add_names(given, value);
  for (const std::string& name : given) {
    const slurm::State* state = slurm::find_state(name);
    if (state == nullptr) {
      throw CallError("unrecognized job state value {}", in_quotes(name));
    }
    draft.states.push_back(state);
  }
}

// A range that starts at 0 selects everything.
template <std::optional<Range> Request::* Member>
void range(Draft& draft, std::string_view value) {
  const auto [first, last] = split_once(value, '-');
  const auto least = slurm::parse_scaled(first);
  const auto most = value.contains('-') ? slurm::parse_scaled(last) : least;
  if (!least || !most || (*most == 0 && *least != 0)) {
    throw CallError("Invalid numeric value {} for a range; give N or MIN-MAX", in_quotes(value));
  }
  draft.*Member = *least == 0 ? std::nullopt : std::optional(Range{*least, *most});
}

template <std::optional<int64_t> Draft::* Member>
void time_limit_option(Draft& draft, std::string_view value) {
  draft.*Member = slurm::parse_time_limit(value);
  if ((draft.*Member).value_or(0) == 0) {
    throw CallError("Invalid time limit specification {}", in_quotes(value));
  }
}

void units(Draft& draft, std::string_view value) {
  const size_t place = value.empty() ? std::string_view::npos : std::string_view("KMGTP").find(upper(value).front());
  if (place == std::string_view::npos) {
    throw CallError("Invalid unit type {}. Possible options are 'KMGTP'", in_quotes(value));
  }
  draft.units.forced = static_cast<int>(place) + 1;
}

void whole_hetjob(Draft& draft, std::string_view value) {
  const std::string answer = lower(value);
  draft.whole_hetjob = answer.empty() || answer == "y" || answer == "yes";
  if (!*draft.whole_hetjob && answer != "n" && answer != "no") {
    throw CallError("Invalid --whole-hetjob value {}. Valid values: [yes|no].", in_quotes(value));
  }
}

void format(Draft& draft, std::string_view value) {
  draft.format.append(value).append(",");
}

struct Option {
  std::string_view name;
  char letter;
  OptionValue value;
  void (*apply)(Draft& draft, std::string_view value);
  Release since;
  std::string_view refusal; // Why it cannot be served.
};

constexpr std::string_view k_no_scripts = "tresor stores no batch scripts or environments, since they hold secrets";
constexpr std::string_view k_no_completion = "read a job completion file with 'tresor import' instead";

// clang-format off
constexpr auto k_options = std::to_array<Option>({
  {"accounts", 'A', OptionValue::required, names<&Request::accounts>},
  {"allclusters", 'L', OptionValue::none, set<&Request::all_clusters>},
  {"allocations", 'X', OptionValue::none, set<&Request::allocations_only>},
  {"allusers", 'a', OptionValue::none, set<&Request::all_users>},
  {"array", 0, OptionValue::none, set<&Request::expands_arrays>, {23, 2}},
  {"associations", 'x', OptionValue::required, names<&Request::associations>},
  {"batch-script", 'B', OptionValue::none, nullptr, {}, k_no_scripts},
  {"brief", 'b', OptionValue::none, set<&Draft::is_brief>},
  {"cluster", 0, OptionValue::required, clusters},
  {"clusters", 'M', OptionValue::required, clusters},
  {"completion", 'c', OptionValue::none, nullptr, {}, k_no_completion},
  {"constraints", 'C', OptionValue::required, names<&Request::constraints>},
  {"delimiter", 0, OptionValue::required, [](Draft& draft, std::string_view value) { draft.style.delimiter = value; }},
  {"duplicates", 'D', OptionValue::none, set<&Request::duplicates>},
  {"endtime", 'E', OptionValue::required, keep<&Request::end>},
  {"env-vars", 0, OptionValue::none, nullptr, {}, k_no_scripts},
  {"expand-patterns", 0, OptionValue::none, set<&Request::expands_patterns>, {24, 5}},
  {"federation", 0, OptionValue::none, nullptr, {}, "tresor knows no federations; name the clusters with -M"},
  {"fields", 0, OptionValue::required, format},
  {"file", 'f', OptionValue::required, nullptr, {}, k_no_completion},
  {"flags", 'F', OptionValue::required, [](Draft& draft, std::string_view value) { draft.flags.clear(); add_names(draft.flags, value); }},
  {"format", 'o', OptionValue::required, format},
  {"gid", 'g', OptionValue::required, names<&Request::groups>},
  {"group", 0, OptionValue::required, names<&Request::groups>},
  {"help", 'h', OptionValue::none, set<&Request::task, Request::Task::help>},
  {"help-fields", 0, OptionValue::none, set<&Request::task, Request::Task::help_format>},
  {"helpformat", 'e', OptionValue::none, set<&Request::task, Request::Task::help_format>},
  {"helpreason", 0, OptionValue::none, set<&Request::task, Request::Task::help_reason>, {24, 5}},
  {"helpstate", 0, OptionValue::none, set<&Request::task, Request::Task::help_state>, {24, 5}},
  {"jobs", 'j', OptionValue::required, jobs},
  {"json", 0, OptionValue::optional, keep<&Request::json>, {21, 8}},
  {"local", 0, OptionValue::none, no_effect},
  {"long", 'l', OptionValue::none, set<&Draft::is_long>},
  {"name", 0, OptionValue::required, names<&Request::names>},
  {"ncpus", 'I', OptionValue::required, range<&Request::cpu_count>},
  {"nnodes", 'i', OptionValue::required, range<&Request::node_count>},
  {"noconvert", 0, OptionValue::none, [](Draft& draft, std::string_view) { draft.units.converts = false; }},
  {"nodelist", 'N', OptionValue::required, keep<&Request::nodes>},
  {"noheader", 'n', OptionValue::none, [](Draft& draft, std::string_view) { draft.style.has_header = false; }},
  {"parsable", 'p', OptionValue::none, layout<RowStyle::Layout::parsable>},
  {"parsable2", 'P', OptionValue::none, layout<RowStyle::Layout::parsable2>},
  {"partition", 'r', OptionValue::required, names<&Request::partitions>},
  {"qos", 'q', OptionValue::required, names<&Request::qos>},
  {"reason", 'R', OptionValue::required, names<&Request::reasons>},
  {"starttime", 'S', OptionValue::required, keep<&Request::start>},
  {"state", 's', OptionValue::required, states},
  {"timelimit-max", 'K', OptionValue::required, time_limit_option<&Draft::most_minutes>},
  {"timelimit-min", 'k', OptionValue::required, time_limit_option<&Draft::least_minutes>},
  {"truncate", 'T', OptionValue::none, set<&Request::truncates>},
  {"uid", 'u', OptionValue::required, users},
  {"units", 0, OptionValue::required, units},
  {"usage", 0, OptionValue::none, set<&Request::task, Request::Task::usage>},
  {"use-local-uid", 0, OptionValue::none, set<&Request::uses_local_uid>},
  {"user", 0, OptionValue::required, users},
  {"verbose", 'v', OptionValue::none, set<&Request::is_verbose>},
  {"version", 'V', OptionValue::none, set<&Request::task, Request::Task::version>},
  {"wckeys", 'W', OptionValue::required, names<&Request::wckeys>},
  {"whole-hetjob", 0, OptionValue::optional, whole_hetjob},
  {"yaml", 0, OptionValue::optional, nullptr, {}, "use --json, which every YAML reader accepts"},
});
// clang-format on

std::vector<OptionSyntax> option_syntax() {
  std::vector<OptionSyntax> syntax;
  for (const Option& option : k_options) {
    const auto does_the_same = [&](const Option& other) {
      return &other == &option ||
             (other.apply != nullptr && other.apply == option.apply && other.value == option.value);
    };
    const auto first_spelling = static_cast<size_t>(std::ranges::find_if(k_options, does_the_same) - k_options.begin());
    syntax.push_back({.name = option.name, .letter = option.letter, .value = option.value, .alias_of = first_spelling});
  }
  return syntax;
}

void read_options(std::span<const std::string> arguments, const Environment& environment, Draft& draft) try {
  OptionReader reader(option_syntax(), arguments, environment);
  while (const std::optional<GivenOption> given = reader.next()) {
    const Option& option = k_options.at(given->index);
    if (option.apply == nullptr) {
      throw CallError("--{} is not supported: {}", option.name, option.refusal);
    }
    option.apply(draft, given->value);
    if (option.since != Release{}) {
      draft.newer_options.emplace_back(option.name, option.since);
    }
  }
  if (!reader.operands().empty()) {
    throw CallError("Unknown arguments: {}", in_quotes(reader.operands().front()));
  }
} catch (const BadOption& error) {
  if (error.cause() == BadOption::Cause::lacks_value) {
    throw CallError("option {} requires an argument", in_quotes(error.written()));
  }
  throw CallError("unrecognized or ambiguous option {}; see sacct --help", in_quotes(error.written()));
}

void settle_format(Draft& draft, const Environment& environment) {
  if (draft.is_long && !draft.format.empty()) {
    throw CallError("Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.");
  }
  draft.format.append(draft.is_brief ? k_brief_format : "").append(draft.is_long ? k_long_format : "");
  if (draft.format.empty()) {
    draft.format = environment.non_empty("SACCT_FORMAT").value_or(std::string(k_default_format));
  }
}

} // namespace

std::vector<int64_t> Request::numbers_of(const model::Job& job) const {
  std::vector<int64_t> numbers{job.id.value_or(0), job.base_id.value_or(0)};
  for (const int64_t sluid : sluids) {
    if (job.db_index == sluid || job.original_sluid == sluid) {
      numbers.push_back(sluid);
    }
  }
  return numbers;
}

Request parse_request(std::span<const std::string> arguments, const Environment& environment) {
  Draft draft;
  read_options(arguments, environment, draft);
  settle_format(draft, environment);
  if (draft.least_minutes) {
    draft.time_limit_minutes = {*draft.least_minutes, draft.most_minutes.value_or(*draft.least_minutes)};
  }
  // Slurm looks for no steps if only waiting is asked about, even of jobs that have run since.
  const auto is_pending = [](const slurm::State* state) { return state->name == "PENDING"; };
  draft.allocations_only |= !draft.states.empty() && std::ranges::all_of(draft.states, is_pending);
  if (draft.all_users) {
    draft.users.clear();
  }
  draft.longest_task_list =
      parse_unsigned(environment.get("SLURM_BITSTR_LEN").value_or("")).value_or(k_usual_task_list);
  return draft;
}

} // namespace tresor::compat::sacct
