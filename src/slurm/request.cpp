#include "slurm/request.hpp"

#include "base/text.hpp"
#include "slurm/option_words.hpp"

#include <algorithm>

namespace tresor::slurm {
namespace {

constexpr std::string_view k_malformed = "?";
constexpr size_t k_most_components = 128; // As in Slurm.

void apply(const ParsedOption& given, Request& request) {
  if (given.option == nullptr) {
    request.unreadable.emplace_back(given.written);
  } else if (given.option->apply && (given.value == k_malformed || !given.option->apply(request, given.value))) {
    request.unreadable.push_back("--" + std::string(given.option->name) + "=" + std::string(given.value));
  }
}

// Applies options until a word that is not an option, or until the end of --wrap's first word if `quoting_is_lost`.
// Without a ":" among them, they apply to every component of the script. Returns the last option read.
ParsedOption read_options(Words& rest, Program program, bool quoting_is_lost, std::vector<Request>& components) {
  ParsedOption last;
  std::vector<std::vector<ParsedOption>> groups(1);
  while (!rest.empty() && !(quoting_is_lost && last.is("wrap"))) {
    if (rest.front() == k_next_component && groups.size() < k_most_components) {
      take_word(rest);
      groups.emplace_back();
      last = {};
    } else if (is_option(rest.front())) {
      groups.back().append_range(take_options(rest, program));
      last = groups.back().back();
    } else {
      break;
    }
  }
  components.resize(std::max(components.size(), groups.size()));
  for (size_t at = 0; at < (groups.size() == 1 ? components.size() : groups.size()); ++at) {
    for (const ParsedOption& given : groups[groups.size() == 1 ? 0 : at]) {
      apply(given, components[at]);
    }
  }
  return last;
}

// Collects the options that appear inside other text. With `to_the_end`, only those after the last plain word.
Request collect_stray_options(Words rest, Program program, bool to_the_end) {
  Request request;
  bool in_text = false;
  while (!rest.empty()) {
    if (is_option(rest.front())) {
      for (const ParsedOption& given : take_options(rest, program)) {
        apply(given, request);
        in_text = in_text || given.takes_text() || given.option == nullptr;
      }
    } else if (take_word(rest) != k_next_component && to_the_end && !in_text) {
      request = {};
    }
  }
  return request;
}

// A component of a heterogeneous job inherits its account, QOS and time limit from the one before.
void inherit_options(std::vector<Request>& components) {
  for (size_t at = 1; at < components.size(); ++at) {
    Request& next = components[at];
    const Request& before = components[at - 1];
    next.account = next.account ? next.account : before.account;
    next.qos = next.qos ? next.qos : before.qos;
    next.time_limit_minutes = next.time_limit_minutes ? next.time_limit_minutes : before.time_limit_minutes;
  }
}

// Splits the rest of a #SBATCH line as sbatch does: quotes group, a backslash escapes, and # starts a comment.
void add_directive_words(std::string_view line, std::vector<std::string>& found) {
  std::optional<std::string> word;
  char quote = 0;
  for (size_t at = 0; at < line.size() && (quote != 0 || line[at] != '#'); ++at) {
    const char letter = line[at];
    if (quote == 0 && (letter == ' ' || letter == '\t')) {
      if (word) {
        found.push_back(*std::exchange(word, std::nullopt));
      }
      continue;
    }
    std::string& text = word ? *word : word.emplace();
    if (letter == '\\' && at + 1 < line.size()) {
      text += line[++at];
    } else if (letter == quote || (quote == 0 && (letter == '"' || letter == '\''))) {
      quote = quote == 0 ? letter : '\0';
    } else {
      text += letter;
    }
  }
  if (word) {
    found.push_back(*word);
  }
}

std::vector<std::string> directive_words(std::string_view script) {
  constexpr std::string_view k_directive = "#SBATCH";
  script = without_byte_order_mark(script);
  std::vector<std::string> found;
  while (!script.empty()) {
    const std::string_view line = take_until(script, '\n');
    if (line.starts_with(k_directive)) {
      add_directive_words(trim(line.substr(k_directive.size())), found);
    } else if (!trim(line).empty() && !trim(line).starts_with('#')) {
      break;
    }
  }
  return found;
}

// The product, capped far above any real request so that sums cannot overflow.
int64_t scaled(int64_t left, int64_t right) {
  constexpr int64_t k_cap = int64_t{1} << 48;
  int64_t product = 0;
  return __builtin_mul_overflow(left, right, &product) ? k_cap : std::min(product, k_cap);
}

GpuCounts scaled(GpuCounts gpus, int64_t factor) {
  for (GpuCount& entry : gpus) {
    entry.count = scaled(entry.count, factor);
  }
  return gpus;
}

// The GPUs asked for without regard to tasks.
GpuCounts gpus_without_tasks(const Request& request, int64_t nodes) {
  if (request.gpus) {
    return *request.gpus;
  }
  if (request.gres && !request.gres->empty()) {
    return scaled(*request.gres, nodes);
  }
  if (request.gpus_per_node) {
    return scaled(*request.gpus_per_node, nodes);
  }
  return scaled(request.gpus_per_socket.value_or(GpuCounts()), scaled(request.sockets_per_node.value_or(1), nodes));
}

} // namespace

int64_t total_of(const GpuCounts& gpus) {
  int64_t total = 0;
  for (const GpuCount& entry : gpus) {
    total = scaled(total + entry.count, 1);
  }
  return total;
}

bool Request::names_gpus() const {
  return (gres && !gres->empty()) || gpus || gpus_per_node || gpus_per_socket || gpus_per_task || tasks_per_gpu;
}

int64_t Request::task_count(int64_t nodes) const {
  if (tasks || tasks_per_node) {
    return tasks ? *tasks : scaled(*tasks_per_node, nodes);
  }
  const int64_t gpu_count = total_of(gpus_without_tasks(*this, nodes));
  if (gpu_count > 0 && tasks_per_gpu) {
    return scaled(gpu_count, *tasks_per_gpu);
  }
  return gpu_count > 0 && gpus_per_task ? gpu_count / std::max<int64_t>(total_of(*gpus_per_task), 1) : nodes;
}

int64_t Request::cpu_count(int64_t nodes) const {
  const int64_t for_tasks = scaled(overcommit ? nodes : task_count(nodes), cpus_per_task.value_or(1));
  const int64_t for_gpus = scaled(cpus_per_gpu.value_or(0), total_of(gpu_counts(nodes)));
  return std::max({for_tasks, for_gpus, scaled(nodes, min_cpus_per_node.value_or(1))});
}

GpuCounts Request::gpu_counts(int64_t nodes) const {
  GpuCounts placed = gpus_without_tasks(*this, nodes);
  if (!placed.empty()) {
    return placed;
  }
  if (gpus_per_task) {
    return scaled(*gpus_per_task, task_count(nodes));
  }
  if (tasks_per_gpu.value_or(0) > 0) {
    return {{"", (task_count(nodes) + *tasks_per_gpu - 1) / *tasks_per_gpu}};
  }
  return {};
}

Request::Number Request::mem_mib(int64_t nodes, int64_t cpus, int64_t gpu_count) const {
  const int64_t total = scaled(mem_per_node_mib.value_or(0), nodes) + scaled(mem_per_cpu_mib.value_or(0), cpus) +
                        scaled(mem_per_gpu_mib.value_or(0), gpu_count);
  return total > 0 ? Number(total) : std::nullopt;
}

std::string script_options(std::string_view script) {
  const std::vector<std::string> found = directive_words(script);
  const std::vector<std::string_view> views(found.begin(), found.end());
  std::string options;
  for (Words rest = views; !rest.empty();) {
    if (!is_option(rest.front())) {
      const std::string word = lower(take_word(rest));
      options += word == "hetjob" || word == "packjob" ? " :" : "";
      continue;
    }
    for (const ParsedOption& given : take_options(rest, Program::sbatch)) {
      if (given.option == nullptr || given.option->apply == nullptr) {
        continue;
      }
      Request scratch;
      const bool is_valid = !given.value.contains(' ') && printable(given.value) == given.value &&
                            given.option->apply(scratch, given.value);
      options.append(" --").append(given.option->name);
      if (!is_valid || !given.value.empty() || given.option->value == OptionValue::word) {
        options.append("=").append(is_valid ? given.value : k_malformed);
      }
    }
  }
  return std::string(trim(options));
}

std::vector<Request> parse_options(std::string_view options) {
  const std::vector<std::string_view> found = words(options);
  std::vector<Request> components(1);
  Words rest = found;
  read_options(rest, Program::sbatch, false, components);
  inherit_options(components);
  return components;
}

Submission parse_sbatch_arguments(std::span<const std::string> arguments, std::string_view options_of_script) {
  const std::vector<std::string_view> views(arguments.begin(), arguments.end());
  Submission submission{parse_options(options_of_script)};
  Words rest = views;
  read_options(rest, Program::sbatch, false, submission.components);
  inherit_options(submission.components);
  submission.reads_script = std::ranges::none_of(Words(views).first(views.size() - rest.size()), [](auto word) {
    return word == "--wrap" || word.starts_with("--wrap=");
  });
  submission.script = take_word(rest);
  if (submission.script == "--") {
    submission.script = take_word(rest);
  }
  return submission;
}

std::optional<Submission> parse_submit_line(std::string_view line, std::string_view options_of_script,
                                            std::string_view job_name) {
  const std::vector<std::string_view> found = words_of_line(line, job_name);
  Words rest = found;
  const std::optional<Program> program = program_of(take_word(rest));
  if (!program) {
    return std::nullopt;
  }
  Submission submission{parse_options(options_of_script)};
  const ParsedOption last = read_options(rest, *program, true, submission.components);
  inherit_options(submission.components);
  const bool is_known_name = last.is("job-name") && !job_name.empty() && last.value == job_name;
  const bool is_unknown = last.option == nullptr && !last.written.empty();
  // sbatch takes no script beside --wrap, so its own options reach to the end of the line. Each component of srun
  // can have a command.
  if ((last.takes_text() && !is_known_name) || is_unknown || std::ranges::contains(rest, k_next_component)) {
    submission.doubtful = collect_stray_options(rest, *program, last.is("wrap"));
  }
  submission.reads_script = program == Program::sbatch && !last.is("wrap");
  if (submission.reads_script) {
    submission.script = take_word(rest);
  }
  return submission;
}

} // namespace tresor::slurm
