#include "sources/formats.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "slurm/job_id.hpp"
#include "sources/assoc_mgr.hpp"
#include "sources/controller/readers.hpp"
#include "sources/sacct_json.hpp"
#include "sources/sacct_text.hpp"
#include "sources/sacctmgr.hpp"
#include "sources/sacctmgr_dump.hpp"
#include "sources/slurmdbd/dump.hpp"
#include "sources/sreport_text.hpp"
#include "sources/terminal_text.hpp"
#include "sources/unix_names.hpp"
#include "sources/unknown_file.hpp"

#include <vector>

namespace tresor::sources {
namespace {

// A format must show itself within this many bytes.
constexpr size_t k_telling_size = size_t{256} << 10;

struct Format {
  std::string_view name;
  bool (*recognises)(std::string_view head, const ReadOptions& options);
  void (*read)(Input& input, const ReadOptions& options, RecordSink& sink);
  bool finds_own_start = false; // Its reader passes over a banner.
};

// The first that recognises a file reads it, so the strictest come first.
const std::vector<Format> k_formats{
    {"slurmdbd dump", slurmdbd::is_dump, slurmdbd::read_dump},
    {"jobcomp JSON", is_jobcomp_json, read_jobcomp_json},
    {"jobcomp text", is_jobcomp_text, read_jobcomp_text},
    {"scontrol output", is_scontrol, read_scontrol, true},
    {"sacctmgr output", is_sacctmgr_text, read_sacctmgr_text},
    {"sacctmgr dump", is_sacctmgr_dump, read_sacctmgr_dump},
    {"sacct JSON", is_sacct_json, read_sacct_json},
    {"sreport output", is_sreport_text, read_sreport_text},
    {"sacct text", has_sacct_header, read_sacct_text, true},
    {"scontrol show assoc_mgr", is_assoc_mgr, read_assoc_mgr},
    {"slurmctld log", is_controller_log, read_controller_log},
    {"gres.conf", is_gres_conf, read_gres_conf},
    {"Slurm configuration", is_slurm_conf, read_slurm_conf},
    {"passwd", is_passwd, read_passwd},
    {"group", is_group_file, read_group_file},
};

// Only a dump of the database may hold bytes that no text has, and it starts as text.
void refuse_unless_text(std::string_view head, const std::string& name) {
  constexpr size_t k_sample_size = 512;
  if (head.substr(0, k_sample_size).contains('\0')) {
    throw Error("{}:1: this is a binary file; tresor reads text, plain or compressed, so save a workbook as CSV and "
                "unpack an archive",
                name);
  }
}

struct Match {
  const Format* format = nullptr;
  size_t banner_size = 0;
  int64_t banner_lines = 0;
};

// Rows of jobs are never a banner, or a file whose header was lost could pass for whatever follows them.
bool may_be_banner(std::string_view line) {
  return !slurm::parse_job_id(line.substr(0, line.find_first_of("|,;\t")));
}

// Tries the start of the text, and then each line that could be the first below a banner.
Match find_format(std::string_view head, const ReadOptions& options) {
  constexpr int64_t k_most_banner_lines = 200;
  std::string_view rest = head;
  for (int64_t lines = 0; lines <= k_most_banner_lines && !rest.empty(); ++lines) {
    // An indented line would be the middle of a document that has lost its start.
    const bool is_below_banner = lines > 0 && !std::string_view(" \t\r\n").contains(rest.front());
    for (const Format& format : k_formats) {
      if ((lines == 0 || (is_below_banner && !format.finds_own_start)) && format.recognises(rest, options)) {
        return {.format = &format, .banner_size = head.size() - rest.size(), .banner_lines = lines};
      }
    }
    if (!options.columns.empty() || !may_be_banner(take_until(rest, '\n'))) {
      break;
    }
  }
  return {};
}

} // namespace

std::string_view read_source(Input& input, const ReadOptions& options, RecordSink& sink) {
  input.trim_end(length_without_session_end);
  const std::string_view head = input.peek(k_telling_size).substr(0, k_telling_size);
  // sacct -n prints nothing at all for a period without jobs.
  if (head.empty() && options.columns.empty()) {
    throw Error("{}: the file is empty", input.name());
  }
  refuse_unless_text(head, input.name());
  if (const Match match = find_format(head, options); match.format != nullptr) {
    if (!trim(head.substr(0, match.banner_size)).empty()) {
      sink.note(fmt::format("{}:1: skipped {} above the {}.", input.name(), counted(match.banner_lines, "line"),
                            match.format->name));
    }
    input.blank_out(match.banner_size);
    match.format->read(input, options, sink);
    return match.format->name;
  }
  const auto unsupported = options.columns.empty() ? identify_unsupported_file(head) : std::nullopt;
  if (!unsupported && may_be_sacct_text(head, options)) {
    read_sacct_text(input, options, sink);
    return "sacct text";
  }
  throw Error("{}: this is no kind of file that tresor reads: {}. See 'tresor import --help'", input.name(),
              unsupported.value_or(describe_unknown_file(head)));
}

} // namespace tresor::sources
