#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tresor::slurm {

// The job ids in text pasted from sacct, squeue, sbatch or scontrol, as 7, 7_3 or 7+1. A step gives its job, and a
// range of tasks its array. Lines end at a line break or a semicolon. A line is a list of ids or a row that starts
// with one; "JobId=7", "job 7" and "slurm-7.out" count anywhere in it.
std::vector<std::string> pasted_job_ids(std::string_view text);

} // namespace tresor::slurm
