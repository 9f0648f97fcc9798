#include "sources/formats.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "sources/assoc_mgr.hpp"
#include "sources/controller/readers.hpp"
#include "sources/sacct_json.hpp"
#include "sources/sacct_text.hpp"
#include "sources/sacctmgr.hpp"
#include "sources/slurmdbd/dump.hpp"
#include "sources/sreport_text.hpp"
#include "sources/unix_names.hpp"

#include <vector>

namespace tresor {
namespace {

// A format must show itself within this many bytes.
constexpr size_t k_telling_size = size_t{256} << 10;

struct Format {
  std::string_view name;
  bool (*recognises)(std::string_view head, const ReadOptions& options);
  void (*read)(Input& input, const ReadOptions& options, RecordSink& sink);
};

// The first that recognises a file reads it, so the strictest come first.
const std::vector<Format> k_formats{
    {"slurmdbd dump", slurmdbd::is_dump, slurmdbd::read_dump},
    {"jobcomp JSON", is_jobcomp_json, read_jobcomp_json},
    {"jobcomp text", is_jobcomp_text, read_jobcomp_text},
    {"scontrol output", is_scontrol, read_scontrol},
    {"sacctmgr output", is_sacctmgr_text, read_sacctmgr_text},
    {"sacct JSON", is_sacct_json, read_sacct_json},
    {"sreport output", is_sreport_text, read_sreport_text},
    {"sacct text", has_sacct_header, read_sacct_text},
    {"scontrol show assoc_mgr", is_assoc_mgr, read_assoc_mgr},
    {"slurmctld log", is_controller_log, read_controller_log},
    {"gres.conf", is_gres_conf, read_gres_conf},
    {"Slurm configuration", is_slurm_conf, read_slurm_conf},
    {"passwd", is_passwd, read_passwd},
    {"group", is_group_file, read_group_file},
    // Takes whatever is left if --columns is given, so it stays last.
    {"sacct text", may_be_sacct_text, read_sacct_text},
};

// Only a dump of the database may hold bytes that no text has, and it starts as text.
void refuse_unless_text(std::string_view head, const std::string& name) {
  constexpr size_t k_sample_size = 512;
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) {
    throw Error("{}:1: the text is in UTF-16; save it as UTF-8, or pass it through iconv -f UTF-16 -t UTF-8", name);
  }
  if (head.substr(0, k_sample_size).contains('\0')) {
    throw Error("{}:1: this is a binary file; tresor reads text, plain or compressed, so save a workbook as CSV and "
                "unpack an archive",
                name);
  }
  if (!head.contains('\n') && trim(head).contains('\r')) {
    throw Error(R"({}:1: the lines end in a carriage return alone; pass the file through tr '\r' '\n')", name);
  }
}

} // namespace

std::string_view read_source(Input& input, const ReadOptions& options, RecordSink& sink) {
  const std::string_view head = input.peek(k_telling_size).substr(0, k_telling_size);
  // sacct -n prints nothing at all for a period without jobs.
  if (head.empty() && options.columns.empty()) {
    throw Error("{}: the file is empty", input.name());
  }
  refuse_unless_text(head, input.name());
  for (const Format& format : k_formats) {
    if (format.recognises(head, options)) {
      format.read(input, options, sink);
      return format.name;
    }
  }
  throw Error("{}: this is no kind of file that tresor reads; see 'tresor import --help'", input.name());
}

} // namespace tresor
