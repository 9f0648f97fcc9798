#pragma once

#include "store/transaction.hpp"

namespace tresor::store {

// How many job ids of the rows, which lived within the period, repeat a run that the cluster has.
int64_t count_copies(Transaction& transaction, const Cluster& cluster, const Transaction::Rows& rows, Window period);

} // namespace tresor::store
