#include "slurm/request_options.hpp"

#include "base/text.hpp"
#include "slurm/values.hpp"

#include <algorithm>
#include <array>

namespace tresor::slurm {
namespace {

using Number = Request::Number;

// Slurm keeps counts in 32 bits, and the products of two then fit in 64.
constexpr int64_t k_largest_count = (int64_t{1} << 31) - 1;

// Far more kinds of GPU than any job has.
constexpr size_t k_most_types = 64;

// Up to Slurm 20.02, a resource could be named by the number that its bytes make.
constexpr std::string_view k_gpu_as_number = "7696487";

Number parse_plain(std::string_view text) {
  const Number number = parse_int(text);
  return number && *number >= 0 && *number <= k_largest_count ? number : std::nullopt;
}

// 4, or 4k for 4096.
Number parse_count(std::string_view text) {
  const bool is_scaled = text.ends_with('k') || text.ends_with('K');
  const Number number = parse_plain(text.substr(0, text.size() - (is_scaled ? 1 : 0)));
  if (!number || !is_scaled) {
    return number;
  }
  return *number <= k_largest_count / 1024 ? Number(*number * 1024) : std::nullopt;
}

Number parse_memory(std::string_view text) {
  const Number mib = parse_mib(text);
  return mib && *mib <= k_largest_count ? mib : std::nullopt;
}

// To sbatch, a limit of 0 is none.
Number parse_minutes(std::string_view text) {
  const Number minutes = parse_time_limit(text);
  return minutes == 0 ? -1 : minutes;
}

// The number of tasks in 0-15:4,20%2.
Number parse_array(std::string_view text) {
  const Number tasks = count_tasks(split_once(text, '%').first);
  return tasks > 0 ? tasks : std::nullopt;
}

// Slurm lets a later entry replace an earlier one of the same type.
void add_gpus(GpuCounts& gpus, GpuCount entry) {
  std::erase_if(gpus, [&](const GpuCount& earlier) { return earlier.type == entry.type; });
  gpus.push_back(std::move(entry));
}

// 2, a100:2, a100 or nothing at all, which is one.
std::optional<GpuCount> parse_gpu_count(std::string_view text) {
  const size_t last = text.find_last_of(":=");
  const bool is_alone = last == std::string_view::npos;
  if (const Number count = parse_count(is_alone ? text : text.substr(last + 1))) {
    text = is_alone ? "" : text.substr(0, last);
    return text.contains(':') ? std::nullopt : std::optional(GpuCount{lower(text), *count});
  }
  return is_alone && !text.starts_with('-') ? std::optional(GpuCount{lower(text), 1}) : std::nullopt;
}

// a100:2,v100:1
std::optional<GpuCounts> parse_gpus(std::string_view list) {
  GpuCounts gpus;
  for (const std::string_view entry : split(list, ',')) {
    std::optional<GpuCount> count = parse_gpu_count(entry);
    if (!count || entry.empty() || gpus.size() == k_most_types) {
      return std::nullopt;
    }
    add_gpus(gpus, std::move(*count));
  }
  return gpus.empty() ? std::nullopt : std::optional(std::move(gpus));
}

template <auto Member, auto Parse>
bool set(Request& request, std::string_view value) {
  request.*Member = Parse(value);
  return (request.*Member).has_value();
}

std::optional<std::string> parse_name(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional<std::string>(text);
}

// The later of the three ways to ask for memory replaces the earlier.
template <auto Member>
bool set_memory(Request& request, std::string_view value) {
  request.mem_per_node_mib = request.mem_per_cpu_mib = request.mem_per_gpu_mib = std::nullopt;
  return set<Member, parse_memory>(request, value);
}

// 2, 2-4, or sizes such as 1,2,4 and 2-8:2.
bool set_nodes(Request& request, std::string_view value) {
  value = split_once(value, ':').first;
  request.min_nodes = parse_count(value.substr(0, value.find_first_of("-,")));
  request.max_nodes = parse_count(value.substr(value.find_last_of("-,") + 1));
  return request.min_nodes && request.max_nodes;
}

bool set_tres_per_task(Request& request, std::string_view value) {
  for (const std::string_view entry : split(value, ',')) {
    if (entry.starts_with("cpu=") || entry.starts_with("cpu:")) {
      request.cpus_per_task = parse_count(entry.substr(4));
    }
  }
  const std::optional<GpuCounts> gpus = parse_gres(value);
  if (gpus && !gpus->empty()) {
    request.gpus_per_task = gpus;
  }
  return gpus.has_value();
}

bool set_exclusive(Request& request, std::string_view value) {
  request.exclusive = value.empty() || value == "topo";
  return request.exclusive || value == "user" || value == "mcs";
}

bool set_oversubscribe(Request& request, std::string_view /*value*/) {
  request.exclusive = false;
  return true;
}

bool set_overcommit(Request& request, std::string_view /*value*/) {
  request.overcommit = true;
  return true;
}

using enum OptionValue;

constexpr auto k_resource_options = std::to_array<Option>({
    {"account", 'A', word, set<&Request::account, parse_name>},
    {"array", 'a', word, set<&Request::array_tasks, parse_array>},
    {"constraint", 'C', word, set<&Request::constraint, parse_name>},
    {"cpus-per-gpu", 0, word, set<&Request::cpus_per_gpu, parse_count>},
    {"cpus-per-task", 'c', word, set<&Request::cpus_per_task, parse_count>},
    {"exclusive", 0, optional, set_exclusive},
    {"gpus", 'G', word, set<&Request::gpus, parse_gpus>},
    {"gpus-per-node", 0, word, set<&Request::gpus_per_node, parse_gpus>},
    {"gpus-per-socket", 0, word, set<&Request::gpus_per_socket, parse_gpus>},
    {"gpus-per-task", 0, word, set<&Request::gpus_per_task, parse_gpus>},
    {"gres", 0, word, set<&Request::gres, parse_gres>},
    {"mem", 0, word, set_memory<&Request::mem_per_node_mib>},
    {"mem-per-cpu", 0, word, set_memory<&Request::mem_per_cpu_mib>},
    {"mem-per-gpu", 0, word, set_memory<&Request::mem_per_gpu_mib>},
    {"mincpus", 0, word, set<&Request::min_cpus_per_node, parse_count>},
    {"nodelist", 'w', word, set<&Request::node_list, parse_name>},
    {"nodes", 'N', word, set_nodes},
    {"ntasks", 'n', word, set<&Request::tasks, parse_count>},
    {"ntasks-per-gpu", 0, word, set<&Request::tasks_per_gpu, parse_count>},
    {"ntasks-per-node", 0, word, set<&Request::tasks_per_node, parse_count>},
    {"overcommit", 'O', none, set_overcommit},
    {"oversubscribe", 's', none, set_oversubscribe},
    {"partition", 'p', word, set<&Request::partition, parse_name>},
    {"qos", 'q', word, set<&Request::qos, parse_name>},
    {"sockets-per-node", 0, word, set<&Request::sockets_per_node, parse_count>},
    {"tasks-per-node", 0, word, set<&Request::tasks_per_node, parse_count>},
    {"time", 't', word, set<&Request::time_limit_minutes, parse_minutes>},
    {"tres-per-task", 0, word, set_tres_per_task},
});

// The rest matter only for where they end. A letter stands before its name, as in J/job-name.
void add_options(std::vector<Option>& options, OptionValue value, std::string_view names) {
  for (const std::string_view name : words(names)) {
    const bool has_letter = name[1] == '/';
    options.push_back({name.substr(has_letter ? 2 : 0), has_letter ? name[0] : '\0', value});
  }
}

std::vector<Option> options_of(Program program) {
  std::vector<Option> options(k_resource_options.begin(), k_resource_options.end());
  add_options(options, text, "bb bbf D/chdir comment container e/error export extra i/input J/job-name o/output");
  add_options(options, word,
              "acctg-freq b/begin cluster-constraint M/clusters container-id S/core-spec cores-per-socket cpu-freq "
              "deadline delay-boot d/dependency m/distribution x/exclude B/extra-node-info gid gpu-bind gpu-freq "
              "gres-flags hint L/licenses mail-type mail-user mcs-label mem-bind network F/nodefile ntasks-per-core "
              "ntasks-per-socket open-mode power prefer priority profile reservation segment signal switches "
              "thread-spec threads-per-core time-min tmp tres-bind uid wait-all-nodes wckey");
  add_options(options, optional, "get-user-env nice k/no-kill oom-kill-step propagate resv-ports x11");
  add_options(options, none,
              "consolidate-segments contiguous h/help H/hold Q/quiet reboot spread-job spread-segments stepmgr "
              "test-only usage use-min-nodes v/verbose V/version");
  if (program == Program::sbatch) {
    add_options(options, text, "export-file workdir wrap");
    add_options(options, word, "batch kill-on-invalid-dep");
    add_options(options, optional, "requeue");
    add_options(options, none, "ignore-pbs no-requeue parsable W/wait");
  } else if (program == Program::srun) {
    add_options(options, word,
                "accel-bind bcast-exclude cpu-bind cpu_bind epilog het-group jobid mpi msg-timeout prolog r/relative "
                "slurmd-debug task-epilog task-prolog T/threads W/wait");
    add_options(options, optional, "bcast compress I/immediate K/kill-on-bad-exit pty send-libs");
    add_options(options, none,
                "X/disable-status exact l/label multi-prog Z/no-allocate overlap E/preserve-env quit-on-interrupt "
                "u/unbuffered wait-for-children");
  } else {
    add_options(options, optional, "I/immediate K/kill-command");
    add_options(options, none, "bell no-bell no-shell");
  }
  return options;
}

const std::vector<Option>& known_options(Program program) {
  static const std::array all{options_of(Program::sbatch), options_of(Program::srun), options_of(Program::salloc)};
  return all.at(static_cast<size_t>(program));
}

} // namespace

const Option* find_option(std::string_view name, Program program) {
  const Option* found = nullptr;
  int matches = 0;
  for (const Option& option : known_options(program)) {
    if (option.name == name) {
      return &option;
    }
    if (option.name.starts_with(name)) {
      found = &option;
      ++matches;
    }
  }
  return matches == 1 ? found : nullptr;
}

const Option* find_option(char letter, Program program) {
  const std::vector<Option>& options = known_options(program);
  const auto found = std::ranges::find(options, letter, &Option::letter);
  return letter != '\0' && found != options.end() ? &*found : nullptr;
}

std::optional<GpuCounts> parse_gres(std::string_view list) {
  GpuCounts gpus;
  while (!list.empty()) {
    std::string_view entry = list.substr(0, list.find_first_of(",("));
    list.remove_prefix(entry.size());
    if (list.starts_with('(')) {
      take_until(list, ')');
    }
    take_until(list, ',');
    if (entry.starts_with("gres:") || entry.starts_with("gres/")) {
      entry.remove_prefix(5);
    }
    const std::string_view name = entry.substr(0, entry.find_first_of(":="));
    if (name != "gpu" && name != k_gpu_as_number) {
      continue;
    }
    std::optional<GpuCount> count = parse_gpu_count(entry.substr(std::min(name.size() + 1, entry.size())));
    if (!count || gpus.size() == k_most_types) {
      return std::nullopt;
    }
    add_gpus(gpus, std::move(*count));
  }
  return gpus;
}

} // namespace tresor::slurm
