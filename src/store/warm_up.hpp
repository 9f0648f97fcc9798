#pragma once

namespace tresor::store {

// Starts the query engine on another thread, so that the first sum does not wait for it.
void warm_up_engine();

} // namespace tresor::store
