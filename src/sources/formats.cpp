#include "sources/formats.hpp"

#include "base/error.hpp"
#include "sources/assoc_mgr.hpp"
#include "sources/controller/readers.hpp"
#include "sources/slurmdbd/dump.hpp"
#include "sources/unix_names.hpp"

#include <vector>

namespace tresor {
namespace {

// A format must show itself within this many bytes.
constexpr size_t k_head_size = size_t{256} << 10;

struct Format {
  std::string_view name;
  bool (*recognises)(std::string_view head, const ReadOptions& options);
  void (*read)(Input& input, const ReadOptions& options, RecordSink& sink);
};

// The first that recognises a file reads it, so the strictest come first.
const std::vector<Format> k_formats{
    {"scontrol show assoc_mgr", is_assoc_mgr, read_assoc_mgr},
    {"jobcomp JSON", is_jobcomp_json, read_jobcomp_json},
    {"jobcomp text", is_jobcomp_text, read_jobcomp_text},
    {"scontrol output", is_scontrol, read_scontrol},
    {"slurmctld log", is_controller_log, read_controller_log},
    {"gres.conf", is_gres_conf, read_gres_conf},
    {"Slurm configuration", is_slurm_conf, read_slurm_conf},
    {"slurmdbd dump", slurmdbd::is_dump, slurmdbd::read_dump},
    {"passwd", is_passwd, read_passwd},
    {"group", is_group_file, read_group_file},
    {"scontrol show assoc_mgr", is_assoc_mgr, read_assoc_mgr},
};

} // namespace

std::string_view read_source(Input& input, const ReadOptions& options, RecordSink& sink) {
  const std::string_view head = input.peek(k_head_size).substr(0, k_head_size);
  for (const Format& format : k_formats) {
    if (format.recognises(head, options)) {
      format.read(input, options, sink);
      return format.name;
    }
  }
  throw Error("{}: this is no kind of file that tresor reads; see 'tresor import --help'", input.name());
}

} // namespace tresor
