#include "compat/sacct/request.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/values.hpp"

#include <getopt.h>

#include <algorithm>
#include <array>
#include <cstdlib>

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

void jobs(Draft& draft, std::string_view value) {
  for (const std::string_view text : split(value, ',')) {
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
  const char* name;
  char letter;
  int argument;
  void (*apply)(Draft& draft, std::string_view value);
  Release since;
  std::string_view refusal; // Why it cannot be served.
};

constexpr std::string_view k_no_scripts = "tresor stores no batch scripts or environments, since they hold secrets";
constexpr std::string_view k_no_completion = "read a job completion file with 'tresor import' instead";

// clang-format off
constexpr auto k_options = std::to_array<Option>({
  {"accounts", 'A', required_argument, names<&Request::accounts>},
  {"allclusters", 'L', no_argument, set<&Request::all_clusters>},
  {"allocations", 'X', no_argument, set<&Request::allocations_only>},
  {"allusers", 'a', no_argument, set<&Request::all_users>},
  {"array", 0, no_argument, set<&Request::expands_arrays>, {23, 2}},
  {"associations", 'x', required_argument, names<&Request::associations>},
  {"batch-script", 'B', no_argument, nullptr, {}, k_no_scripts},
  {"brief", 'b', no_argument, set<&Draft::is_brief>},
  {"cluster", 0, required_argument, clusters},
  {"clusters", 'M', required_argument, clusters},
  {"completion", 'c', no_argument, nullptr, {}, k_no_completion},
  {"constraints", 'C', required_argument, names<&Request::constraints>},
  {"delimiter", 0, required_argument, [](Draft& draft, std::string_view value) { draft.style.delimiter = value; }},
  {"duplicates", 'D', no_argument, set<&Request::duplicates>},
  {"endtime", 'E', required_argument, keep<&Request::end>},
  {"env-vars", 0, no_argument, nullptr, {}, k_no_scripts},
  {"expand-patterns", 0, no_argument, set<&Request::expands_patterns>, {24, 5}},
  {"federation", 0, no_argument, nullptr, {}, "tresor knows no federations; name the clusters with -M"},
  {"fields", 0, required_argument, format},
  {"file", 'f', required_argument, nullptr, {}, k_no_completion},
  {"flags", 'F', required_argument, [](Draft& draft, std::string_view value) { draft.flags.clear(); add_names(draft.flags, value); }},
  {"format", 'o', required_argument, format},
  {"gid", 'g', required_argument, names<&Request::groups>},
  {"group", 0, required_argument, names<&Request::groups>},
  {"help", 'h', no_argument, set<&Request::task, Request::Task::help>},
  {"help-fields", 0, no_argument, set<&Request::task, Request::Task::help_format>},
  {"helpformat", 'e', no_argument, set<&Request::task, Request::Task::help_format>},
  {"helpreason", 0, no_argument, set<&Request::task, Request::Task::help_reason>, {24, 5}},
  {"helpstate", 0, no_argument, set<&Request::task, Request::Task::help_state>, {24, 5}},
  {"jobs", 'j', required_argument, jobs},
  {"json", 0, optional_argument, keep<&Request::json>, {21, 8}},
  {"local", 0, no_argument, no_effect},
  {"long", 'l', no_argument, set<&Draft::is_long>},
  {"name", 0, required_argument, names<&Request::names>},
  {"ncpus", 'I', required_argument, range<&Request::cpu_count>},
  {"nnodes", 'i', required_argument, range<&Request::node_count>},
  {"noconvert", 0, no_argument, [](Draft& draft, std::string_view) { draft.units.converts = false; }},
  {"nodelist", 'N', required_argument, keep<&Request::nodes>},
  {"noheader", 'n', no_argument, [](Draft& draft, std::string_view) { draft.style.has_header = false; }},
  {"parsable", 'p', no_argument, layout<RowStyle::Layout::parsable>},
  {"parsable2", 'P', no_argument, layout<RowStyle::Layout::parsable2>},
  {"partition", 'r', required_argument, names<&Request::partitions>},
  {"qos", 'q', required_argument, names<&Request::qos>},
  {"reason", 'R', required_argument, names<&Request::reasons>},
  {"starttime", 'S', required_argument, keep<&Request::start>},
  {"state", 's', required_argument, states},
  {"timelimit-max", 'K', required_argument, time_limit_option<&Draft::most_minutes>},
  {"timelimit-min", 'k', required_argument, time_limit_option<&Draft::least_minutes>},
  {"truncate", 'T', no_argument, set<&Request::truncates>},
  {"uid", 'u', required_argument, users},
  {"units", 0, required_argument, units},
  {"usage", 0, no_argument, set<&Request::task, Request::Task::usage>},
  {"use-local-uid", 0, no_argument, set<&Request::uses_local_uid>},
  {"user", 0, required_argument, users},
  {"verbose", 'v', no_argument, set<&Request::is_verbose>},
  {"version", 'V', no_argument, set<&Request::task, Request::Task::version>},
  {"wckeys", 'W', required_argument, names<&Request::wckeys>},
  {"whole-hetjob", 0, optional_argument, whole_hetjob},
  {"yaml", 0, optional_argument, nullptr, {}, "use --json, which every YAML reader accepts"},
});
// clang-format on

// What getopt_long returns for an option. Spellings of one option share it, so their common prefix is not ambiguous.
int code_of(const Option& wanted) {
  constexpr int k_first_code = 256;
  const auto is_same = [&](const Option& other) {
    return &other == &wanted ||
           (other.apply != nullptr && other.apply == wanted.apply && other.argument == wanted.argument);
  };
  return k_first_code + static_cast<int>(std::ranges::find_if(k_options, is_same) - k_options.begin());
}

// getopt_long is what gives sacct its abbreviations and its grouping of letters.
void read_options(std::span<const std::string> arguments, Draft& draft) {
  std::string letters = ":";
  std::vector<option> long_options;
  for (const Option& known : k_options) {
    long_options.push_back({known.name, known.argument, nullptr, code_of(known)});
    if (known.letter != 0) {
      letters.append(1, known.letter).append(known.argument == required_argument ? ":" : "");
    }
  }
  long_options.push_back({});

  std::vector<std::string> copies{"sacct"};
  copies.insert(copies.end(), arguments.begin(), arguments.end());
  std::vector<char*> words;
  words.reserve(copies.size());
  for (std::string& word : copies) {
    words.push_back(word.data());
  }
  const auto count = static_cast<int>(words.size());
  const auto word_at = [&](int place) { return in_quotes(words[static_cast<size_t>(place)]); };

  optind = 0;
  for (int code = 0; (code = getopt_long(count, words.data(), letters.c_str(), long_options.data(), nullptr)) != -1;) {
    const auto* found = std::ranges::find_if(
        k_options, [&](const Option& known) { return known.letter == code || code_of(known) == code; });
    if (code == ':') {
      throw CallError("option {} requires an argument", word_at(optind - 1));
    }
    if (found == k_options.end()) {
      const bool is_letter = optopt > 0 && optopt < 128;
      throw CallError("unrecognized or ambiguous option {}; see sacct --help",
                      is_letter ? in_quotes(std::string{'-', static_cast<char>(optopt)}) : word_at(optind - 1));
    }
    if (found->apply == nullptr) {
      throw CallError("--{} is not supported: {}", found->name, found->refusal);
    }
    found->apply(draft, optarg != nullptr ? optarg : "");
    if (found->since != Release{}) {
      draft.newer_options.emplace_back(found->name, found->since);
    }
  }
  if (optind < count) {
    throw CallError("Unknown arguments: {}", word_at(optind));
  }
}

void settle_format(Draft& draft) {
  if (draft.is_long && !draft.format.empty()) {
    throw CallError("Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.");
  }
  draft.format.append(draft.is_brief ? k_brief_format : "").append(draft.is_long ? k_long_format : "");
  if (draft.format.empty()) {
    const char* variable = std::getenv("SACCT_FORMAT");
    draft.format = variable != nullptr && *variable != '\0' ? variable : k_default_format;
  }
}

} // namespace

Request parse_request(std::span<const std::string> arguments) {
  Draft draft;
  read_options(arguments, draft);
  settle_format(draft);
  if (draft.least_minutes) {
    draft.time_limit_minutes = {*draft.least_minutes, draft.most_minutes.value_or(*draft.least_minutes)};
  }
  // Slurm looks for no steps if only waiting is asked about, even of jobs that have run since.
  const auto is_pending = [](const slurm::State* state) { return state->name == "PENDING"; };
  draft.allocations_only |= !draft.states.empty() && std::ranges::all_of(draft.states, is_pending);
  if (draft.all_users) {
    draft.users.clear();
  }
  const char* length = std::getenv("SLURM_BITSTR_LEN");
  draft.longest_task_list = parse_unsigned(length != nullptr ? length : "").value_or(k_usual_task_list);
  return draft;
}

} // namespace tresor::compat::sacct
