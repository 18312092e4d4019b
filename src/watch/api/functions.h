// acer.watch, acer.unwatch and acer.refresh, and how watches follow changes to rules. README.md has the
// design.
#pragma once

namespace acer {

void InstallTypeHooks();

}  // namespace acer
