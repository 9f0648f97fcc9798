#pragma once

namespace tresor::store {

// Starts the query engine on another thread, for a program that is about to read jobs. That takes as long as the rest
// of a small question.
void warm_up_engine();

} // namespace tresor::store
