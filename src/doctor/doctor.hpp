// What Slurm is failing to record, and how to mend it.
#pragma once

#include "usage/query/selection.hpp"

namespace tresor::doctor {

// One row for each finding, the gravest first. The selection limits which jobs are counted as affected. Gives the
// number of findings.
size_t report_findings(const usage::Site& site, const usage::Selection& selection, TableSink& table);

} // namespace tresor::doctor
