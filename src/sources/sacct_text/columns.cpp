#include "sources/sacct_text/columns.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

#include <algorithm>
#include <array>

namespace tresor::sources::sacct_text {
namespace {

using enum CellType;

struct Definition {
  std::string_view name;
  CellType type;
  size_t width; // 0 if it is not known.
  Role role = Role::field;
};

struct Measurement {
  std::string_view name;
  Text model::Step::* list;
  std::string_view tres;
};

// clang-format off
constexpr auto k_definitions = std::to_array<Definition>({
  {"Account", word, 10}, {"AdminComment", text, 15}, {"AllocCPUS", count, 10}, {"AllocGRES", list, 12},
  {"AllocNodes", count, 10}, {"AllocTRES", tres, 10, Role::alloc_tres}, {"AssocID", number, 7},
  {"AveCPU", cpu_time, 10}, {"AveCPUFreq", metric, 10}, {"AveDiskRead", size, 14}, {"AveDiskWrite", size, 14},
  {"AvePages", size, 10}, {"AveRSS", size, 10}, {"AveVMSize", size, 10}, {"BlockID", word, 16},
  {"Cluster", word, 10, Role::cluster}, {"Comment", text, 14}, {"Constraints", text, 19},
  {"ConsumedEnergy", metric, 14, Role::rounded_energy}, {"ConsumedEnergyRaw", number, 17}, {"Container", text, 19},
  {"CPUTime", duration, 10, Role::cpu_seconds}, {"CPUTimeRAW", number, 10, Role::cpu_seconds}, {"DBIndex", number, 10},
  {"DerivedExitCode", exit_code, 15}, {"Elapsed", duration, 10}, {"ElapsedRaw", number, 10},
  {"Eligible", time, 19, Role::eligible}, {"End", time, 19, Role::end}, {"Exclusive", word, 0},
  {"ExitCode", exit_code, 8}, {"Extra", text, 14}, {"FailedNode", word, 8}, {"Flags", flags, 19}, {"GID", number, 6},
  {"Group", word, 9}, {"JobID", job_id, 12, Role::job_id}, {"JobIDRaw", job_id, 12, Role::raw_job_id},
  {"JobName", text, 10}, {"Layout", word, 9}, {"Licenses", text, 10}, {"MaxDiskRead", size, 12},
  {"MaxDiskReadNode", word, 15}, {"MaxDiskReadTask", number, 15}, {"MaxDiskWrite", size, 12},
  {"MaxDiskWriteNode", word, 16}, {"MaxDiskWriteTask", number, 16}, {"MaxPages", size, 8}, {"MaxPagesNode", word, 12},
  {"MaxPagesTask", number, 14}, {"MaxRSS", size, 10}, {"MaxRSSNode", word, 10}, {"MaxRSSTask", number, 10},
  {"MaxVMSize", size, 10}, {"MaxVMSizeNode", word, 14}, {"MaxVMSizeTask", number, 14}, {"McsLabel", word, 12},
  {"MinCPU", cpu_time, 10}, {"MinCPUNode", word, 10}, {"MinCPUTask", number, 10}, {"NCPUS", count, 10},
  {"NNodes", count, 8}, {"NodeList", list, 15, Role::node_list}, {"NTasks", count, 8}, {"OriginalSLUID", sluid, 14},
  {"OverSubscribe", word, 0}, {"Partition", list, 10}, {"Planned", duration, 10, Role::wait},
  {"PlannedCPU", duration, 10}, {"PlannedCPURAW", number, 13}, {"Priority", number, 10}, {"QOS", word, 10},
  {"QOSRAW", number, 6}, {"QOSREQ", list, 10}, {"Reason", word, 22}, {"ReqCPUFreq", word, 10},
  {"ReqCPUFreqGov", word, 13}, {"ReqCPUFreqMax", word, 13}, {"ReqCPUFreqMin", word, 13}, {"ReqCPUS", count, 8},
  {"ReqGRES", list, 12}, {"ReqMem", memory, 10}, {"ReqNodes", count, 8}, {"ReqReservation", list, 0},
  {"ReqTRES", tres, 10}, {"Reservation", word, 20}, {"ReservationId", number, 8},
  {"Reserved", duration, 10, Role::wait}, {"Restarts", number, 8}, {"ResvCPU", duration, 10},
  {"ResvCPURAW", number, 10}, {"SegmentSize", number, 0}, {"SLUID", sluid, 14}, {"Start", time, 19, Role::start},
  {"State", state, 10, Role::state}, {"StdErr", text, 20}, {"StdIn", text, 20}, {"StdOut", text, 20},
  {"Submit", time, 19, Role::submit}, {"SubmitLine", text, 20}, {"Suspended", duration, 10},
  {"SystemComment", text, 15}, {"SystemCPU", cpu_time, 10}, {"Timelimit", time_limit, 10},
  {"TimelimitRaw", time_limit, 10}, {"TotalCPU", cpu_time, 10}, {"TRESUsageInAve", tres_usage, 14},
  {"TRESUsageInMax", tres_usage, 14}, {"TRESUsageInMaxNode", list, 18}, {"TRESUsageInMaxTask", list, 18},
  {"TRESUsageInMin", tres_usage, 14}, {"TRESUsageInMinNode", list, 18}, {"TRESUsageInMinTask", list, 18},
  {"TRESUsageInTot", tres_usage, 14}, {"TRESUsageOutAve", tres_usage, 15}, {"TRESUsageOutMax", tres_usage, 15},
  {"TRESUsageOutMaxNode", list, 19}, {"TRESUsageOutMaxTask", list, 19}, {"TRESUsageOutMin", tres_usage, 15},
  {"TRESUsageOutMinNode", list, 19}, {"TRESUsageOutMinTask", list, 19}, {"TRESUsageOutTot", tres_usage, 15},
  {"UID", number, 6}, {"User", word, 9}, {"UserCPU", cpu_time, 10}, {"WCKey", text, 10}, {"WCKeyID", number, 10},
  {"WorkDir", text, 20},
});

constexpr auto k_measurements = std::to_array<Measurement>({
  {"AveCPU", &model::Step::in_average, "cpu"},
  {"AveDiskRead", &model::Step::in_average, "fs/disk"},
  {"AveDiskWrite", &model::Step::out_average, "fs/disk"},
  {"AvePages", &model::Step::in_average, "pages"},
  {"AveRSS", &model::Step::in_average, "mem"},
  {"AveVMSize", &model::Step::in_average, "vmem"},
  {"MaxDiskRead", &model::Step::in_max, "fs/disk"},
  {"MaxDiskReadNode", &model::Step::in_max_node, "fs/disk"},
  {"MaxDiskReadTask", &model::Step::in_max_task, "fs/disk"},
  {"MaxDiskWrite", &model::Step::out_max, "fs/disk"},
  {"MaxDiskWriteNode", &model::Step::out_max_node, "fs/disk"},
  {"MaxDiskWriteTask", &model::Step::out_max_task, "fs/disk"},
  {"MaxPages", &model::Step::in_max, "pages"},
  {"MaxPagesNode", &model::Step::in_max_node, "pages"},
  {"MaxPagesTask", &model::Step::in_max_task, "pages"},
  {"MaxRSS", &model::Step::in_max, "mem"},
  {"MaxRSSNode", &model::Step::in_max_node, "mem"},
  {"MaxRSSTask", &model::Step::in_max_task, "mem"},
  {"MaxVMSize", &model::Step::in_max, "vmem"},
  {"MaxVMSizeNode", &model::Step::in_max_node, "vmem"},
  {"MaxVMSizeTask", &model::Step::in_max_task, "vmem"},
  {"MinCPU", &model::Step::in_min, "cpu"},
  {"MinCPUNode", &model::Step::in_min_node, "cpu"},
  {"MinCPUTask", &model::Step::in_min_task, "cpu"},
});
// clang-format on

constexpr std::string_view k_essential =
    "AllocCPUS AllocNodes AllocTRES Elapsed ElapsedRaw Eligible End JobID JobIDRaw NCPUS NNodes Start State Submit "
    "Suspended";

bool is_among(std::string_view name, std::string_view names) {
  while (!names.empty()) {
    if (take_until(names, ' ') == name) {
      return true;
    }
  }
  return false;
}

template <typename Record>
const model::Field<Record>* field_given_by(std::string_view name) {
  const auto fields = model::fields_of<Record>();
  const auto found = std::ranges::find_if(fields, [&](const auto& field) { return is_among(name, field.sacct_names); });
  return found == fields.end() ? nullptr : &*found;
}

const Definition* find_definition(std::string_view name, bool may_be_cut) {
  const Definition* found = nullptr;
  size_t longer_names = 0;
  for (const Definition& definition : k_definitions) {
    if (equals_ignoring_case(definition.name, name)) {
      return &definition;
    }
    if (may_be_cut && starts_with_ignoring_case(definition.name, name)) {
      found = &definition;
      ++longer_names;
    }
  }
  return longer_names == 1 ? found : nullptr;
}

} // namespace

Column column_named(std::string_view name, bool may_be_cut) {
  const Definition* definition = find_definition(name, may_be_cut);
  if (definition == nullptr) {
    return {std::string(name), name.empty() ? nothing : text};
  }
  name = definition->name;
  Column column{std::string(name), definition->type, definition->width, definition->role};
  column.is_known = true;
  column.is_essential = is_among(name, k_essential);
  column.job_field = field_given_by<model::Job>(name);
  column.step_field = field_given_by<model::Step>(name);
  if (const auto* found = std::ranges::find(k_measurements, name, &Measurement::name); found != k_measurements.end()) {
    column.role = Role::measurement;
    column.list = found->list;
    column.tres = found->tres;
  }
  return column;
}

Column column_in_format(std::string_view format) {
  constexpr uint64_t k_widest = 1 << 20;
  const auto [name, width] = split_once(trim(format), '%');
  Column column = column_named(name, true);
  if (!column.is_known) {
    std::vector<std::string_view> names;
    names.reserve(k_definitions.size());
    for (const Definition& definition : k_definitions) {
      names.push_back(definition.name);
    }
    throw CallError("--columns: {} is not the name of one field of sacct.{}", in_quotes(name), suggestion(name, names));
  }
  column.width =
      std::min(parse_unsigned(width.substr(width.starts_with('-') ? 1 : 0)).value_or(column.width), k_widest);
  return column;
}

} // namespace tresor::sources::sacct_text
