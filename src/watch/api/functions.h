// The SQL functions acer.watch, acer.unwatch and acer.refresh, and the hooks by which watches follow changes
// to rules. src/watch/README.md has the design.
#pragma once

namespace acer {

void InstallTypeHooks();

}  // namespace acer
