// What a job asks for through the options of sbatch, srun and salloc, as of Slurm 17.02 to 26.05.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tresor::slurm {

struct GpuCount {
  std::string type; // Empty for any.
  int64_t count = 0;

  bool operator==(const GpuCount&) const = default;
};
using GpuCounts = std::vector<GpuCount>;

int64_t total_of(const GpuCounts& gpus);

// The GPUs in a list of generic resources, as --gres, ReqGRES, TresPerNode or --tres-per-task spell it: gpu, gpu:2,
// gpu:a100:2, gres:gpu:2, gres/gpu:a100=2, gpu:a100:2(IDX:0-1) or 7696487:2. Gives nothing for a malformed GPU entry.
std::optional<GpuCounts> parse_gres(std::string_view list);

// One job, or one component of a heterogeneous job. What was not given is empty.
struct Request {
  using Number = std::optional<int64_t>;

  Number min_nodes;
  Number max_nodes;
  Number tasks;
  Number tasks_per_node;
  Number tasks_per_gpu;
  Number sockets_per_node;
  Number cpus_per_task;
  Number cpus_per_gpu;
  Number min_cpus_per_node;

  // At most one of the three. 0 is all of each node.
  Number mem_per_node_mib;
  Number mem_per_cpu_mib;
  Number mem_per_gpu_mib;

  std::optional<GpuCounts> gres; // For each node.
  std::optional<GpuCounts> gpus;
  std::optional<GpuCounts> gpus_per_node;
  std::optional<GpuCounts> gpus_per_socket;
  std::optional<GpuCounts> gpus_per_task;

  Number time_limit_minutes; // -1 is none.
  Number array_tasks;        // How many tasks --array makes.
  std::optional<std::string> partition;
  std::optional<std::string> account;
  std::optional<std::string> qos;
  std::optional<std::string> constraint;
  std::optional<std::string> node_list;
  bool exclusive = false; // Whole nodes, which --exclusive=user and --exclusive=mcs do not give.
  bool overcommit = false;

  // The options that are unknown or whose value is malformed, as they were written.
  std::vector<std::string> unreadable;

  bool names_gpus() const;
  bool names_memory() const { return mem_per_node_mib || mem_per_cpu_mib || mem_per_gpu_mib; }

  // The totals asked for on so many nodes, with sbatch's defaults of one task a node and one CPU a task. Whole nodes
  // and a site's defaults are left to the caller.
  int64_t task_count(int64_t nodes) const;
  int64_t cpu_count(int64_t nodes) const;
  GpuCounts gpu_counts(int64_t nodes) const;

  // Nothing if it names no memory or asks for all.
  Number mem_mib(int64_t nodes, int64_t cpus, int64_t gpu_count) const;
};

struct Submission {
  std::vector<Request> components; // At least one.

  // What sbatch was given to run. Empty for --wrap, srun and salloc, and for a script on the standard input.
  std::string script;

  // True if #SBATCH lines may have added to the options.
  bool reads_script = false;

  // Slurm stores a submit line without its quoting, so some words may be either options or a part of --wrap or of a
  // comment. They are left out of the components and gathered here.
  Request doubtful;
};

// The resource options in the #SBATCH lines before a script's first command, as "--nodes=2 --gres=gpu:1", with " : "
// between components. Job names, paths, comments, --export and malformed values are left out: they can hold secrets.
// A malformed value leaves its option as "--gres=?".
std::string script_options(std::string_view script);

// Options in the form that script_options() gives.
std::vector<Request> parse_options(std::string_view options);

// The arguments of sbatch, which override the options of its script.
Submission parse_sbatch_arguments(std::span<const std::string> arguments, std::string_view options_of_script = {});

// A SubmitLine. Gives nothing unless its program is sbatch, srun or salloc. The job's name, if known, tells where a
// name with spaces ends.
std::optional<Submission> parse_submit_line(std::string_view line, std::string_view options_of_script = {},
                                            std::string_view job_name = {});

} // namespace tresor::slurm
