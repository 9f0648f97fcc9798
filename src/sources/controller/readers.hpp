// The files of a cluster's controller: its configuration, what scontrol shows, its log and its completion records.
#pragma once

#include "sources/formats.hpp"

namespace tresor::sources {

// slurm.conf, a file that it includes, or slurmdbd.conf.
bool is_slurm_conf(std::string_view head, const ReadOptions& options);
void read_slurm_conf(Input& input, const ReadOptions& options, RecordSink& sink);

bool is_gres_conf(std::string_view head, const ReadOptions& options);
void read_gres_conf(Input& input, const ReadOptions& options, RecordSink& sink);

// Any mixture of scontrol show node, partition, job and config, in either layout, and sacctmgr show config.
bool is_scontrol(std::string_view head, const ReadOptions& options);
void read_scontrol(Input& input, const ReadOptions& options, RecordSink& sink);

// slurmctld.log, or its lines in syslog or the journal.
bool is_controller_log(std::string_view head, const ReadOptions& options);
void read_controller_log(Input& input, const ReadOptions& options, RecordSink& sink);

// jobcomp/filetxt.
bool is_jobcomp_text(std::string_view head, const ReadOptions& options);
void read_jobcomp_text(Input& input, const ReadOptions& options, RecordSink& sink);

// jobcomp/elasticsearch and jobcomp/kafka: a document on each line, an array of them, or the result of a search.
bool is_jobcomp_json(std::string_view head, const ReadOptions& options);
void read_jobcomp_json(Input& input, const ReadOptions& options, RecordSink& sink);

} // namespace tresor::sources
